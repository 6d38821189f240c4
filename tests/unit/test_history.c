#include "unit.h"

#include "formats/json_history.h"

#include <math.h>

enum { EPOCH = 1800000000 };

/* A node whose one GPU's use is the second of the minute, and unknown on the minute. */
static struct snapshot *node_at(int second)
{
    struct snapshot *snapshot = snapshot_new();

    snapshot->ts = EPOCH + second + 0.123;
    snapshot->clock = second;
    snapshot_add_gpu(snapshot)->value[GPU_UTIL] = second % 60 ? (double)(second % 60) : NAN;
    return snapshot;
}

/* Samples up to a second, then carries the history since a time into the copy. */
static void carry(struct timeline *original, struct timeline *copy, int from, int to, double since)
{
    struct buffer out = { 0 };

    for (int second = from; second <= to; second++) {
        struct snapshot *snapshot = node_at(second);

        timeline_add(original, snapshot);
        snapshot_release(snapshot);
    }

    struct held_report held = { .snapshot = node_at(to) };

    held.report.snapshot = held.snapshot;
    json_history(&out, &held.report, original, (struct history_query){ .since = since });
    history_read(copy, &held, out.bytes, out.length);
    snapshot_release(held.snapshot);
    buffer_free(&out);
}

static void assert_same_tier(const struct timeline *a, const struct timeline *b, enum tier tier, double slack)
{
    const struct gpu gpu = { 0 };

    assert_int_equal(timeline_frames(a, tier), timeline_frames(b, tier));
    for (size_t age = 0; age < timeline_frames(a, tier); age++) {
        const double x = track_value(timeline_gpu(a, &gpu), tier, GPU_UTIL, age);
        const double y = track_value(timeline_gpu(b, &gpu), tier, GPU_UTIL, age);

        assert_true(timeline_time(a, tier, age).clock == timeline_time(b, tier, age).clock);
        assert_true(isnan(x) ? isnan(y) : fabs(x - y) <= slack);
    }
}

TEST(a_timeline_is_copied_whole_and_then_kept_up)
{
    struct timeline *original = timeline_new(), *copy = timeline_new();

    carry(original, copy, 0, 4999, -INFINITY);
    carry(original, copy, 5000, 5004, EPOCH + 4999.123);
    assert_same_tier(original, copy, TIER_FINE, 0);
    assert_same_tier(original, copy, TIER_COARSE, 0.5);
    timeline_free(original);
    timeline_free(copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_timeline_is_copied_whole_and_then_kept_up) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
