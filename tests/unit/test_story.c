#include "unit.h"

#include "cli/when.h"
#include "diagnose/story_teller.h"
#include "model/text.h"

#include <stdlib.h>
#include <time.h>

enum { MARCH_1 = 1772323200, HOUR = 3600, DAY = 24 * HOUR };

/* One GPU that draws 300 W, held by the process with that pid unless it is 0. */
static void tell(struct story_teller *teller, double at, double util, int pid, const struct hint *hint)
{
    struct snapshot *snapshot = snapshot_new();
    struct gpu *gpu = snapshot_add_gpu(snapshot);

    snapshot->clock = at;
    snapshot->ts = MARCH_1 + at;
    gpu->value[GPU_UTIL] = util;
    gpu->value[GPU_POWER] = 300;
    if (pid)
        snapshot_add_proc(snapshot, pid, 0)->cmd = "train --token x";
    story_teller_add(teller, &(struct report){ snapshot, .verdicts = &(struct gpu_verdict){ .hint = hint } });
    snapshot_release(snapshot);
}

TEST(time_and_energy_go_to_causes_and_jobs_and_none_to_a_gap)
{
    const struct hint starved = { .name = "starved", .severity = SEVERITY_WARNING };
    struct story_teller *teller = story_teller_new();

    for (int t = 0; t <= 100; t++)
        tell(teller, t, t <= 60 ? 100 : 25, 7, t <= 60 ? NULL : &starved);
    for (int t = 5000; t <= 5020; t++)
        tell(teller, t, t <= 5015 ? 0 : NAN, 0, NULL);

    const struct story story = story_teller_finish(teller, &(struct report){ 0 });

    assert_near(story.covered_s, 120, 1e-9);
    assert_int_equal(story.gaps, 1);
    assert_true(story.points[101].after_gap);
    assert_near(story.total.busy_s, 70, 1e-9);
    assert_near(story.total.idle_s, 45, 1e-9);
    assert_near(story.total.unknown_s, 5, 1e-9);
    assert_near(story.total.energy_j, 120 * 300, 1e-6);
    assert_string_equal(story.causes[0].name, "starved");
    assert_near(story.causes[0].usage.idle_s, 30, 1e-9);
    assert_string_equal(story.causes[1].name, CAUSE_NO_JOB);
    assert_int_equal(story.job_count, 1);
    assert_string_equal(story.jobs[0].name, "train");
    assert_near(story.jobs[0].usage.busy_s, 70, 1e-9);
    story_teller_free(teller);
}

TEST(samples_minutes_apart_are_no_gaps)
{
    struct story_teller *teller = story_teller_new();

    for (int t = 0; t <= HOUR; t += 300)
        tell(teller, t, 50, 7, NULL);
    assert_near(story_teller_finish(teller, &(struct report){ 0 }).total.busy_s, HOUR / 2.0, 1e-9);
    story_teller_free(teller);
}

static double covered_by(const double *times)
{
    struct story_teller *teller = story_teller_new();

    for (; *times >= 0; times++)
        tell(teller, *times, 50, 7, NULL);

    const double covered_s = story_teller_finish(teller, &(struct report){ 0 }).covered_s;

    story_teller_free(teller);
    return covered_s;
}

TEST(the_pace_tells_a_gap_from_a_step)
{
    assert_near(covered_by((double[]){ 0, 1, 2, 1000, 3000, 3001, -1 }), 3, 1e-9);   /* two gaps in a row */
    assert_near(covered_by((double[]){ 0, 1, 2, 62, 122, 182, -1 }), 122, 1e-9);     /* a slower pace */
    assert_near(covered_by((double[]){ 0, 3601, 7200, 10802, -1 }), 10802, 1e-9);    /* an hourly job */
    assert_near(covered_by((double[]){ 0, 0.001, 60, 60.001, 120, -1 }), 120, 1e-9); /* no seconds */
}

TEST(a_long_story_stays_small_and_keeps_its_sums_and_its_one_stall)
{
    struct story_teller *teller = story_teller_new();
    double by_job = 0, lowest = 100;

    for (int t = 0; t <= 50000; t++)
        tell(teller, t, t == 777 ? 0 : 100, 1 + t / 10, NULL);

    const struct story story = story_teller_finish(teller, &(struct report){ 0 });

    assert_in_range(story.point_count, MAX_POINTS / 2, MAX_POINTS);
    assert_in_range(story.job_count, 2, 300);
    for (size_t i = 0; i < story.job_count; i++)
        by_job += story.jobs[i].usage.busy_s;
    assert_near(by_job, 49999, 1e-6);
    for (size_t i = 1; i < story.point_count; i++) {
        assert_true(story.points[i].ts > story.points[i - 1].ts);
        assert_true(story.gpus[0].chart[CHART_BUSY][i] > 90);
        assert_unknown(story.gpus[0].chart[CHART_TEMP][i]);
        lowest = fmin(lowest, story.gpus[0].chart[CHART_BUSY_LOW][i]);
    }
    assert_near(lowest, 0, 0);
    story_teller_free(teller);
}

/* In files that run from 18:00 on March 1 to 08:00 on March 3. */
static void assert_span(const char *from_text, const char *to_text, double from, double to)
{
    struct when first, last;

    assert_true(when_parse(&first, from_text));
    assert_true(when_parse(&last, to_text));

    const struct span span = when_span(first, last, MARCH_1 + 18 * HOUR, MARCH_1 + 2 * DAY + 8 * HOUR);

    assert_true(span.from == MARCH_1 + from && span.to == MARCH_1 + to);
}

TEST(a_span_may_be_spelt_in_many_ways)
{
    struct when when;

    assert_span(NULL, NULL, -INFINITY, INFINITY);
    assert_span("2026-03-02", "2026-03-02 01:30", DAY, DAY + 1.5 * HOUR);
    assert_span("2026-03-02T03:00+02:00", "2026-03-02T02:00:00.5Z", DAY + HOUR, DAY + 2 * HOUR + 0.5);
    assert_span("1772323260", NULL, 60, INFINITY);
    assert_span("+10m", "-1h", 18 * HOUR + 600, 2 * DAY + 7 * HOUR);
    assert_span("23:00", "2:00", DAY + 23 * HOUR, 2 * DAY + 2 * HOUR);
    assert_span("02:00:30", NULL, 2 * DAY + 2 * HOUR + 30, INFINITY);
    assert_false(when_parse(&when, "last night") || when_parse(&when, "25:00") || when_parse(&when, "2026-02-30"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_and_energy_go_to_causes_and_jobs_and_none_to_a_gap),
        cmocka_unit_test(samples_minutes_apart_are_no_gaps),
        cmocka_unit_test(the_pace_tells_a_gap_from_a_step),
        cmocka_unit_test(a_long_story_stays_small_and_keeps_its_sums_and_its_one_stall),
        cmocka_unit_test(a_span_may_be_spelt_in_many_ways),
    };

    setenv("TZ", "UTC", 1);
    tzset();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
