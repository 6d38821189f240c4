#include "unit.h"

#include "formats/json_reader.h"
#include "model/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_json(const char *text)
{
    struct json_reader reader = pull_start(text, strlen(text));

    pull_skip(&reader);
    return pull_finish(&reader);
}

static double number_in(const char *text)
{
    struct json_reader reader = pull_start(text, strlen(text));
    const double number = pull_number(&reader);

    assert_true(pull_finish(&reader));
    return number;
}

TEST(sound_json_is_accepted_and_the_rest_is_not)
{
    static const char *const sound[] = { "{}", " [ ] ", "[1,-0.5,2e3,null,true,\"\\\\\"]",
                                         "{\"a\\\"\":{\"b\":[{}]}}\r\n" };
    static const char *const unsound[] = { "",  "{",  "[1,]", "{\"a\":1,}", "{\"a\" 1}", "[1 2]", "01",  "1.",
                                           "-", ".5", "1e",   "nul",        "NaN",       "\"a",   "{}x", "[}" };

    for (size_t i = 0; i < COUNT_OF(sound); i++)
        assert_true(is_json(sound[i]));
    for (size_t i = 0; i < COUNT_OF(unsound); i++)
        assert_false(is_json(unsound[i]));
}

TEST(numbers_are_exactly_what_strtod_makes_of_them)
{
    char text[64];
    uint64_t random = 7;

    for (int i = 0; i < 20000; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        snprintf(text, sizeof text, "%.*f", i % 4, (double)(int64_t)random / pow(10, i % 20));
        assert_true(number_in(text) == strtod(text, NULL));
    }
    assert_near(number_in("18446744073709551616"), 0x1p64, 0);
    assert_near(number_in("1.5E+3"), 1500, 0);
    assert_unknown(number_in("null"));
}

TEST(escapes_are_undone)
{
    const char *json = "\"a\\\"\\\\\\/\\n\\u00e9\\ud83d\\ude00\\ud800x\\u0000\"";
    struct json_reader reader = pull_start(json, strlen(json));
    char text[32];

    pull_text(&reader, text, sizeof text);
    assert_true(pull_finish(&reader));
    assert_string_equal(text, "a\"\\/ é😀\xef\xbf\xbdx ");

    reader = pull_start("\"\\u12\"", 6);
    pull_text(&reader, text, sizeof text);
    assert_true(reader.failed);
}

TEST(nesting_ends_at_the_limit)
{
    char text[2 * JSON_DEEPEST + 3] = "";

    memset(text, '[', JSON_DEEPEST);
    memset(text + JSON_DEEPEST, ']', JSON_DEEPEST);
    assert_true(is_json(text));

    memset(text, '[', JSON_DEEPEST + 1);

    struct json_reader reader = pull_start(text, strlen(text));

    pull_skip(&reader);
    assert_true(reader.too_deep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_json_is_accepted_and_the_rest_is_not),
        cmocka_unit_test(numbers_are_exactly_what_strtod_makes_of_them),
        cmocka_unit_test(escapes_are_undone),
        cmocka_unit_test(nesting_ends_at_the_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
