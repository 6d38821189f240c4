/* Healthy nodes that look like starved ones, each beside the fault that it must not hide. */
#include "unit.h"

#include "model/alloc.h"
#include "model/text.h"
#include "play.h"

#define PROC(i) (s->snapshot->procs[i])

static void a_server(struct stage *s)
{
    PROC(0).cmd = "VLLM::EngineCore";
}

static void a_server_that_starts(struct stage *s)
{
    a_server(s);
    stage_load_all(s, 0);
    JOB[JOB_AGE] = 30;
}

static void a_game(struct stage *s)
{
    PROC(0).kind = PROC_GRAPHICS;
}

static void a_game_under_proton(struct stage *s)
{
    PROC(0).cmd = "Z:\\games\\Game.exe -dx12";
    JOB[JOB_CPU] = 420;
    JOB[JOB_BUSY_THREADS] = 3;
}

static void a_game_at_its_frame_limit(struct stage *s)
{
    a_game(s);
    GPU(0)[GPU_UTIL] = 85;
}

static void a_live_encoder(struct stage *s)
{
    stage_load(s, 0, 6);
    GPU(0)[GPU_ENCODER] = PROC(0).value[PROC_ENCODER] = 35;
}

static void a_browser(struct stage *s)
{
    stage_load(s, 0, 15);
    PROC(0).cmd = "/opt/google/chrome/chrome --type=gpu-process";
}

static void beside_anothers_work(struct stage *s)
{
    PROC(1).value[PROC_UTIL] = GPU(0)[GPU_UTIL];
    PROC(0).value[PROC_UTIL] = 0;
}

static void on_a_slice(struct stage *s, double sm_active)
{
    struct mig *mig = snapshot_add_mig(s->snapshot, 0);

    mig->instance = PROC(0).mig_instance = 9;
    mig->sm_active_pct = sm_active;
    GPU(0)[GPU_MIG] = 1;
    GPU(0)[GPU_UTIL] = PROC(0).value[PROC_UTIL] = NAN;
    GPU(0)[GPU_POWER] = 150;
}

static void on_a_full_slice(struct stage *s)
{
    on_a_slice(s, 90);
}

static void on_an_unmeasured_slice(struct stage *s)
{
    on_a_slice(s, NAN);
}

static void on_a_waiting_slice(struct stage *s)
{
    on_a_slice(s, 20);
}

static void two_of_eight_flat_out(struct stage *s)
{
    for (int i = 0; i < 8; i++)
        stage_load(s, i, i < 2 ? 98 : 0);
}

static void one_process(struct stage *s)
{
    for (size_t i = 0; i < s->snapshot->proc_count; i++)
        PROC(i).pid = PROC(0).pid;
}

static void contexts_on_all_and_work_on_one(struct stage *s, double util)
{
    one_process(s);
    stage_load_all(s, 0);
    stage_load(s, 3, util);
}

static void one_of_eight_busy(struct stage *s)
{
    contexts_on_all_and_work_on_one(s, 89);
}

static void one_of_eight_waiting(struct stage *s)
{
    contexts_on_all_and_work_on_one(s, 30);
}

static void one_process_with_a_late_gpu(struct stage *s)
{
    one_process(s);
    stage_load(s, 5, 40);
}

static void an_epochs_end(struct stage *s)
{
    stage_load_all(s, s->t > 30 && s->t < 42 ? 0 : 97);
}

static void work_stops_for_good(struct stage *s)
{
    stage_load_all(s, s->t > 30 ? 1 : 97);
}

static void a_module_named_executor(struct stage *s)
{
    PROC(0).cmd = "python -m lab.executor";
}

static void idle_validation_workers(struct stage *s)
{
    JOB[JOB_BUSY_WORKERS] = JOB[JOB_BUSY_THREADS] = JOB[JOB_WORKERS] / 2;
}

static const char loaders[] = "potential-cpu-bound-preprocessing", thread[] = "single-thread-bound";

struct variation {
    const char *scenario;
    tweak *change;
    int seconds;
    const char *warning; /* the first, or NULL for none */
};

static const struct variation variations[] = {
    { thread, a_server, 30, NULL },
    { "periodic-stall", a_server, 420, NULL },
    { "model-on-cpu", a_server_that_starts, 30, NULL },
    { "potential-io-bound-pipeline", a_server_that_starts, 30, NULL },
    { "cpu-quota-throttled", a_server, 5, "cpu-quota-throttled" },
    { thread, a_game, 30, NULL },
    { thread, a_game_under_proton, 30, NULL },
    { thread, a_module_named_executor, 5, thread },
    { "clocks-held-low", a_game_at_its_frame_limit, 30, NULL },
    { thread, a_live_encoder, 30, NULL },
    { thread, a_browser, 30, NULL },
    { thread, beside_anothers_work, 30, NULL },
    { thread, on_a_full_slice, 30, NULL },
    { thread, on_an_unmeasured_slice, 30, NULL },
    { thread, on_a_waiting_slice, 5, thread },
    { loaders, two_of_eight_flat_out, 30, NULL },
    { loaders, one_of_eight_busy, 30, NULL },
    { loaders, one_of_eight_waiting, 5, loaders },
    { "healthy", one_process_with_a_late_gpu, 5, "straggler-gpu" },
    { loaders, an_epochs_end, 70, NULL },
    { loaders, work_stops_for_good, 70, loaders },
    { loaders, idle_validation_workers, 5, loaders },
};

TEST(only_what_is_really_starved_gets_a_warning)
{
    int failures = 0;

    for (size_t i = 0; i < COUNT_OF(variations); i++) {
        const struct variation *v = &variations[i];
        struct play play;

        play_begin(&play);
        play_for(&play, v->scenario, v->seconds, v->change);
        play_conclude(&play);

        const char *warning = play.report->status == STATUS_WARNING ? play.report->hints[0].name : "";

        if (!text_equal(warning, v->warning ? v->warning : "") && ++failures)
            print_error("variation %zu of %s: %s\n", i, v->scenario, play.report->headline);
        play_end(&play);
    }
    assert_int_equal(failures, 0);
}

static void hide_the_job(struct stage *s)
{
    s->snapshot->job_count = s->snapshot->member_count = 0;
    for (size_t i = 0; i < s->snapshot->source_count; i++)
        TEXT_COPY(s->snapshot->sources[i].remedy, "Use --pid=host.");
}

TEST(an_unseen_job_is_not_sent_to_a_profiler)
{
    struct play play;

    play_begin(&play);
    play_for(&play, "unexplained-underuse", 5, hide_the_job);
    assert_contains(play.report->advice, "--pid=host");
    play_end(&play);
}

/* A GPU's load in each second of a watch: first is played once, and then later over and over. */
struct loads {
    double first[2];
    size_t first_s;
    double later[4];
};

/* Whether the scenario's own hint is in the report of a watch that long, which began with that much healthy idling. */
static bool is_named(const char *scenario, size_t idle_s, struct loads loads, size_t seconds)
{
    struct play play;

    play_begin(&play);
    for (size_t t = 0; t < idle_s; t++) {
        struct stage stage = play_frame(scenario, play.clock, -1), *s = &stage;

        stage_load_all(s, 0);
        JOB[JOB_CPU] = JOB[JOB_BUSY_THREADS] = 0;
        play_add(&play, stage.snapshot);
    }
    for (size_t t = 0; t <= seconds; t++) {
        struct stage stage = play_frame(scenario, play.clock, (double)t);

        stage_load_all(&stage, t < loads.first_s ? loads.first[t] : loads.later[t % COUNT_OF(loads.later)]);
        play_add(&play, stage.snapshot);
    }
    play_conclude(&play);

    const bool named = play_hint(&play, scenario) != NULL;

    play_end(&play);
    return named;
}

#define STEADY(pct)        \
    {                      \
        pct, pct, pct, pct \
    }

static const char *const UNEXPLAINED = "unexplained-underuse";
static const char *const STARVING[] = { "potential-cpu-bound-preprocessing", "potential-io-bound-pipeline" };

TEST(the_time_before_a_gpu_got_busy_is_no_underuse)
{
    for (size_t seconds = 3; seconds < 20; seconds++) {
        assert_false(is_named(UNEXPLAINED, 0, (struct loads){ { 0 }, 1, STEADY(100) }, seconds));
        assert_false(is_named(UNEXPLAINED, 0, (struct loads){ { 0, 0 }, 2, STEADY(100) }, seconds));
        assert_false(is_named(UNEXPLAINED, 0, (struct loads){ { 0, 40 }, 2, STEADY(100) }, seconds));
        assert_false(is_named(UNEXPLAINED, 0, (struct loads){ { 30 }, 1, STEADY(100) }, seconds));
    }
    assert_false(is_named(UNEXPLAINED, 30, (struct loads){ .later = STEADY(62) }, 30));
}

TEST(the_time_before_a_gpu_got_busy_is_no_starvation)
{
    for (size_t i = 0; i < COUNT_OF(STARVING); i++) {
        for (size_t seconds = 3; seconds < 20; seconds++) {
            assert_false(is_named(STARVING[i], 0, (struct loads){ { 0, 0 }, 2, STEADY(100) }, seconds));
            assert_false(is_named(STARVING[i], 30, (struct loads){ .later = STEADY(90) }, seconds));
        }
    }
}

TEST(a_gpu_that_starts_idle_and_stays_underused_gets_its_hint)
{
    const struct loads light = { { 0 }, 1, STEADY(35) }, bursts = { .later = { 0, 100, 0, 100 } };

    for (size_t seconds = 3; seconds < 20; seconds++) {
        assert_true(is_named(UNEXPLAINED, 0, light, seconds));
        assert_true(is_named(UNEXPLAINED, 0, bursts, seconds));
    }
    assert_true(is_named(UNEXPLAINED, 30, light, 30));
    for (size_t i = 0; i < COUNT_OF(STARVING); i++) {
        assert_true(is_named(STARVING[i], 0, light, 4));
        assert_true(is_named(STARVING[i], 0, (struct loads){ .later = { 0, 0, 0, 100 } }, 4));
        assert_true(is_named(STARVING[i], 0, (struct loads){ .later = { 0, 0, 100, 100 } }, 15));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_is_really_starved_gets_a_warning),
        cmocka_unit_test(an_unseen_job_is_not_sent_to_a_profiler),
        cmocka_unit_test(the_time_before_a_gpu_got_busy_is_no_underuse),
        cmocka_unit_test(the_time_before_a_gpu_got_busy_is_no_starvation),
        cmocka_unit_test(a_gpu_that_starts_idle_and_stays_underused_gets_its_hint),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
