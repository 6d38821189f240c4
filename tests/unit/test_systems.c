/* The same trouble on each operating system, and the words that it gets there. */
#include "unit.h"

#include "model/alloc.h"
#include "model/text.h"
#include "play.h"

#include <string.h>

static void on_windows(struct stage *s)
{
    snapshot_add_source(s->snapshot, SOURCE_NAME_WINDOWS);
}

static void on_macos(struct stage *s)
{
    snapshot_add_source(s->snapshot, SOURCE_NAME_APPLE);
}

static void play_long_enough(struct play *play, const char *scenario, tweak *system)
{
    play_begin(play);
    play_for(play, scenario, 90, system);
    play_conclude(play);
}

static void hung_on_windows(struct stage *s)
{
    on_windows(s);
    s->snapshot->gpus[0].state = GPU_LOST;
    s->snapshot->gpus[0].fault = FAULT_HUNG;
}

TEST(advice_is_in_the_systems_own_words)
{
    static const struct {
        const char *scenario;
        tweak *system;
        const char *rule, *advice;
    } cases[] = {
        { "orphan-holds-vram", NULL, "orphan-holds-vram", "`kill " },
        { "orphan-holds-vram", on_windows, "orphan-holds-vram", "`taskkill /F /PID " },
        { "pcie-errors", NULL, "pcie-errors", "pcie_aspm=off" },
        { "pcie-errors", on_windows, "pcie-errors", "Link State Power Management" },
        { "clocks-held-low", on_windows, "clocks-held-low", "`nvidia-smi -i 0 -rgc` as an administrator" },
        { "one-gpu", hung_on_windows, "gpu-lost", "a restart of Windows. Event Viewer" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct play play;

        play_long_enough(&play, cases[i].scenario, cases[i].system);
        assert_non_null(play_hint(&play, cases[i].rule));
        assert_contains(play_hint(&play, cases[i].rule)->advice, cases[i].advice);
        play_end(&play);
    }
}

static void assert_no_word_of_linux(const char *scenario, tweak *system)
{
    static const char *const words[] = { "sudo",    "dmesg", "modprobe", "taskset", "renice",
                                         "numactl", "/dev/", "/proc/",   "/sys/",   "pcie_aspm" };
    struct play play;

    play_long_enough(&play, scenario, system);
    for (const struct hint *hint = play.report->hints; hint < play.report->hints + play.report->hint_count; hint++)
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (strstr(hint->advice, words[i]))
                fail_msg("%s: %s", scenario, hint->advice);
    play_end(&play);
}

TEST(no_trouble_gets_a_linux_command_elsewhere)
{
    for (const struct scenario *scenario = scenarios; scenario < scenarios + scenario_count; scenario++) {
        /* Its advice is the source's, which knows its system. */
        if (text_equal(scenario->name, "driver-mismatch"))
            continue;
        assert_no_word_of_linux(scenario->name, on_windows);
        assert_no_word_of_linux(scenario->name, on_macos);
    }
}

static void pips_launcher(struct stage *s)
{
    s->snapshot->procs[0].cmd = "python C:\\env\\Scripts\\train.exe";
}

static void pips_launcher_on_windows(struct stage *s)
{
    pips_launcher(s);
    on_windows(s);
}

static bool is_raised(const char *scenario, tweak *change)
{
    struct play play;

    play_long_enough(&play, scenario, change);

    const bool raised = play_hint(&play, scenario) && play_hint(&play, scenario)->severity > SEVERITY_INFO;

    play_end(&play);
    return raised;
}

TEST(an_exe_marks_a_game_only_outside_windows)
{
    assert_false(is_raised("single-thread-bound", pips_launcher));
    assert_true(is_raised("single-thread-bound", pips_launcher_on_windows));
}

static void laptops_on_eight_lanes(struct stage *s)
{
    for (size_t i = 0; i < s->snapshot->gpu_count; i++) {
        TEXT_COPY(s->snapshot->gpus[i].name, "NVIDIA GeForce RTX 4080 Laptop GPU");
        GPU(i)[GPU_PCIE_GEN] = GPU(i)[GPU_PCIE_GEN_MAX];
        GPU(i)[GPU_PCIE_WIDTH] = 8;
        GPU(i)[GPU_PCIE_RX] = 12e9;
    }
}

static void a_laptop_on_one_lane(struct stage *s)
{
    laptops_on_eight_lanes(s);
    GPU(0)[GPU_PCIE_WIDTH] = 1;
}

TEST(a_laptops_wiring_is_no_degraded_link)
{
    assert_false(is_raised("pcie-link-degraded", laptops_on_eight_lanes));
    assert_true(is_raised("pcie-link-degraded", a_laptop_on_one_lane));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(advice_is_in_the_systems_own_words),
        cmocka_unit_test(no_trouble_gets_a_linux_command_elsewhere),
        cmocka_unit_test(an_exe_marks_a_game_only_outside_windows),
        cmocka_unit_test(a_laptops_wiring_is_no_degraded_link),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
