#include "diagnose/rules.h"
#include "fake_host.h"
#include "play.h"
#include "sources/plain_host/plain_host.h"
#include "unit.h"

enum { TRAINER = 100, LOADER_1 = 5, LOADER_2 = 6 };

static struct plain_host *host;
static struct play play;
static double gpu_busy_pct;

static int begin(void **state)
{
    (void)state;
    fake_host = (struct fake_host){ .processes = {
                                        { .pid = 1, .program = "launchd", .user = "root" },
                                        { .pid = 10, .ppid = 1, .program = "Terminal" },
                                        { .pid = 20, .ppid = 10, .program = "zsh", .leads_terminal = true },
                                        { .pid = 90, .ppid = 20, .program = "uv", .command = "uv|run|train.py" },
                                        { .pid = TRAINER,
                                          .ppid = 90,
                                          .program = "Python",
                                          .command = "/opt/Python|train.py",
                                          .cpu_pct = 20 },
                                        { .pid = 101,
                                          .ppid = TRAINER,
                                          .program = "Python",
                                          .command = "Python|--multiprocessing-fork" },
                                        { .pid = 102,
                                          .ppid = TRAINER,
                                          .program = "Python",
                                          .command = "Python|--multiprocessing-fork" },
                                        { .pid = 200, .ppid = 20, .program = "ffmpeg", .cpu_pct = 400 },
                                    } };
    gpu_busy_pct = 30;
    host = plain_host_open(&fake_host_calls);
    play_begin(&play);
    return 0;
}

static int end(void **state)
{
    (void)state;
    play_end(&play);
    plain_host_close(host);
    return 0;
}

/* So many seconds in which that process holds the GPU. */
static const struct snapshot *watch(int seconds, int pid)
{
    for (int i = 0; i < seconds; i++) {
        struct snapshot *snapshot = snapshot_new();
        struct pulse pulse = { 0 };

        snapshot->ts = snapshot->clock = ++fake_host.seconds;
        snapshot_add_source(snapshot, SOURCE_NAME_APPLE);
        snapshot_add_gpu(snapshot)->value[GPU_UTIL] = gpu_busy_pct;
        snapshot_add_proc(snapshot, pid, 0)->value[PROC_UTIL] = gpu_busy_pct;
        plain_host_annotate(host, snapshot, &pulse);
        play_add(&play, snapshot);
    }
    return play.report->snapshot;
}

TEST(rates_are_unknown_until_the_second_reading)
{
    const struct snapshot *snapshot = watch(1, TRAINER);

    assert_string_equal(snapshot->host, "studio");
    assert_unknown(snapshot->node[NODE_CPU_USER]);
    assert_unknown(snapshot->procs[0].value[PROC_CPU]);
    snapshot = watch(1, TRAINER);
    assert_near(snapshot->node[NODE_CPU_USER], 30, 1e-6);
    assert_near(snapshot->node[NODE_CPU_SYS], 10, 1e-6);
    assert_unknown(snapshot->node[NODE_CPU_IOWAIT]);
    assert_near(snapshot->procs[0].value[PROC_CPU], 20, 1e-6);
    assert_string_equal(snapshot->procs[0].cmd, "/opt/Python train.py");
    assert_string_equal(snapshot->procs[0].user, "ann");
}

TEST(a_job_is_the_tree_below_the_shell)
{
    const struct snapshot *snapshot = watch(2, TRAINER);

    assert_int_equal(snapshot->job_count, 1);
    assert_int_equal(snapshot->jobs[0].pid, 90);
    assert_string_equal(snapshot->jobs[0].name, "train.py");
    assert_int_equal(snapshot->member_count, 4);
    assert_near(snapshot->jobs[0].value[JOB_WORKERS], 2, 0);
    assert_near(snapshot->jobs[0].value[JOB_CPU], 20, 1e-6);
    assert_near(snapshot->jobs[0].value[JOB_RSS], 400, 0);
}

TEST(a_terminal_does_not_own_what_runs_in_it)
{
    assert_int_equal(watch(2, 10)->member_count, 1);
    fake_host.processes[1] = (struct fake_process){ 10, 1, "My Editor", .command = "/Apps/My Editor" };
    assert_int_equal(watch(1, 10)->member_count, 1);
    assert_string_equal(play.report->snapshot->jobs[0].name, "My Editor");
}

TEST(a_younger_process_with_the_pid_of_a_parent_is_no_parent)
{
    fake_host.processes[3].start = 99999;
    assert_int_equal(watch(1, TRAINER)->jobs[0].pid, TRAINER);
}

TEST(a_pid_that_changes_hands_starts_afresh)
{
    watch(2, TRAINER);
    fake_host.processes[4].start = 99999;
    fake_host.processes[4].command = "Python|other.py";

    const struct snapshot *snapshot = watch(1, TRAINER);

    assert_unknown(snapshot->procs[0].value[PROC_CPU]);
    assert_string_equal(snapshot->jobs[0].name, "other.py");
    assert_int_equal(snapshot->member_count, 2);
}

TEST(parents_that_form_a_ring_end_the_climb)
{
    fake_host.processes[3].ppid = TRAINER;
    fake_host.processes[3].start = fake_host.processes[4].start = 5;
    assert_int_equal(watch(2, TRAINER)->job_count, 1);
}

TEST(a_worker_without_a_parent_is_an_orphan)
{
    assert_false(watch(1, 101)->procs[0].orphan);
    fake_host.processes[LOADER_1].ppid = 1;
    assert_true(watch(1, 101)->procs[0].orphan);
    fake_host.processes[LOADER_1].ppid = 555;
    assert_true(watch(1, 101)->procs[0].orphan);
    assert_false(watch(1, 10)->procs[0].orphan);
}

TEST(what_is_hidden_is_unknown_and_said)
{
    fake_host.processes[4].hidden = true;

    const struct snapshot *snapshot = watch(2, TRAINER);

    assert_int_equal(snapshot->job_count, 0);
    assert_string_equal(snapshot->procs[0].cmd, "Python");
    assert_int_equal(snapshot_source(snapshot, SOURCE_NAME_HOST)->state, SOURCE_PARTIAL);
    fake_host.refuses = true;
    snapshot = watch(1, TRAINER);
    assert_unknown(snapshot->node[NODE_MEM_TOTAL]);
    assert_contains(snapshot_source(snapshot, SOURCE_NAME_HOST)->detail, "would not list");
}

TEST(busy_loaders_are_blamed_only_while_the_gpu_waits)
{
    fake_host.processes[LOADER_1].cpu_pct = fake_host.processes[LOADER_2].cpu_pct = 99;
    gpu_busy_pct = 99;
    watch(20, TRAINER);
    assert_int_equal(play.report->hint_count, 0);
    gpu_busy_pct = 30;
    watch(20, TRAINER);
    assert_string_equal(play.report->hints[0].name, "potential-cpu-bound-preprocessing");
}

TEST(a_pegged_thread_is_blamed)
{
    fake_host.processes[4].cpu_pct = 99;
    watch(20, TRAINER);
    assert_string_equal(play.report->hints[0].name, "single-thread-bound");
}

TEST(a_job_that_hardly_runs_has_no_pegged_thread)
{
    fake_host.processes[4].cpu_pct = 2;
    assert_unknown(watch(20, TRAINER)->jobs[0].value[JOB_BUSIEST_THREAD]);
    assert_false(diagnoser_is_blind(play.diagnoser, rule_find("single-thread-bound")));
}

TEST(memory_pressure_is_blamed_when_critical_or_the_job_pages)
{
    fake_host.memory_pressure = 1;
    watch(20, TRAINER);
    assert_null(play_hint(&play, "host-memory-pressure"));
    fake_host.processes[4].faults_per_s = 500;
    watch(20, TRAINER);
    assert_non_null(play_hint(&play, "host-memory-pressure"));
    fake_host.memory_pressure = 0;
    watch(60, TRAINER);
    assert_null(play_hint(&play, "host-memory-pressure"));
    fake_host.memory_pressure = 2;
    fake_host.processes[4].faults_per_s = 0;
    watch(20, TRAINER);
    assert_non_null(play_hint(&play, "host-memory-pressure"));
}

TEST(no_rule_fires_on_what_is_missing)
{
    watch(30, TRAINER);
    assert_int_equal(play.report->hint_count, 1);
    assert_string_equal(play.report->hints[0].name, "unexplained-underuse");
    gpu_busy_pct = 99;
    watch(30, TRAINER);
    assert_true(diagnoser_is_blind(play.diagnoser, rule_find("cpu-quota-throttled")));
    assert_false(diagnoser_is_blind(play.diagnoser, rule_find("single-thread-bound")));
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_HOST(rates_are_unknown_until_the_second_reading),
        ON_A_HOST(a_job_is_the_tree_below_the_shell),
        ON_A_HOST(a_terminal_does_not_own_what_runs_in_it),
        ON_A_HOST(a_younger_process_with_the_pid_of_a_parent_is_no_parent),
        ON_A_HOST(a_pid_that_changes_hands_starts_afresh),
        ON_A_HOST(parents_that_form_a_ring_end_the_climb),
        ON_A_HOST(a_worker_without_a_parent_is_an_orphan),
        ON_A_HOST(what_is_hidden_is_unknown_and_said),
        ON_A_HOST(busy_loaders_are_blamed_only_while_the_gpu_waits),
        ON_A_HOST(a_pegged_thread_is_blamed),
        ON_A_HOST(a_job_that_hardly_runs_has_no_pegged_thread),
        ON_A_HOST(memory_pressure_is_blamed_when_critical_or_the_job_pages),
        ON_A_HOST(no_rule_fires_on_what_is_missing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
