/* Readings as particular cards and logs give them, each with its right result. */
#include "unit.h"

#include "model/alloc.h"
#include "model/text.h"
#include "play.h"

static void link_narrows_midway(struct stage *s)
{
    GPU(0)[GPU_PCIE_WIDTH] = s->t >= 2 ? 4 : 16;
    GPU(0)[GPU_PCIE_RX] = 5e9;
}

static void link_wakes_up(struct stage *s)
{
    GPU(0)[GPU_PCIE_GEN] = s->t == 2 ? 1 : 4;
}

static void only_the_hot_spot_is_hot(struct stage *s)
{
    GPU(0)[GPU_TEMP] = 60;
    GPU(0)[GPU_TEMP_JUNCTION] = 110;
    GPU(0)[GPU_CLOCK] = 0.76 * GPU(0)[GPU_CLOCK_MAX];
    GPU(0)[GPU_THROTTLE] = THROTTLE_SW_THERMAL;
}

static void lowered_cap_without_a_reason(struct stage *s)
{
    GPU(0)[GPU_POWER] = GPU(0)[GPU_POWER_LIMIT] = 150;
    GPU(0)[GPU_CLOCK] = 1400;
}

static void clock_set_low_without_a_power_sensor(struct stage *s)
{
    GPU(0)[GPU_POWER] = NAN;
    GPU(0)[GPU_CLOCK] = 600;
    GPU(0)[GPU_THROTTLE] = THROTTLE_APPLICATION_CLOCKS;
}

static void driver_starting_without_persistence(struct stage *s)
{
    stage_vacate(s, 0);
    GPU(0)[GPU_UTIL] = 100;
    GPU(0)[GPU_POWER] = 0.42 * GPU(0)[GPU_POWER_LIMIT];
}

static void corrected_errors_climb(struct stage *s)
{
    GPU(0)[GPU_ECC_CORRECTED] = 3 + 40 * s->t;
}

static void lone_gpu_hangs_its_driver(struct stage *s)
{
    s->snapshot->gpus[0].state = GPU_LOST;
    s->snapshot->gpus[0].fault = FAULT_HUNG;
    s->snapshot->sources[0].fault = SOURCE_DRIVER_STUCK;
}

TEST(a_check_of_one_gpu_gives_one_right_answer)
{
    static const struct {
        tweak *readings;
        enum status status;
        size_t hints;
        const char *headline;
    } cases[] = {
        { link_narrows_midway, STATUS_WARNING, 1, "runs at gen 4 x4" },
        { link_wakes_up, STATUS_OK, 0, "All is well" },
        { only_the_hot_spot_is_hot, STATUS_WARNING, 1, "too hot" },
        { lowered_cap_without_a_reason, STATUS_WARNING, 1, "cap is set to 150 W" },
        { clock_set_low_without_a_power_sensor, STATUS_OK, 1, "by a clock setting" },
        { driver_starting_without_persistence, STATUS_OK, 0, "the GPU is idle" },
        { corrected_errors_climb, STATUS_WARNING, 1, "climbing fast" },
        { lone_gpu_hangs_its_driver, STATUS_CRITICAL, 1, "calls to the driver hang" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct play play;

        play_begin(&play);
        play_for(&play, "one-gpu", 5, cases[i].readings);
        play_conclude(&play);
        assert_contains(play.report->headline, cases[i].headline);
        assert_int_equal(play.report->status, cases[i].status);
        assert_int_equal(play.report->hint_count, cases[i].hints);
        play_end(&play);
    }
}

static void one_xid_31(struct stage *s)
{
    if (s->t == 0)
        marker_list_add(&s->snapshot->markers,
                        &(struct marker){ .kind = MARKER_XID, .code = 31, .ts = s->snapshot->ts });
}

TEST(an_alarms_episode_ends_when_it_fades_to_info)
{
    struct play play;

    play_begin(&play);
    play_for(&play, "one-gpu", 700, one_xid_31);
    assert_int_equal(play.report->episode_count, 2);
    assert_int_equal(play.report->episodes[0].severity, SEVERITY_WARNING);
    assert_false(isnan(play.report->episodes[0].until));
    assert_int_equal(play.report->episodes[1].severity, SEVERITY_INFO);
    play_end(&play);
}

TEST(a_card_that_has_cooled_is_not_left_behind_as_a_straggler)
{
    struct play play;

    play_begin(&play);
    play_for(&play, "confirmed-throttle", 60, NULL);
    for (int second = 0; second < 30; second++) {
        play_for(&play, "healthy", 1, NULL);
        assert_true(!play_hint(&play, "straggler-gpu") || play_hint(&play, "straggler-gpu")->severity == SEVERITY_INFO);
    }
    play_end(&play);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_check_of_one_gpu_gives_one_right_answer),
        cmocka_unit_test(an_alarms_episode_ends_when_it_fades_to_info),
        cmocka_unit_test(a_card_that_has_cooled_is_not_left_behind_as_a_straggler),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
