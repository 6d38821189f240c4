/* Comparisons across nodes, each beside its healthy look-alikes; and the fleet's order and verdict. */
#include "unit.h"

#include "diagnose/fleet_judge.h"
#include "formats/fleet_report.h"
#include "model/text.h"

enum { NOW = 1750000000, OLDEST_S = 60, GPUS = 8 };

/* Changes one GPU of a fleet of H100 nodes that train under one Slurm job. */
typedef void change(int node, struct gpu *gpu, struct job *job);

static struct fleet fleet;
static struct settings settings;

static void add_node(int number, int gpu_count, change *alter)
{
    struct snapshot *snapshot = snapshot_new();
    struct job *job = snapshot_add_job(snapshot, "slurm/7");
    const struct gpu_verdict verdicts[GPUS] = { 0 };

    snapshot->ts = NOW;
    TEXT_FORMAT(snapshot->host, "node%d", number);
    job->name = job->id;
    job->kind = JOB_SLURM;
    for (int i = 0; i < gpu_count; i++) {
        struct gpu *gpu = snapshot_add_gpu(snapshot);

        TEXT_FORMAT(gpu->uuid, "GPU-%d-%d", number, i);
        TEXT_COPY(gpu->name, "NVIDIA H100");
        TEXT_COPY(gpu->vendor, "nvidia");
        TEXT_COPY(gpu->driver_version, "570.124");
        gpu->value[GPU_UTIL] = 98;
        gpu->value[GPU_TEMP] = 58 + i;
        gpu->value[GPU_POWER] = 600 + 5 * i;
        gpu->value[GPU_CLOCK] = 1900 - 15 * (number % 4);
        gpu->value[GPU_VRAM_USED] = 70000;
        gpu_set_add(&job->gpus, i);
        if (alter)
            alter(number, gpu, job);
    }
    fleet_node_take_report(
        fleet_add_node(&fleet, snapshot->host, snapshot->host),
        &(struct report){ .snapshot = snapshot, .verdicts = verdicts, .markers = &snapshot->markers });
    snapshot_release(snapshot);
}

static void judge(void)
{
    fleet_judge(&fleet, &settings, OLDEST_S);
}

/* What is found, as "rule@host:gpus" with a ! for a warning. */
static const char *found(int node_count, int gpu_count, change *alter)
{
    static char text[1024];

    fleet_free(&fleet);
    settings_init(&settings);
    fleet.ts = NOW;
    for (int i = 0; i < node_count; i++)
        add_node(i, gpu_count, alter);
    judge();
    text[0] = '\0';
    for (size_t i = 0; i < fleet.node_count; i++) {
        const struct report *report = &fleet.ranked[i]->judged.report;

        for (const struct hint *hint = report->hints; hint < report->hints + report->hint_count; hint++) {
            char gpus[64];

            gpu_set_format(&hint->gpus, gpus, sizeof gpus);
            TEXT_APPEND(text, "%s%s@%s:%s%s", text[0] ? " " : "", hint->name, fleet.ranked[i]->name, gpus,
                        hint->severity == SEVERITY_INFO ? "" : "!");
            assert_true(hint->evidence_count > 0 && hint->advice[0]);
        }
    }
    return text;
}

#define CHANGE(name, condition, statement)                       \
    static void name(int node, struct gpu *gpu, struct job *job) \
    {                                                            \
        double *v = gpu->value;                                  \
                                                                 \
        (void)node, (void)job, (void)v;                          \
        if (condition)                                           \
            (statement);                                         \
    }

CHANGE(one_hot, node == 1 && gpu->index == 0, v[GPU_TEMP] = 86)
CHANGE(two_hot, node == 1 && gpu->index < 2, v[GPU_TEMP] = 86)
CHANGE(one_warm, node == 1 && gpu->index == 0, v[GPU_TEMP] = 78)
CHANGE(hot_and_throttled, node == 1 && gpu->index == 0, (v[GPU_TEMP] = 78, v[GPU_POWER] = 400, v[GPU_CLOCK] = 1600))
CHANGE(hot_other_model, node == 1, (v[GPU_TEMP] = 86, TEXT_COPY(gpu->name, "NVIDIA A40")))
CHANGE(hot_working_harder, node == 1, (v[GPU_TEMP] = 82, v[GPU_POWER] = 760))
CHANGE(hot_among_idle, true, (v[GPU_TEMP] = node == 1 ? 84 : 35, v[GPU_UTIL] = node == 1 ? 99 : 0, job->kind = JOB_POD))
CHANGE(hot_at_part_load, node == 1 && gpu->index == 0, (v[GPU_TEMP] = 88, v[GPU_UTIL] = 70, v[GPU_POWER] = 450))
CHANGE(overheated, true, v[GPU_TEMP] = 93)
CHANGE(hot_by_design, true, (v[GPU_TEMP] = 93, TEXT_COPY(gpu->vendor, "amd")))
CHANGE(hot_unthrottled, true, (v[GPU_TEMP] = 91, v[GPU_THROTTLE] = 0))
CHANGE(hot_rack, node < 4, v[GPU_TEMP] += 22)

TEST(a_hot_card_is_one_that_like_cards_under_like_load_are_not)
{
    assert_string_equal(found(10, 8, NULL), "");
    assert_string_equal(found(10, 8, one_hot), "hot-gpu-outlier@node1:0!");
    assert_contains(fleet.headline, "node1: GPU 0: 86 C");
    assert_int_equal(fleet.ranked[0]->judged.report.verdicts[0].status, STATUS_WARNING);
    assert_string_equal(found(10, 8, two_hot), "hot-gpu-outlier@node1:0,1!");
    assert_string_equal(found(10, 8, one_warm), "hot-gpu-outlier@node1:0");
    assert_string_equal(found(10, 8, hot_and_throttled), "hot-gpu-outlier@node1:0!");
    assert_string_equal(found(5, 1, one_hot), "hot-gpu-outlier@node1:0!");
    assert_string_equal(found(3, 1, one_hot), "hot-gpu-outlier@node1:0!");
    assert_string_equal(found(3, 1, one_warm), "");
    assert_string_equal(found(2, 1, one_hot), "");
    assert_string_equal(found(4, 8, hot_at_part_load), "hot-gpu-outlier@node1:0!");
    assert_string_equal(found(1, 2, overheated), "hot-gpu-outlier@node0:0,1!");
    assert_string_equal(found(1, 2, hot_by_design), "");
    assert_string_equal(found(1, 2, hot_unthrottled), "");
    assert_string_equal(found(10, 8, hot_other_model), "");
    assert_string_equal(found(10, 8, hot_working_harder), "");
    assert_string_equal(found(10, 8, hot_among_idle), "");
    assert_string_equal(found(10, 8, hot_rack), "");
}

static const char *const workers[] = { "pod/llama-master-0", "pod/llama-worker-0", "pod/llama-worker-1" };
static const char *const trainers[] = { "pod/pretrain-0", "pod/pretrain-1", "pod/pretrain-2" };
static const char *const servers[] = { "pod/vllm-worker-0", "pod/vllm-worker-1", "pod/vllm-worker-2" };
static const char *const replicas[] = { "pod/vllm-0", "pod/vllm-1", "pod/vllm-2" };

CHANGE(low_clock, node == 1 && gpu->index == 5, v[GPU_CLOCK] = 1200)
CHANGE(two_low_clocks, (node == 1 || node == 6) && gpu->index == 5, v[GPU_CLOCK] = 1200)
CHANGE(starved, node == 1, v[GPU_UTIL] = 50)
CHANGE(others_idle, node != 1, v[GPU_UTIL] = 55)
CHANGE(others_spin, node != 1, v[GPU_POWER] = 250)
CHANGE(all_light, true, v[GPU_UTIL] = 40 + 10 * node)
CHANGE(other_job, node == 1, (v[GPU_UTIL] = 50, v[GPU_CLOCK] = 1200, job->name = "slurm/8"))
CHANGE(other_role, node == 1, (v[GPU_UTIL] = 50, v[GPU_VRAM_USED] = 9000))
CHANGE(other_model, node == 1, (v[GPU_CLOCK] = 1410, TEXT_COPY(gpu->name, "NVIDIA A100")))
CHANGE(starved_worker, true, (job->kind = JOB_POD, job->name = workers[node], v[GPU_UTIL] = node == 1 ? 50 : 98))
CHANGE(quiet_replica, true, (job->kind = JOB_POD, job->name = replicas[node], v[GPU_UTIL] = node == 1 ? 50 : 98))
CHANGE(busiest_replica, true,
       (job->kind = JOB_POD, job->name = replicas[node], v[GPU_CLOCK] = node == 1 ? 1400 : 1980,
        v[GPU_POWER] = node == 1 ? 700 : 350))
CHANGE(starved_trainer, true, (job->kind = JOB_POD, job->name = trainers[node], v[GPU_UTIL] = node == 1 ? 50 : 98))
CHANGE(quiet_server, true, (job->kind = JOB_POD, job->name = servers[node], v[GPU_UTIL] = node == 1 ? 50 : 98))
CHANGE(pipeline, true, (v[GPU_UTIL] = 94 - 11 * node, v[GPU_VRAM_USED] -= 8000 * node))

TEST(a_slow_node_differs_from_every_other_node_of_its_job)
{
    assert_string_equal(found(4, 8, low_clock), "slow-node@node1:5!");
    assert_string_equal(found(2, 8, low_clock), "slow-node@node1:5!");
    assert_string_equal(found(4, 8, starved), "slow-node@node1:0-7!");
    assert_string_equal(found(4, 8, others_idle), "slow-node@node1:0-7!");
    assert_string_equal(found(4, 8, others_spin), "slow-node@node1:0-7!");
    assert_string_equal(found(3, 8, starved_worker), "slow-node@node1:0-7!");
    assert_string_equal(found(2, 8, starved), "");
    assert_string_equal(found(4, 8, all_light), "");
    assert_string_equal(found(4, 8, other_job), "");
    assert_string_equal(found(4, 8, other_role), "");
    assert_string_equal(found(4, 8, other_model), "");
    assert_string_equal(found(3, 8, quiet_replica), "");
    assert_string_equal(found(8, 8, two_low_clocks), "slow-node@node1:5! slow-node@node6:5!");
    assert_string_equal(found(3, 8, starved_trainer), "slow-node@node1:0-7!");
    assert_string_equal(found(3, 8, busiest_replica), "");
    assert_string_equal(found(3, 8, quiet_server), "");
    assert_string_equal(found(4, 8, pipeline), "");
}

CHANGE(braked, node == 1 && gpu->index < 2, (job->kind = JOB_PROCESS_TREE, v[GPU_CLOCK] = 500, v[GPU_POWER] = 220))
CHANGE(at_its_cap, node == 1, (job->kind = JOB_PROCESS_TREE, v[GPU_CLOCK] = 1300, v[GPU_POWER] = 700))
CHANGE(resting, node == 1, (job->kind = JOB_PROCESS_TREE, v[GPU_CLOCK] = 345, v[GPU_POWER] = 90, v[GPU_UTIL] = 0))
CHANGE(reasons_known, node == 1,
       (job->kind = JOB_PROCESS_TREE, v[GPU_CLOCK] = 500, v[GPU_POWER] = 220, v[GPU_THROTTLE] = 2))

TEST(without_a_job_a_low_clock_counts_at_full_load_and_low_power)
{
    assert_string_equal(found(3, 8, braked), "slow-node@node1:0,1!");
    assert_string_equal(found(3, 8, at_its_cap), "");
    assert_string_equal(found(3, 8, resting), "");
    assert_string_equal(found(3, 8, reasons_known), "");
}

CHANGE(one_old, node == 1, TEXT_COPY(gpu->driver_version, "535.104"))
CHANGE(upgrading, node < 3, TEXT_COPY(gpu->driver_version, "580.65"))
CHANGE(old_other_model, node == 1, (TEXT_COPY(gpu->driver_version, "470.57"), TEXT_COPY(gpu->name, "Tesla K80")))

TEST(an_odd_driver_is_told_but_is_no_alarm)
{
    assert_string_equal(found(10, 8, one_old), "odd-driver-version@node1:");
    assert_int_equal(fleet.status, STATUS_OK);
    assert_string_equal(found(2, 8, one_old), "");
    assert_string_equal(found(10, 8, upgrading), "");
    assert_string_equal(found(10, 8, old_other_model), "");
}

TEST(judging_again_applies_new_settings_and_repeats_nothing)
{
    char error[200];

    found(4, 8, low_clock);
    judge();
    assert_int_equal(fleet.ranked[0]->judged.report.hint_count, 1);
    settings.only_hardware = true;
    judge();
    assert_int_equal(fleet.status, STATUS_OK);
    found(4, 8, one_hot);
    settings.only_hardware = true;
    judge();
    assert_int_equal(fleet.status, STATUS_WARNING);
    assert_true(settings_ignore(&settings, "hot-gpu-outlier", error, sizeof error));
    judge();
    assert_int_equal(fleet.status, STATUS_OK);
}

TEST(unknown_ranks_between_trouble_and_health_and_stale_is_not_compared)
{
    struct buffer text = { 0 };

    found(12, 8, one_hot);
    fleet_node_fall_silent(&fleet.nodes[7], "No report: connection refused");
    judge();
    assert_string_equal(fleet.ranked[0]->name, "node1");
    assert_string_equal(fleet.ranked[1]->name, "node7");
    assert_string_equal(fleet.ranked[11]->name, "node11");
    fleet_text(&text, &fleet);
    assert_contains(text.bytes, "[unknown] 1 node\n  node7: No report: connection refused\n");
    assert_contains(text.bytes, "[ok] 10 nodes\n  node0, node[2-6], node[8-9], node[10-11]\n");
    buffer_free(&text);
    fleet.ts += OLDEST_S + 1;
    judge();
    assert_int_equal(fleet.tally[STATUS_UNKNOWN], 12);
    assert_int_equal(fleet.cause_count, 1);
}

static int clean_up(void **state)
{
    (void)state;
    fleet_free(&fleet);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hot_card_is_one_that_like_cards_under_like_load_are_not),
        cmocka_unit_test(a_slow_node_differs_from_every_other_node_of_its_job),
        cmocka_unit_test(without_a_job_a_low_clock_counts_at_full_load_and_low_power),
        cmocka_unit_test(an_odd_driver_is_told_but_is_no_alarm),
        cmocka_unit_test(judging_again_applies_new_settings_and_repeats_nothing),
        cmocka_unit_test(unknown_ranks_between_trouble_and_health_and_stale_is_not_compared),
    };

    return cmocka_run_group_tests(tests, NULL, clean_up);
}
