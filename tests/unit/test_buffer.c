#include "unit.h"

#include "formats/buffer.h"

static void assert_written(double value, int decimals, const char *wanted)
{
    struct buffer buffer = { 0 };

    buffer_number(&buffer, value, decimals);
    assert_string_equal(buffer.bytes, wanted);
    buffer_free(&buffer);
}

TEST(a_number_is_rounded_to_each_count_of_decimals)
{
    assert_written(16.12348, 0, "16");
    assert_written(16.12348, 1, "16.1");
    assert_written(16.12348, 2, "16.12");
    assert_written(16.12348, 3, "16.123");
    assert_written(16.12348, 4, "16.1235");
}

TEST(a_number_has_no_trailing_zeros_and_zero_no_sign)
{
    assert_written(-2.5, 4, "-2.5");
    assert_written(1000, 4, "1000");
    assert_written(-0.004, 2, "0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_is_rounded_to_each_count_of_decimals),
        cmocka_unit_test(a_number_has_no_trailing_zeros_and_zero_no_sign),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
