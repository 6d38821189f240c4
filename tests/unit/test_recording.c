#include "unit.h"

#include "diagnose/review.h"
#include "formats/json_report.h"
#include "formats/recording.h"
#include "model/alloc.h"
#include "sources/demo/demo.h"

#include <string.h>

enum { SESSION = 1772323200 };
#define START "{\"ts\":\"2026-03-01T00:00:00.000Z\",\"schema\":1"

static struct recording_decoder *decoder;
static struct settings settings;

static struct snapshot *decoded(const char *line)
{
    struct snapshot *snapshot = NULL;

    assert_int_equal(recording_decode(decoder, line, strlen(line), &snapshot), RECORDING_SNAPSHOT);
    return snapshot;
}

static enum recording_result result_of(const char *line)
{
    struct snapshot *snapshot = NULL;
    const enum recording_result result = recording_decode(decoder, line, strlen(line), &snapshot);

    snapshot_release(snapshot);
    return result;
}

/* The whole report, but for where it came from. */
static const char *printed(struct buffer *out, const struct report *report)
{
    out->length = 0;
    json_report(out, report);
    return strstr(out->bytes, "\"scenario\"");
}

/* A thinned past keeps the test quick: the rules get the same snapshots, live and replayed. */
static bool is_kept(size_t second)
{
    enum { PAST_S = 600, DENSE_S = 30, SPARSE_STEP_S = 20 };

    return second >= PAST_S - DENSE_S || second % SPARSE_STEP_S == 0;
}

/* Returns whether it ended with a hint. */
static bool assert_replay_is_exact(const char *scenario)
{
    struct demo *demo = demo_open(scenario);
    const struct producer producer = demo_producer(demo);
    struct diagnoser *live = diagnoser_new(&settings);
    struct review *review = review_new(&settings);
    struct buffer line = { 0 }, then = { 0 }, now = { 0 };
    size_t second = 0;

    for (struct snapshot *snapshot = NULL; (snapshot = demo_next_past(demo)); snapshot_release(snapshot)) {
        if (!is_kept(second++))
            continue;
        snapshot->origin = ORIGIN_LIVE;

        const struct report *report = diagnoser_add(live, snapshot);

        line.length = 0;
        recording_encode(&line, report, SESSION);

        struct snapshot *read_back = decoded(line.bytes);
        const struct report *replayed = review_add(review, read_back);

        assert_int_equal(read_back->origin, ORIGIN_FILE);
        assert_int_equal(replayed->hint_count, report->hint_count);
        if (second % 5 == 0)
            assert_string_equal(printed(&now, replayed), printed(&then, report));
        snapshot_release(read_back);
    }

    const struct report whole = review_conclude(review);

    assert_int_equal(whole.markers->count, diagnoser_conclude(live)->markers->count);
    buffer_free(&line);
    buffer_free(&then);
    buffer_free(&now);
    review_free(review);
    diagnoser_free(live);
    producer.close(producer.self);
    return whole.hint_count > 0;
}

TEST(every_scenario_replays_with_the_readings_and_hints_that_it_had_live)
{
    size_t count = 0, with_hints = 0;

    for (; demo_scenario_name(count); count++)
        with_hints += assert_replay_is_exact(demo_scenario_name(count));
    assert_in_range(with_hints, count * 3 / 4, count);
}

static void fill_at_random(const struct metric_table *table, double *values)
{
    static uint64_t random = 11;

    for (size_t i = 0; i < table->count; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        values[i] = table->rows[i].kind == FLAG ? (double)(random >> 63) : (double)(random >> 11) / pow(10, 2 + i % 13);
        values[i] = (random >> 40) % 4 == 0 ? NAN : values[i];
    }
}

static void assert_same_values(const double *a, const double *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_true(a[i] == b[i] || (isnan(a[i]) && isnan(b[i])));
}

TEST(any_reading_and_any_text_come_back_as_they_were)
{
    static const char *const texts[] = { ":null", "a\":null,\"b", "\\", "é 😀 \\\":null}", "" };
    struct buffer line = { 0 };

    for (size_t round = 0; round < 200; round++) {
        struct snapshot *snapshot = snapshot_new();

        snapshot->ts = SESSION + 0.123;
        fill_at_random(&node_metrics, snapshot->node);
        fill_at_random(&gpu_metrics, snapshot_add_gpu(snapshot)->value);
        fill_at_random(&proc_metrics, snapshot_add_proc(snapshot, 7, 0)->value);
        fill_at_random(&job_metrics, snapshot_add_job(snapshot, "7")->value);
        fill_at_random(&port_metrics, snapshot_add_port(snapshot, "mlx5_0:1")->value);
        snapshot->procs[0].cmd = texts[round % COUNT_OF(texts)];
        snapshot_round(snapshot);
        line.length = 0;
        recording_encode(&line, &(struct report){ snapshot, .verdicts = &(struct gpu_verdict){ 0 } }, SESSION);

        struct snapshot *again = decoded(line.bytes);

        assert_true(again->ts == snapshot->ts);
        assert_same_values(again->node, snapshot->node, NODE_METRIC_COUNT);
        assert_same_values(again->gpus[0].value, snapshot->gpus[0].value, GPU_METRIC_COUNT);
        assert_same_values(again->procs[0].value, snapshot->procs[0].value, PROC_METRIC_COUNT);
        assert_same_values(again->jobs[0].value, snapshot->jobs[0].value, JOB_METRIC_COUNT);
        assert_same_values(again->ports[0].value, snapshot->ports[0].value, PORT_METRIC_COUNT);
        assert_string_equal(again->procs[0].cmd, snapshot->procs[0].cmd);
        snapshot_release(again);
        snapshot_release(snapshot);
    }
    buffer_free(&line);
}

TEST(what_a_later_release_adds_is_passed_over_and_order_does_not_matter)
{
    struct snapshot *snapshot =
        decoded("{ \"health_signals\": [{\"pcie_replays\": 4, \"index\": 3}], \"new\": [{\"a\": 1}],"
                "\"gpus\": [{\"state\": \"dozing\", \"index\": 3, \"clocks_mhz\": {\"video\": 1}}],"
                "\"markers\": [{\"kind\": \"novel\"}], \"schema\": 1, \"ts\": \"2026-03-01T00:00:00Z\" }");

    assert_near(snapshot->gpus[0].value[GPU_PCIE_REPLAYS], 4, 0);
    assert_int_equal(snapshot->gpus[0].state, GPU_STALE);
    assert_unknown(snapshot->gpus[0].value[GPU_UTIL]);
    assert_int_equal(snapshot->markers.count, 0);
    snapshot_release(snapshot);
}

TEST(damage_is_skipped_but_a_newer_version_or_an_outsize_line_is_refused)
{
    struct buffer line = { 0 };

    assert_int_equal(result_of(START ",\"gpus\":[{\"index\":0"), RECORDING_DAMAGED);
    assert_int_equal(result_of(START ",\"gpus\":[{\"util_pct\":\"high\"}]}"), RECORDING_DAMAGED);
    assert_int_equal(result_of(START ",\"gpus\":[{\"index\":1},{\"index\":1}]}"), RECORDING_DAMAGED);
    assert_int_equal(result_of(START ",\"procs\":[{\"pid\":1,\"gpu_index\":5}]}"), RECORDING_DAMAGED);
    assert_int_equal(result_of("{\"schema\":1}"), RECORDING_DAMAGED);
    assert_int_equal(result_of("{\"schema\":1,\"ts\":\"1013-03-01T00:00:01Z\"}"), RECORDING_DAMAGED);
    assert_int_equal(result_of("{\"ts\":5,\"gpus\":\"packed\",\"schema\":2}"), RECORDING_REFUSED);
    assert_contains(recording_refusal(decoder), "version 2");

    buffer_text(&line, START ",\"gpus\":[{}");
    for (int i = 0; i < MAX_GPUS; i++)
        buffer_text(&line, ",{}");
    assert_int_equal(result_of(line.bytes), RECORDING_REFUSED);
    assert_contains(recording_refusal(decoder), "1024 GPUs");
    buffer_free(&line);
}

static const struct report *review_line(struct review *review, const char *line)
{
    struct snapshot *snapshot = decoded(line);
    const struct report *report = review_add(review, snapshot);

    snapshot_release(snapshot);
    return report;
}

#define XID "[{\"ts\":\"2026-02-28T23:00:00Z\",\"kind\":\"xid\",\"code\":79,\"msg\":\"Xid 79\"}]"
#define IN_SESSION(second, clock) START ",\"session\":\"2026-03-01T00:00:0" #second "Z\",\"clock_s\":" #clock

TEST(an_event_counts_once_however_often_it_is_told_and_a_reboot_ends_its_hint)
{
    struct review *review = review_new(&settings);

    assert_int_equal(review_line(review, IN_SESSION(1, 900) ",\"markers\":" XID "}")->status, STATUS_CRITICAL);
    assert_int_equal(review_line(review, IN_SESSION(1, 901) ",\"earlier_markers\":" XID "}")->markers->count, 1);
    assert_int_equal(review_line(review, IN_SESSION(2, 950) ",\"markers\":" XID "}")->status, STATUS_CRITICAL);
    assert_int_equal(review_line(review, IN_SESSION(3, 20) "}")->hint_count, 0);

    const struct report whole = review_conclude(review);

    assert_int_equal(whole.status, STATUS_CRITICAL);
    assert_int_equal(whole.markers->count, 1);
    review_free(review);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_scenario_replays_with_the_readings_and_hints_that_it_had_live),
        cmocka_unit_test(any_reading_and_any_text_come_back_as_they_were),
        cmocka_unit_test(what_a_later_release_adds_is_passed_over_and_order_does_not_matter),
        cmocka_unit_test(damage_is_skipped_but_a_newer_version_or_an_outsize_line_is_refused),
        cmocka_unit_test(an_event_counts_once_however_often_it_is_told_and_a_reboot_ends_its_hint),
    };

    settings_init(&settings);
    decoder = recording_decoder_new();

    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    recording_decoder_free(decoder);
    return failures;
}
