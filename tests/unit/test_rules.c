/* Each rule fires on its scenario, and stays quiet on a look-alike that differs from it in one thing. */
#include "unit.h"

#include "diagnose/rules.h"
#include "model/alloc.h"
#include "model/text.h"
#include "play.h"

enum { CHECK_SNAPSHOTS = 5, LONG_S = 420 };

/* Defines a tweak that runs the statement once, or once for each GPU i. */
#define TWEAK(name, statement)        \
    static void name(struct stage *s) \
    {                                 \
        statement;                    \
    }
#define TWEAK_EACH(name, statement) TWEAK(name, for (int i = 0; (size_t)i < s->snapshot->gpu_count; i++)(statement))

/* clang-format off */
TWEAK(asleep, (s->snapshot->gpus[5].state = GPU_ASLEEP, s->snapshot->gpus[5].fault = FAULT_NONE))
TWEAK(no_such_card, (s->snapshot->sources[0].state = SOURCE_ABSENT, s->snapshot->sources[0].fault = SOURCE_FAULT_NONE))
TWEAK(remapped_long_ago, (GPU(2)[GPU_ECC_UNCORRECTED] = GPU(2)[GPU_REMAP_PENDING] = 0, GPU(2)[GPU_ECC_UNCORRECTED_EVER] = 2))
TWEAK(another_kind_of_line, if (s->snapshot->markers.count) s->snapshot->markers.items[0] = ((struct marker){ .kind = MARKER_AER, .pci = "0000:99:00.0" }))
TWEAK(killed_last_month, if (s->snapshot->markers.count) s->snapshot->markers.items[0].ts -= 30 * 86400)
TWEAK_EACH(no_fabric, GPU(i)[GPU_FABRIC_STATE] = 0)
TWEAK(flag_without_loss, GPU(3)[GPU_CLOCK] = 1980)
TWEAK(software_flags_at_idle, (stage_load(s, 3, 0), GPU(3)[GPU_THROTTLE] = THROTTLE_SW_THERMAL | THROTTLE_POWER_CAP))
TWEAK(old_thermal_total, GPU(6)[GPU_VIOLATION_THERMAL] = 9e12)
TWEAK_EACH(all_hot, GPU(i)[GPU_VIOLATION_THERMAL] = 0.3e9 * s->t)
TWEAK_EACH(same_links_everywhere, GPU(i)[GPU_NVLINK_ACTIVE] = 14)
TWEAK_EACH(never_bridged, (TEXT_COPY(s->snapshot->gpus[i].name, "NVIDIA A100 80GB PCIe"), GPU(i)[GPU_NVLINK_ACTIVE] = i < 2 ? 12 : 0))
TWEAK(never_cabled, s->snapshot->ports[2].value[PORT_DOWNED] = s->snapshot->ports[2].value[PORT_BYTES] = 0)
TWEAK(still_count, GPU(1)[GPU_PCIE_REPLAYS] = 82)
TWEAK(counter_was_reset, GPU(1)[GPU_PCIE_REPLAYS] = s->t < 3 ? 5000 : 0)
TWEAK(idle_link, (stage_load(s, 1, 0), GPU(1)[GPU_PCIE_GEN] = 1))
TWEAK(hosts_own_maximum, (GPU(1)[GPU_PCIE_WIDTH] = 16, GPU(1)[GPU_PCIE_GEN] = GPU(1)[GPU_PCIE_GEN_MAX] = 3))
TWEAK(desktop_work, s->snapshot->procs[1].kind = PROC_GRAPHICS)
TWEAK(reserved_pool, GPU(0)[GPU_SHARED_USED] = 40)
TWEAK(unified_memory, GPU(0)[GPU_UNIFIED_MEMORY] = 1)
TWEAK(busy_anyway, stage_load_all(s, 98))
TWEAK(hardly_throttled, JOB[JOB_THROTTLED] = 4)
TWEAK(full_page_cache, JOB[JOB_MEM_PRESSURE] = JOB[JOB_MAJOR_FAULTS] = JOB[JOB_REFAULTS] = 0)
TWEAK(no_cpu_to_spare, NODE[NODE_CPUS] = 2)
TWEAK(threads_do_not_wait, JOB[JOB_CPU_WAIT] = 2)
TWEAK(shm_hardly_used, JOB[JOB_SHM_USED] = 3 * MIB)
TWEAK(no_rdma, s->snapshot->port_count = 0)
TWEAK(downloads, JOB[JOB_NET_SENT] = JOB[JOB_NET] / 100)
TWEAK(reads_its_data, JOB[JOB_READ] = JOB[JOB_NET])
TWEAK(writes_a_checkpoint, JOB[JOB_WRITE] = 300 * MIB)
TWEAK(reads_a_terminal, JOB[JOB_INTERACTIVE] = 1)
TWEAK(no_process, s->snapshot->proc_count = s->snapshot->job_count = 0)
TWEAK_EACH(arithmetic_without_memory, (GPU(i)[GPU_POWER] = 630, GPU(i)[GPU_SM_ACTIVE] = 95))
TWEAK(polls_on_one_core, JOB[JOB_CPU] = 101)
TWEAK(another_jobs_io, (JOB[JOB_IO_WAIT] = 1, NODE[NODE_CPU_IOWAIT] = 60))
TWEAK_EACH(model_loading, GPU(i)[GPU_VRAM_USED] = 1000 + 600 * s->t)
TWEAK(another_jobs_cpu, (JOB[JOB_BUSY_WORKERS] = JOB[JOB_BUSY_THREADS] = 0, JOB[JOB_CPU] = JOB[JOB_WORKER_CPU] = 40, NODE[NODE_CPU_USER] = 99))
TWEAK(irregular_requests, stage_load_all(s, fmod(floor(s->t / 3) * floor(s->t / 3) * 0.618034, 1) < 0.3 ? 0 : 95))
TWEAK(ordinary_boost, GPU(0)[GPU_CLOCK] = 2520)
TWEAK(low_power_card_at_its_cap, GPU(0)[GPU_POWER] = 448)
TWEAK(own_gpus_only, s->snapshot->proc_count = 8)
TWEAK(one_only_holds_memory, s->snapshot->procs[2].value[PROC_UTIL] = 0)
TWEAK(under_mig, GPU(0)[GPU_MIG] = 1)
TWEAK(different_parts, GPU(2)[GPU_VRAM_USED] = 9000)
TWEAK(thread_has_room, JOB[JOB_BUSIEST_THREAD] = 60)
TWEAK_EACH(sms_at_work, GPU(i)[GPU_SM_ACTIVE] = 70)
TWEAK(a_daemon, s->snapshot->procs[0].orphan = false)
TWEAK(warms_up, GPU(0)[GPU_VRAM_USED] = 22000 - 9000 * exp(-s->t / 40))
TWEAK(encoder_has_room, GPU(0)[GPU_ENCODER] = 55)
TWEAK_EACH(slow_memory_clock, GPU(i)[GPU_MEM_CLOCK] = 405)
TWEAK_EACH(double_precision, GPU(i)[GPU_FP64_ACTIVE] = 70)
TWEAK(one_numa_node, JOB[JOB_NUMA_NODE] = NAN)
TWEAK(ordinary_cpu_work, JOB[JOB_GPU_LIBRARIES] = 0)
TWEAK(starting_up, JOB[JOB_AGE] = 20)
TWEAK(only_a_desktop, s->snapshot->procs[0].kind = PROC_GRAPHICS)
TWEAK(light_desktop, (s->snapshot->procs[0].kind = PROC_GRAPHICS, s->snapshot->procs[0].value[PROC_UTIL] = 20))

static const struct {
    const struct rule *rule;
    tweak *look_alikes[4];
} near_misses[] = {
    { &gpu_lost, { asleep } },
    { &driver_mismatch, { no_such_card } },
    { &container_lost_gpu, { no_such_card } },
    { &gpu_ecc_errors, { remapped_long_ago } },
    { &gpu_xid_error, { another_kind_of_line } },
    { &gpu_reset, { another_kind_of_line } },
    { &fabric_not_ready, { no_fabric } },
    { &host_oom_kill, { killed_last_month } },
    { &confirmed_throttle, { flag_without_loss, software_flags_at_idle } },
    { &thermal_violation_outlier, { old_thermal_total, all_hot } },
    { &nvlink_health, { same_links_everywhere, never_bridged } },
    { &rdma_link_health, { never_cabled } },
    { &pcie_errors, { still_count, counter_was_reset } },
    { &pcie_link_degraded, { idle_link, hosts_own_maximum } },
    { &wrong_gpu, { desktop_work } },
    { &vram_spill, { reserved_pool, unified_memory } },
    { &cpu_quota_throttled, { busy_anyway, hardly_throttled } },
    { &host_memory_pressure, { busy_anyway, full_page_cache } },
    { &cpu_affinity_narrow, { busy_anyway, no_cpu_to_spare } },
    { &cpu_contention, { busy_anyway, threads_do_not_wait } },
    { &shm_full, { shm_hardly_used } },
    { &network_fallback, { no_rdma, reads_its_data, downloads } },
    { &collective_stall, { writes_a_checkpoint, reads_a_terminal, no_process, arithmetic_without_memory } },
    { &model_on_cpu, { busy_anyway, polls_on_one_core } },
    { &potential_io_bound_pipeline, { busy_anyway, another_jobs_io, model_loading } },
    { &potential_cpu_bound_preprocessing, { busy_anyway, another_jobs_cpu } },
    { &pcie_saturated, { model_loading } },
    { &periodic_stall, { irregular_requests } },
    { &clocks_held_low, { ordinary_boost, low_power_card_at_its_cap } },
    { &rank_placement, { own_gpus_only } },
    { &gpu_shared, { one_only_holds_memory, under_mig } },
    { &straggler_gpu, { different_parts } },
    { &single_thread_bound, { busy_anyway, thread_has_room } },
    { &sm_underfilled, { sms_at_work } },
    { &orphan_holds_vram, { a_daemon } },
    { &vram_growth, { warms_up } },
    { &video_engine_bound, { encoder_has_room } },
    { &memory_bandwidth_bound, { slow_memory_clock } },
    { &tensor_cores_idle, { double_precision } },
    { &numa_remote, { busy_anyway, one_numa_node } },
    { &cpu_fallback, { ordinary_cpu_work } },
    { &allocated_but_idle, { starting_up } },
    { &gpu_parked, { only_a_desktop } },
    { &unexplained_underuse, { busy_anyway, light_desktop } },
};
/* clang-format on */

static bool needs_minutes(const struct rule *rule)
{
    return rule == &periodic_stall || rule == &vram_growth;
}

TEST(each_rule_comes_first_on_its_scenario_within_a_check)
{
    for (size_t i = 0; i < rule_count; i++) {
        struct play play;

        play_begin(&play);
        play_for(&play, rules[i]->name, needs_minutes(rules[i]) ? LONG_S : CHECK_SNAPSHOTS, NULL);
        play_conclude(&play);
        assert_string_equal(play.report->hint_count ? play.report->hints[0].name : "no hint", rules[i]->name);

        const struct hint *hint = play.report->hints;

        assert_true(hint->summary[0] && hint->advice[0] && hint->evidence_count > 0);
        assert_true(hint->confidence > 0 && hint->confidence <= 1);
        for (size_t other = 1; other < play.report->hint_count; other++)
            if (hint[other].severity > SEVERITY_INFO)
                fail_msg("%s also raised %s", hint->name, hint[other].name);
        play_end(&play);
    }
}

TEST(each_rule_stays_quiet_on_its_look_alikes)
{
    int failures = 0;

    assert_int_equal(COUNT_OF(near_misses), rule_count);
    for (size_t i = 0; i < rule_count; i++) {
        const struct rule *rule = near_misses[i].rule;

        assert_ptr_equal(rule, rules[i]);
        for (size_t n = 0; n < COUNT_OF(near_misses[i].look_alikes) && near_misses[i].look_alikes[n]; n++) {
            struct play play;

            play_begin(&play);
            play_for(&play, rule->name, needs_minutes(rule) ? LONG_S : 70, near_misses[i].look_alikes[n]);
            play_conclude(&play);
            if (play_hint(&play, rule->name) && ++failures)
                print_error("%s fired on look-alike %zu: %s\n", rule->name, n, play_hint(&play, rule->name)->summary);
            play_end(&play);
        }
    }
    assert_int_equal(failures, 0);
}

TEST(a_rule_ranks_before_the_symptoms_that_it_explains)
{
    for (size_t i = 0; i < rule_count; i++) {
        for (size_t s = 0; s < COUNT_OF(rules[i]->absorbs); s++)
            if (rules[i]->absorbs[s] && rule_position(rules[i]->absorbs[s]) <= (int)i)
                fail_msg("%s ranks after %s", rules[i]->name, rules[i]->absorbs[s]->name);
        for (size_t s = 0; s < COUNT_OF(rules[i]->demotes); s++)
            if (rules[i]->demotes[s] && rule_position(rules[i]->demotes[s]) <= (int)i)
                fail_msg("%s ranks after %s", rules[i]->name, rules[i]->demotes[s]->name);
    }
}

static void forget_everything(struct stage *s)
{
    metric_set_unknown(NODE, NODE_METRIC_COUNT);
    for (size_t i = 0; i < s->snapshot->gpu_count; i++)
        metric_set_unknown(GPU(i), GPU_METRIC_COUNT);
    metric_set_unknown(JOB, JOB_METRIC_COUNT);
}

TEST(no_reading_no_finding)
{
    struct play play;

    play_begin(&play);
    play_for(&play, "healthy", 40, forget_everything);
    play_conclude(&play);
    assert_int_equal(play.report->hint_count, 0);
    assert_string_equal(play.report->verdicts[0].why, "use unknown");
    play_end(&play);
}

static void poll_between_requests(struct stage *s)
{
    stage_load_all(s, 0);
    JOB[JOB_BUSY_THREADS] = 3;
    JOB[JOB_BUSIEST_THREAD] = 100;
    JOB[JOB_CPU] = 300;
    JOB[JOB_WORKER_CPU] = 0;
}

TEST(an_idle_server_that_polls_is_not_starved)
{
    struct play play;

    play_begin(&play);
    play_for(&play, "one-gpu", CHECK_SNAPSHOTS, poll_between_requests);
    play_conclude(&play);
    assert_int_equal(play.report->status, STATUS_OK);
    assert_contains(play.report->headline, "gives its GPU no work");
    play_end(&play);
}

/* Work, a pause for a checkpoint, and the job's end. The main thread is pegged all along, as it waits for the GPU. */
static void an_ordinary_life(struct stage *s)
{
    JOB[JOB_BUSIEST_THREAD] = 100;
    JOB[JOB_CPU] = 110 * (double)s->snapshot->gpu_count;
    if ((s->t > 60 && s->t < 85) || s->t > 150)
        stage_load_all(s, 0);
    if (s->t > 62 && s->t < 85) {
        JOB[JOB_WRITE] = 800 * MIB;
        JOB[JOB_IO_WAIT] = 400;
    }
    if (s->t > 170)
        no_process(s);
}

TEST(a_healthy_node_raises_no_warning_as_work_comes_and_goes)
{
    static const char *const nodes[] = { "healthy", "one-gpu", "idle", "mig", "laptop" };

    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        struct play play;

        play_begin(&play);
        play_for(&play, nodes[i], 200, i < 2 ? an_ordinary_life : NULL);
        play_conclude(&play);
        if (play.report->status != STATUS_OK)
            fail_msg("%s: %s", nodes[i], play.report->headline);
        play_end(&play);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_comes_first_on_its_scenario_within_a_check),
        cmocka_unit_test(each_rule_stays_quiet_on_its_look_alikes),
        cmocka_unit_test(a_rule_ranks_before_the_symptoms_that_it_explains),
        cmocka_unit_test(an_idle_server_that_polls_is_not_starved),
        cmocka_unit_test(no_reading_no_finding),
        cmocka_unit_test(a_healthy_node_raises_no_warning_as_work_comes_and_goes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
