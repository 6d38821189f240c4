#include "unit.h"

#include "model/alloc.h"
#include "tui_rig.h"

#include <stdlib.h>
#include <string.h>

#define LEFT "\033[D"
#define RIGHT "\033[C"
#define ESC "\033"

#define assert_lacks(text, part) assert_null(strstr((text), (part)))

static void assert_in_order(const char *screen, const char *first, const char *second)
{
    assert_contains(screen, first);
    assert_contains(strstr(screen, first), second);
}

TEST(an_unknown_reading_is_a_dash_and_a_gap_but_zero_is_a_figure)
{
    struct rig *rig = rig_new(1, false);

    rig_tick(rig, 0);
    assert_in_order(rig_row(rig, "flat out"), " 0% ▇", "▁ ");
    rig_tick(rig, NAN);
    assert_in_order(rig_row(rig, "flat out"), " - ▇", "▁×");
    rig_free(rig);
}

TEST(a_gpu_without_readings_says_why)
{
    struct rig *rig = rig_new(3, false);

    for (enum gpu_state s = GPU_ASLEEP; s <= GPU_LOST; s++)
        rig->snapshot->gpus[s - GPU_ASLEEP].state = s;
    TEXT_COPY(rig->snapshot->gpus[2].detail, "fell off the bus");
    assert_in_order(rig_screen(rig), "asleep", "STALE");
    assert_contains(rig_row(rig, "LOST"), "fell off the bus");
    rig_free(rig);
}

TEST(a_pause_keeps_its_report_while_sampling_goes_on)
{
    struct rig *rig = rig_new(2, false);

    rig_warn(rig);
    rig_add_proc(rig, 4242, 0, "ml", "python train.py", 1000);
    rig_press(rig, " ");
    rig->hint = (struct hint){ 0 };
    rig->report.hint_count = 0;
    for (int i = 0; i < 5; i++)
        rig_tick(rig, 7);
    assert_in_order(rig_screen(rig), "PAUSED", "99%");
    assert_in_order(rig->text, "python train.py", "5s ago · still sampling");
    assert_contains(rig_press(rig, "\r\r"), "Raise its limit.");
    assert_contains(rig_press(rig, "g "), " 7%");
    assert_lacks(rig->text, "PAUSED");
    rig_free(rig);
}

TEST(stepping_back_shows_the_readings_and_hints_of_that_time)
{
    struct rig *rig = rig_new(1, false);

    rig_tick(rig, 41);
    rig_tick(rig, 22);
    rig_warn(rig);
    rig_tick(rig, 23);
    rig_add_proc(rig, 4242, 0, "ml", "python train.py", 1000);
    assert_in_order(rig_press(rig, LEFT), "HISTORY", "22%");
    assert_in_order(rig->text, "waits for CPU", "History has no processes");
    assert_in_order(rig_press(rig, LEFT), "No hint was raised", "41%");
    assert_in_order(rig_press(rig, "n"), "train.py is starved", "22%");
    assert_contains(rig_press(rig, "n"), "No later hint");
    assert_contains(rig_press(rig, "{"), "99%");
    assert_in_order(rig_press(rig, RIGHT RIGHT RIGHT), "PAUSED", "python train.py");
    assert_lacks(rig_press(rig, RIGHT), "PAUSED");
    assert_in_order(rig_press(rig, "eN"), "HISTORY", "22%");
    rig_free(rig);
}

TEST(history_reaches_back_an_hour)
{
    struct rig *rig = rig_new(1, false);

    for (int i = 1; i < 5000; i++)
        rig_tick(rig, i < 1500 ? 10 : 80);
    assert_contains(rig_press(rig, "zzzz"), "last 60m");
    assert_in_order(rig_press(rig, "{"), " 10%", "60m ago");
    assert_in_order(rig_press(rig, "]]]"), " 80%", "57m ago");
    rig_free(rig);
}

TEST(a_playback_is_driven_by_the_time_keys)
{
    struct rig *rig = rig_new(1, true);
    const struct playback_status *playback = &rig->playback;

    assert_in_order(rig_screen(rig), "REPLAY", "▶");
    assert_in_order(rig_press(rig, " "), "PAUSED", "‖");
    assert_false(playback->playing);
    assert_contains(rig_press(rig, " ++"), "5×");
    assert_true(playback->playing);
    assert_contains(rig_press(rig, "---"), "0.5");
    rig_press(rig, RIGHT RIGHT LEFT "]]]"
                                    "[");
    assert_near(playback->position, RIG_START + 130, 0);
    rig_press(rig, "n");
    assert_near(playback->position, RIG_START + 600, 0);
    assert_contains(rig_press(rig, "n"), "No later hint");
    rig_press(rig, "}");
    assert_near(playback->position, playback->end, 0);
    rig_press(rig, "N");
    assert_near(playback->position, RIG_START + 600, 0);
    rig_press(rig, "{");
    assert_near(playback->position, playback->start, 0);
    assert_near(rig->interval, 0, 0);
    rig_free(rig);
}

TEST(the_playback_bar_shows_the_position_and_takes_clicks)
{
    struct rig *rig = rig_new(1, true);

    assert_lacks(rig_row(rig, "▶"), "━");
    rig->playback.position = rig->playback.end;
    assert_lacks(rig_row(rig, "▶"), "─");
    rig_press(rig, "\033[<0;52;23M");
    assert_in_range(rig->playback.position - RIG_START, 1200, 2400);
    assert_contains(rig_row(rig, "▶"), "━●─");
    rig_free(rig);
}

TEST(the_feeds_notice_is_on_every_view_for_as_long_as_it_holds)
{
    struct rig *rig = rig_new(1, false);

    rig->notice = "recording: disk full";
    assert_contains(rig_screen(rig), "▲ recording: disk full");
    assert_contains(rig_press(rig, "e"), "▲ recording: disk full");
    rig->notice = NULL;
    assert_lacks(rig_screen(rig), "disk full");
    rig_free(rig);
}

TEST(a_silent_feed_is_called_stale)
{
    struct rig *rig = rig_new(1, false);

    rig->ui->silent_s = 12;
    assert_in_order(rig_screen(rig), "STALE 12s", "This screen is 12s old");
    assert_contains(rig_resize(rig, 20, 5), "STALE 12s");
    rig_free(rig);
}

TEST(the_interval_has_a_floor)
{
    struct rig *rig = rig_new(1, false);

    rig_press(rig, "+");
    assert_near(rig->interval, 2, 0);
    assert_contains(rig_press(rig, "----------"), "50ms");
    assert_near(rig->interval, 0.05, 0);
    rig_free(rig);
}

static struct rig *rig_with_processes(void)
{
    struct rig *rig = rig_new(2, false);

    rig_add_proc(rig, 30, 0, "bo", "hidden-memory", NAN);
    rig_add_proc(rig, 20, 0, "al", "on-two-gpus", 2048);
    rig_add_proc(rig, 20, 1, "al", "on-two-gpus", 2048);
    rig_add_proc(rig, 10, 1, "bo", "on-one-gpu", 3072);
    return rig;
}

TEST(a_process_is_one_row_and_unknown_sorts_last)
{
    struct rig *rig = rig_with_processes();

    assert_in_order(rig_row(rig, "on-two-gpus"), "0,1", "4.0G");
    assert_in_order(rig_screen(rig), "on-two-gpus", "on-one-gpu");
    assert_in_order(rig->text, "on-one-gpu", "hidden-memory");
    assert_in_order(rig_press(rig, "r"), "on-one-gpu", "on-two-gpus");
    assert_in_order(rig->text, "on-two-gpus", "hidden-memory");
    rig_free(rig);
}

TEST(the_selection_follows_its_process)
{
    struct rig *rig = rig_with_processes();

    rig_press(rig, "pj");
    assert_contains(rig_row(rig, "▸"), "on-one-gpu");
    rig->snapshot->procs[3].value[PROC_VRAM] = 9000;
    assert_contains(rig_row(rig, "▸"), "on-one-gpu");
    rig_press(rig, "rtt");
    assert_contains(rig_row(rig, "▸"), "on-one-gpu");
    assert_in_order(rig_row(rig, "2 processes"), "bo", "8.8G");
    rig_free(rig);
}

TEST(wide_and_combining_characters_keep_columns_straight)
{
    struct rig *rig = rig_new(1, false);

    rig_add_proc(rig, 1, 0, "日本語のユーザーの名前", "first", 1);
    rig_add_proc(rig, 2, 0, "e\u0301e\u0301e\u0301", "second", 1);
    rig_add_proc(rig, 3, 0, "a\u0378b\u00adc", "third", 1);
    assert_contains(rig_row(rig, "third"), "a\ufffdb\ufffdc");

    const char *row = rig_row(rig, "first");
    const size_t column = text_width(row, (size_t)(strstr(row, "first") - row));

    row = rig_row(rig, "second");
    assert_contains(row, "e\u0301e\u0301e\u0301");
    assert_int_equal(text_width(row, (size_t)(strstr(row, "second") - row)), column);
    rig_free(rig);
}

TEST(a_hint_that_clears_while_open_says_so)
{
    struct rig *rig = rig_new(1, false);

    rig_warn(rig);
    assert_in_order(rig_press(rig, "h\r"), "GPU 0 is 20% busy", "threshold 60%");
    rig->report.hint_count = 0;
    assert_in_order(rig_screen(rig), "has cleared", "train.py is starved");
    rig_free(rig);
}

TEST(a_troubled_gpu_among_many_is_in_sight)
{
    struct rig *rig = rig_new(64, false);

    rig_warn(rig);
    rig->hint.gpus = (struct gpu_set){ 0 };
    gpu_set_add(&rig->hint.gpus, 50);
    rig->verdicts[50] = rig->verdicts[0];
    rig->verdicts[0] = rig->verdicts[1];
    assert_contains(rig_row(rig, "▲ 50"), "waits for CPU");
    assert_contains(rig_press(rig, "\033[H"), "▇▇▲▇▇▇▇▇");
    assert_lacks(rig->text, "▲ 50");
    rig_free(rig);
}

static unsigned next_random(unsigned *seed, size_t below)
{
    *seed = *seed * 1103515245 + 12345;
    return (*seed >> 16) % below;
}

/* A report with a little of everything, in which any reading may be absurd. */
static void tick_wildly(struct rig *rig, unsigned *seed)
{
    static const double values[] = { NAN, 0, -1, 0.4, 55, 100, 1e9, -1e30, 1e300 };

    rig->gpus = (size_t[]){ 0, 1, 8, 8, 8, 17, 64 }[next_random(seed, 7)];
    rig_tick(rig, values[next_random(seed, COUNT_OF(values) - 1)]);

    struct snapshot *snapshot = rig->snapshot;
    struct job *job = snapshot_add_job(snapshot, "job");

    for (size_t i = 0; i < JOB_METRIC_COUNT; i++)
        job->value[i] = values[next_random(seed, COUNT_OF(values))];
    for (size_t i = 0; i < rig->gpus * GPU_METRIC_COUNT; i++)
        snapshot->gpus[i / GPU_METRIC_COUNT].value[i % GPU_METRIC_COUNT] = values[next_random(seed, COUNT_OF(values))];
    for (int i = (int)next_random(seed, 40); i > 0; i--) {
        rig_add_proc(rig, i % 30, i % 8, i % 2 ? "語" : "", "日本語 e\u0301 \u200d😀 command", i)->job_id =
            i % 3 ? "job" : "";
        snapshot_add_member(snapshot, job, i)->ppid = (int)next_random(seed, 40);
        snapshot_add_mig(snapshot, i % 9);
    }
    snapshot->origin = ORIGIN_DEMO;
}

TEST(any_key_at_any_size_on_any_report_is_survived)
{
    static const char *const keys[] = { "\t",   "\r", "\r", ESC,  "g",       "p",       "h", "e", "d", "?", "/", "語",
                                        "\x7f", "j",  "k",  "G",  "\033[5~", "\033[6~", "s", "r", "t", "c", "x", "m",
                                        "z",    "Z",  " ",  LEFT, RIGHT,     "[",       "]", "{", "}", "n", "N", "+" };
    unsigned seed = 1;

    for (int round = 0; round < 6; round++) {
        struct rig *rig = rig_new(8, round % 2);

        rig_warn(rig);
        rig->ui->screen.theme.graphs = (enum graphs)(round % GRAPHS_COUNT);
        for (int step = 0; step < 1200; step++) {
            char mouse[32];

            if (step % 7 == 0)
                tick_wildly(rig, &seed);
            if (step % 11 == 0)
                rig_resize(rig, 1 + (int)next_random(&seed, step % 2 ? 30 : 200),
                           1 + (int)next_random(&seed, step % 3 ? 60 : 8));
            TEXT_FORMAT(mouse, "_[<%d;%u;%uM", step % 3 ? 0 : 65, next_random(&seed, 100), next_random(&seed, 40));
            mouse[0] = '\033';
            rig_press(rig, step % 5 ? keys[next_random(&seed, COUNT_OF(keys))] : mouse);
            screen_flush(&rig->ui->screen);
            if (rig->ui->screen.w >= 20 && !rig->ui->paused && step > 0)
                assert_contains(rig->text, "DEMO");
        }
        rig_free(rig);
    }
}

TEST(stepping_back_shows_the_processes_of_that_time)
{
    struct rig *rig = rig_new(1, false);

    for (int second = 1; second <= 3; second++) {
        rig_tick(rig, 99);
        rig_add_proc(rig, 4242, 0, "ml", second < 3 ? "python train.py" : "python eval.py", second * KIB);
        rig_screen(rig);
    }
    rig_tick(rig, 0);
    assert_contains(rig_screen(rig), "No process is seen");
    assert_in_order(rig_press(rig, LEFT), "3.0G", "eval.py");
    assert_in_order(rig_press(rig, LEFT), "2.0G", "train.py");
    assert_in_order(rig_press(rig, LEFT), "1.0G", "train.py");
    rig_free(rig);
}

TEST(the_verdicts_own_hint_gives_its_evidence_instead_of_repeating_it)
{
    struct rig *rig = rig_new(1, false);

    rig_warn(rig);
    assert_in_order(rig_screen(rig), "train.py is starved", "starved: GPU 0 is 20% busy");
    TEXT_COPY(rig->report.headline, "Something else");
    assert_in_order(rig_screen(rig), "Hints", "train.py is starved");
    rig_free(rig);
}

TEST(a_slowed_gpu_has_its_clock_among_the_first_charts)
{
    struct rig *rig = rig_new(8, false);

    assert_lacks(rig_resize(rig, 100, 34), "Clock 1980");
    rig->snapshot->gpus[0].value[GPU_THROTTLE] = THROTTLE_HW_THERMAL;
    assert_contains(rig_screen(rig), "Clock 1980");
    rig_free(rig);
}

TEST(the_fabrics_state_is_in_words)
{
    struct rig *rig = rig_new(1, false);

    rig->snapshot->gpus[0].value[GPU_FABRIC_STATE] = 3;
    rig_resize(rig, 120, 60);
    assert_in_order(rig_press(rig, "\r"), "NVSwitch fabric", " registered");
    rig->snapshot->gpus[0].value[GPU_FABRIC_STATUS] = 10;
    assert_contains(rig_screen(rig), "failed to register, with error 10");
    rig_free(rig);
}

TEST(function_keys_do_what_they_do_in_other_tops)
{
    struct rig *rig = rig_with_processes();

    assert_contains(rig_press(rig, "\033[17~"), "CPU▾");
    assert_contains(rig_press(rig, "\033[15~"), "by job");
    assert_contains(rig_press(rig, "\033OSQ"), "Filter /Q");
    rig_press(rig, "\r\033[21~");
    assert_true(rig->ui->wants_quit);
    rig_free(rig);
}

TEST(a_long_filter_shows_the_end_that_is_being_typed)
{
    struct rig *rig = rig_with_processes();

    rig_resize(rig, 20, 5);
    assert_contains(rig_press(rig, "/日本語の長い名前-end"), "名前-end");
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_reading_is_a_dash_and_a_gap_but_zero_is_a_figure),
        cmocka_unit_test(a_gpu_without_readings_says_why),
        cmocka_unit_test(a_pause_keeps_its_report_while_sampling_goes_on),
        cmocka_unit_test(stepping_back_shows_the_readings_and_hints_of_that_time),
        cmocka_unit_test(history_reaches_back_an_hour),
        cmocka_unit_test(a_playback_is_driven_by_the_time_keys),
        cmocka_unit_test(the_playback_bar_shows_the_position_and_takes_clicks),
        cmocka_unit_test(the_feeds_notice_is_on_every_view_for_as_long_as_it_holds),
        cmocka_unit_test(a_silent_feed_is_called_stale),
        cmocka_unit_test(the_interval_has_a_floor),
        cmocka_unit_test(a_process_is_one_row_and_unknown_sorts_last),
        cmocka_unit_test(the_selection_follows_its_process),
        cmocka_unit_test(wide_and_combining_characters_keep_columns_straight),
        cmocka_unit_test(a_hint_that_clears_while_open_says_so),
        cmocka_unit_test(a_troubled_gpu_among_many_is_in_sight),
        cmocka_unit_test(any_key_at_any_size_on_any_report_is_survived),
        cmocka_unit_test(stepping_back_shows_the_processes_of_that_time),
        cmocka_unit_test(the_verdicts_own_hint_gives_its_evidence_instead_of_repeating_it),
        cmocka_unit_test(a_slowed_gpu_has_its_clock_among_the_first_charts),
        cmocka_unit_test(the_fabrics_state_is_in_words),
        cmocka_unit_test(function_keys_do_what_they_do_in_other_tops),
        cmocka_unit_test(a_long_filter_shows_the_end_that_is_being_typed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
