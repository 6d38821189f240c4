#include "unit.h"

#include "formats/timestamp.h"
#include "model/alloc.h"

#include <stdlib.h>
#include <time.h>

static const double MOMENT = 1740327858; /* 2025-02-23T16:24:18Z */

static int live_two_hours_east(void **state)
{
    (void)state;
    setenv("TZ", "EET-2", 1);
    tzset();
    return 0;
}

TEST(every_spelling_gives_the_same_moment)
{
    static const struct {
        const char *text, *rest;
        double fraction;
    } spellings[] = {
        { "2025-02-23T16:24:18Z", "", 0 },
        { "2025-02-23T16:24:18.123456789Z,next", ",next", 0.123457 },
        { "2025-02-23T11:24:18-05:00 host", " host", 0 },
        { "2025-02-23T21:54:18+0530", "", 0 },
        { "2025-02-23T16:24:18,500000+00:00 NVRM", " NVRM", 0.5 },
        { "2025-02-23 17:24:18 +0100", "", 0 },
        { "2025-02-23 18:24:18,95", ",95", 0 },
        { "2025/02/23 18:24:18.250, NVIDIA H100", ", NVIDIA H100", 0.25 },
        { "Sun Feb 23 18:24:18 2025] NVRM", "] NVRM", 0 },
        { "Sun 2025-02-23 16:24:18 UTC host", " host", 0 },
        { "Feb 23 18:24:18 2080ti-box kernel:", " 2080ti-box kernel:", 0 },
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        double seconds = 0;
        const char *rest = timestamp_parse(spellings[i].text, MOMENT + 1000, &seconds);

        assert_non_null(rest);
        assert_string_equal(rest, spellings[i].rest);
        assert_near(seconds, MOMENT + spellings[i].fraction, 1e-5);
    }
}

TEST(a_date_without_a_year_is_the_latest_one_past)
{
    double seconds = 0;

    timestamp_parse("Dec  3 02:00:00", MOMENT, &seconds);
    assert_string_equal(timestamp_format(seconds).text, "2024-12-03T00:00:00.000Z");
    timestamp_parse("Feb 29 02:00:00", MOMENT + 30 * 86400, &seconds);
    assert_string_equal(timestamp_format(seconds).text, "2024-02-29T00:00:00.000Z");
}

TEST(what_is_no_date_is_refused)
{
    static const char *const texts[] = { "",       "12345.678",           "2025-02-23",          "2025-13-01T00:00:00Z",
                                         "Feb 23", "2025-02-30 00:00:00", "2025-02-23T25:00:00", "Mar" };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        double seconds = 0;

        assert_null(timestamp_parse(texts[i], MOMENT, &seconds));
        assert_unknown(seconds);
    }
}

TEST(formatting_rounds_and_leaves_the_unknown_empty)
{
    assert_string_equal(timestamp_format(MOMENT + 0.5124).text, "2025-02-23T16:24:18.512Z");
    assert_string_equal(timestamp_format(MOMENT + 0.9996).text, "2025-02-23T16:24:19.000Z");
    assert_string_equal(timestamp_format(NAN).text, "");
    assert_string_equal(timestamp_format(1e300).text, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_moment),
        cmocka_unit_test(a_date_without_a_year_is_the_latest_one_past),
        cmocka_unit_test(what_is_no_date_is_refused),
        cmocka_unit_test(formatting_rounds_and_leaves_the_unknown_empty),
    };

    return cmocka_run_group_tests(tests, live_two_hours_east, NULL);
}
