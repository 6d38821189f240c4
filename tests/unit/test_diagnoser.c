/* What holds for all rules: ranking, time, events, the verdict and the user's settings. */
#include "unit.h"

#include "model/text.h"
#include "play.h"

static int begin(void **state)
{
    static struct play play;

    play_begin(&play);
    *state = &play;
    return 0;
}

static int end(void **state)
{
    play_end(*state);
    return 0;
}

/* Declares a test that is given `struct play *play`. */
#define PLAY(name)                            \
    static void name##_on(struct play *play); \
    static void name(void **state)            \
    {                                         \
        name##_on(*state);                    \
    }                                         \
    static void name##_on(struct play *play)

static void log_line(struct play *play, struct marker marker, double age)
{
    const struct stage stage = play_frame("healthy", play->clock, 0);

    marker.ts = stage.snapshot->ts - age;
    marker_list_add(&stage.snapshot->markers, &marker);
    play_add(play, stage.snapshot);
}

static void log_xid(struct play *play, int code, double age, const char *text)
{
    struct marker marker = { .kind = MARKER_XID, .code = code, .pid = 4242, .pci = "0000:1d:00.0" };

    TEXT_COPY(marker.msg, text);
    log_line(play, marker, age);
}

PLAY(an_applications_xid_blames_the_process_and_fades_to_info)
{
    log_xid(play, 31, 0, "MMU Fault");
    assert_int_equal(play->report->status, STATUS_WARNING);
    assert_int_equal(play->report->hints[0].pids[0], 4242);
    play_for(play, "healthy", 620, NULL);
    assert_int_equal(play->report->status, STATUS_OK);
    assert_contains(play_hint(play, "gpu-xid-error")->summary, "GPU 1 logged Xid 31 10m ago");
    assert_string_equal(play->report->verdicts[1].why, "flat out");
}

PLAY(a_hardware_xid_holds_until_recovery_and_takes_in_its_follow_ups)
{
    log_xid(play, 48, 86400, "DBE");
    log_xid(play, 45, 86400, "Ch 00000010");
    log_xid(play, 154, 86400, "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)");
    assert_int_equal(play->report->hint_count, 1);
    assert_int_equal(play->report->status, STATUS_CRITICAL);
    assert_int_equal(play->report->hints[0].pid_count, 0);
    assert_contains(play->report->hints[0].evidence[1].msg, "2 Xids followed");
    log_xid(play, 154, 0, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)");
    play_for(play, "healthy", 10, NULL);
    assert_int_equal(play->report->status, STATUS_OK);
}

PLAY(only_hardware_leaves_out_what_jobs_do)
{
    play->settings.only_hardware = true;
    log_xid(play, 13, 0, "Graphics Exception");
    play_for(play, "cpu-quota-throttled", 30, NULL);
    assert_int_equal(play->report->hint_count, 0);
    play_for(play, "gpu-ecc-errors", 1, NULL);
    assert_int_equal(play->report->status, STATUS_CRITICAL);
}

PLAY(an_oom_kill_is_critical_only_for_a_gpu_job)
{
    log_line(play, (struct marker){ .kind = MARKER_OOM, .pid = 7, .limited = true }, 0);
    assert_int_equal(play->report->status, STATUS_OK);
    log_line(play, (struct marker){ .kind = MARKER_OOM, .pid = 7 }, 0);
    assert_int_equal(play->report->status, STATUS_WARNING);
    /* The victim has left the snapshots by the time that its line is read. */
    play_for(play, "idle", 2, NULL);

    const struct stage stage = play_frame("idle", play->clock, 0);

    marker_list_add(&stage.snapshot->markers, &(struct marker){ .kind = MARKER_OOM, .pid = 41310, .ts = NAN });
    play_add(play, stage.snapshot);
    assert_int_equal(play->report->status, STATUS_CRITICAL);
}

static void brake_all(struct stage *s)
{
    stage_load_all(s, 0);
    for (size_t i = 0; i < s->snapshot->gpu_count; i++) {
        GPU(i)[GPU_THROTTLE] = THROTTLE_HW_SLOWDOWN | THROTTLE_POWER_BRAKE;
        GPU(i)[GPU_CLOCK] = 86;
    }
}

PLAY(one_instant_proves_a_power_brake_and_like_findings_merge)
{
    char error[100];

    assert_true(settings_ignore(&play->settings, "confirmed-throttle:2", error, sizeof error));
    play_for(play, "healthy", 1, brake_all);
    assert_int_equal(play->report->hint_count, 1);
    assert_contains(play->report->headline, "GPUs 0,1,3-7: the power supply has pulled the power brake");
    assert_int_equal(play->report->verdicts[2].status, STATUS_OK);
    assert_int_equal(play->report->verdicts[3].status, STATUS_CRITICAL);
}

PLAY(a_symptom_becomes_its_causes_evidence)
{
    play_for(play, "cpu-quota-throttled", 5, NULL);
    assert_int_equal(play->report->hint_count, 1);

    const struct hint *hint = play->report->hints;

    assert_string_equal(hint->evidence[hint->evidence_count - 1].metric, "potential-cpu-bound-preprocessing");
    assert_contains(hint->advice, "resources.limits.cpu to about 1");
}

PLAY(an_ignored_cause_is_not_replaced_by_its_symptoms)
{
    char error[100];

    assert_true(settings_ignore(&play->settings, "cpu-quota-throttled", error, sizeof error));
    play_for(play, "cpu-quota-throttled", 15, NULL);
    play_conclude(play);
    assert_int_equal(play->report->hint_count, 0);
    assert_int_equal(play->report->episode_count, 0);
}

PLAY(ignoring_a_cause_that_is_absent_hides_nothing)
{
    char error[100];

    assert_true(settings_ignore(&play->settings, "cpu-quota-throttled", error, sizeof error));
    play_for(play, "potential-cpu-bound-preprocessing", 5, NULL);
    assert_int_equal(play->report->status, STATUS_WARNING);
}

PLAY(one_snapshot_never_calls_an_underused_gpu_fine)
{
    struct stage stage = play_frame("unexplained-underuse", 0, 0), *s = &stage;

    metric_set_unknown(JOB, JOB_METRIC_COUNT);
    play_add(play, stage.snapshot);
    play_conclude(play);
    assert_int_equal(play->report->status, STATUS_UNKNOWN);
    assert_contains(play->report->headline, "busy, and it takes a few seconds");
    assert_true(play->report->pending_count > 3);
}

PLAY(a_hint_goes_after_its_cause_but_stays_in_the_periods_report)
{
    play_for(play, "healthy", 20, NULL);
    play_for(play, "confirmed-throttle", 1, NULL);

    const double began = play->report->snapshot->ts;

    play_for(play, "confirmed-throttle", 4, NULL);
    play_for(play, "healthy", 30, NULL);
    assert_int_equal(play->report->status, STATUS_OK);
    assert_near(play->report->episodes[0].since, began, 0);
    assert_near(play->report->episodes[0].until, began + 4, 0);
    play_conclude(play);
    assert_int_equal(play->report->status, STATUS_CRITICAL);
}

PLAY(confidence_grows_with_time)
{
    play_for(play, "single-thread-bound", 5, NULL);

    const double early = play->report->hints[0].confidence;

    play_for(play, "single-thread-bound", 30, NULL);
    assert_true(play->report->hints[0].confidence > early + 0.1);
}

PLAY(a_collective_wait_is_a_warning_when_long_and_then_critical)
{
    play_for(play, "collective-stall", 20, NULL);
    assert_int_equal(play->report->status, STATUS_OK);
    play_for(play, "collective-stall", 20, NULL);
    assert_int_equal(play->report->status, STATUS_WARNING);
    assert_contains(play->report->headline, "The rank on GPU 6 has not joined");
    play_for(play, "collective-stall", 300, NULL);
    assert_int_equal(play->report->status, STATUS_CRITICAL);
}

PLAY(hysteresis_is_in_seconds_not_samples)
{
    play_for(play, "healthy", 20, NULL);
    for (int i = 0; i < 400; i++) {
        play->clock -= 0.95;
        play_add(play, play_frame("cpu-quota-throttled", play->clock, 0).snapshot);
        if (i == 100)
            assert_null(play_hint(play, "cpu-quota-throttled"));
    }
    assert_non_null(play_hint(play, "cpu-quota-throttled"));
}

PLAY(a_threshold_can_be_changed)
{
    char error[100];

    assert_true(settings_set_threshold(&play->settings, "sm-low-pct = 10", error, sizeof error));
    play_for(play, "sm-underfilled", 10, NULL);
    assert_int_equal(play->report->status, STATUS_OK);
}

#define RUN(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(an_applications_xid_blames_the_process_and_fades_to_info),
        RUN(a_hardware_xid_holds_until_recovery_and_takes_in_its_follow_ups),
        RUN(only_hardware_leaves_out_what_jobs_do),
        RUN(an_oom_kill_is_critical_only_for_a_gpu_job),
        RUN(one_instant_proves_a_power_brake_and_like_findings_merge),
        RUN(a_symptom_becomes_its_causes_evidence),
        RUN(an_ignored_cause_is_not_replaced_by_its_symptoms),
        RUN(ignoring_a_cause_that_is_absent_hides_nothing),
        RUN(one_snapshot_never_calls_an_underused_gpu_fine),
        RUN(a_hint_goes_after_its_cause_but_stays_in_the_periods_report),
        RUN(confidence_grows_with_time),
        RUN(a_collective_wait_is_a_warning_when_long_and_then_critical),
        RUN(hysteresis_is_in_seconds_not_samples),
        RUN(a_threshold_can_be_changed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
