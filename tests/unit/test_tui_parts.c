#include "unit.h"

#include "model/alloc.h"
#include "tui/figures.h"
#include "tui/habits.h"
#include "tui_rig.h"

#include <string.h>

static void feed(struct input *input, const char *bytes)
{
    memcpy(input->bytes + input->length, bytes, strlen(bytes));
    input->length += strlen(bytes);
}

static struct event next_event(struct input *input, bool timed_out)
{
    struct event event;

    return input_next(input, timed_out, &event) ? event : (struct event){ 0 };
}

TEST(keys_are_read_in_every_terminals_spelling_and_in_pieces)
{
    static const struct {
        const char *bytes;
        int key;
    } cases[] = {
        { "\033[A", KEY_UP },
        { "\033OA", KEY_UP },
        { "\033[1;5B", KEY_DOWN },
        { "\033[1~", KEY_HOME },
        { "\033OF", KEY_END },
        { "\033[6~", KEY_PAGE_DOWN },
        { "\033[[A", KEY_F1 },
        { "\n", KEY_ENTER },
        { "語", 0x8a9e },
        { "\033[<0;3;4M", KEY_CLICK },
        { "\033[M`!!", KEY_WHEEL_UP },
        { "\033]11;rgb:ffff/ffff/eeee\033\\", KEY_LIGHT_BACKGROUND },
        { "\033]11;rgb:1e/1e/2e\a", KEY_DARK_BACKGROUND },
        { "\033[12\003", CONTROL('c') },
        { "\xe8q", 'q' },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct input input = { 0 };

        for (const char *byte = cases[i].bytes; *byte; byte++) {
            assert_int_equal(next_event(&input, false).key, KEY_NONE);
            feed(&input, (char[]){ *byte, 0 });
        }
        assert_int_equal(next_event(&input, false).key, cases[i].key);
        assert_int_equal(input.length, 0);
    }
}

TEST(a_lone_escape_is_a_key_but_a_broken_sequence_is_not)
{
    struct input input = { 0 };

    feed(&input, "\033");
    assert_int_equal(next_event(&input, true).key, KEY_ESCAPE);
    feed(&input, "\033[<0;1");
    assert_int_equal(next_event(&input, true).key, KEY_NONE);
    assert_true(isinf(input_patience(&input)));
}

TEST(pasted_text_is_never_a_command)
{
    struct rig *rig = rig_new(1, false);

    rig_press(rig, "\033[200~pxyq\033[201~");
    assert_false(rig->ui->wants_quit);
    rig_press(rig, "/\033[200~quota\r\033[201~");
    assert_string_equal(rig->ui->filter, "quota");
    rig_free(rig);
}

TEST(only_what_changed_is_sent)
{
    struct screen screen = { .theme.utf8 = true };

    screen_resize(&screen, 20, 3);
    draw_in(&screen, screen_clear(&screen), INK_TEXT, "busy 98% 日本");
    screen_flush(&screen);
    screen_flush(&screen);
    assert_int_equal(screen.output_length, 0);
    draw_in(&screen, screen_clear(&screen), INK_TEXT, "busy 99% 日");
    screen_flush(&screen);
    assert_int_equal(screen.output_length, strlen("\033[1;7H9\033[4C\033[K"));
    assert_memory_equal(screen.output, "\033[1;7H9\033[4C\033[K", screen.output_length);
    screen_free(&screen);
}

static size_t bytes_to_show(struct rig *rig)
{
    ui_draw(rig->ui);
    screen_flush(&rig->ui->screen);
    return rig->ui->screen.output_length;
}

static const int sizes[][2] = { { 80, 24 }, { 120, 40 }, { 250, 70 } };

TEST(an_unchanged_node_costs_few_bytes_in_every_second)
{
    static const size_t gpus[] = { 1, 8, 64 };

    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(gpus); i++) {
        struct rig *rig = rig_new(gpus[i / COUNT_OF(sizes)], false);

        rig_resize(rig, sizes[i % COUNT_OF(sizes)][0], sizes[i % COUNT_OF(sizes)][1]);
        bytes_to_show(rig);
        for (int second = 1; second < 130; second++) {
            rig_tick(rig, 99);
            assert_in_range(bytes_to_show(rig), 1, 149);
        }
        rig_free(rig);
    }
}

TEST(a_late_column_or_verdict_does_not_repaint_the_screen)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct rig *rig = rig_new(8, false);

        for (int pid = 100; pid < 132; pid++)
            rig_add_proc(rig, pid, pid % 8, "ml", "python train.py", pid);
        rig_resize(rig, sizes[i][0], sizes[i][1]);
        bytes_to_show(rig);
        for (size_t gpu = 1; gpu < 8; gpu++)
            rig->snapshot->gpus[gpu].value[GPU_SM_ACTIVE] = 90;
        assert_in_range(bytes_to_show(rig), 1, 250);
        rig_warn(rig);
        memset(rig->report.advice, 'a', 130);
        assert_in_range(bytes_to_show(rig), 1, 900);
        rig_free(rig);
    }
}

TEST(scrolling_a_page_sends_little_more_than_its_new_row)
{
    struct rig *rig = rig_new(1, false);

    rig_press(rig, "\r");

    const size_t whole = bytes_to_show(rig);

    rig_press(rig, "j");
    assert_in_range(bytes_to_show(rig), 1, whole / 10);
    rig_free(rig);
}

/* A second in which 64 processes, from first_pid on, each hold that second's number of MiB. */
static void add_second(struct proc_history *history, int second, int first_pid)
{
    struct snapshot *snapshot = snapshot_new();

    snapshot->clock = second;
    for (int i = 0; i < 64; i++)
        snapshot_add_proc(snapshot, first_pid + i, 0)->value[PROC_VRAM] = second;
    proc_history_add(history, snapshot);
    snapshot_release(snapshot);
}

static double vram_at(const struct proc_history *history, int second)
{
    struct snapshot *past = snapshot_new();

    past->clock = second;

    const double vram = proc_history_recall(history, past) ? past->procs[0].value[PROC_VRAM] : NAN;

    snapshot_release(past);
    return vram;
}

TEST(processes_are_kept_for_an_hour_and_within_a_budget)
{
    struct proc_history history = { 0 };

    for (int second = 0; second < 5000; second++)
        add_second(&history, second, 100);
    assert_near(vram_at(&history, 4401), 4401, 0);
    assert_near(vram_at(&history, 1409), 1409, 0);
    assert_unknown(vram_at(&history, 1408));
    for (int second = 5000; second < 6000; second++) {
        add_second(&history, second, second);
        assert_in_range(history.bytes, 1, PROC_HISTORY_BYTES);
    }
    assert_near(vram_at(&history, 5990), 5990, 0);
    proc_history_free(&history);
    assert_int_equal(history.bytes, 0);
}

TEST(time_that_was_not_sampled_is_a_gap)
{
    struct rig *rig = rig_new(1, false);
    struct window *window = &rig->ui->window;
    double values[60];

    for (int i = 0; i < 40; i++) {
        rig->second += i == 20 ? 20 : 0;
        rig_tick(rig, i < 20 ? 10 : 90);
    }
    window_open(window, rig->timeline, rig->snapshot->clock, 60);
    window_sample(window, timeline_gpu(rig->timeline, rig->snapshot->gpus), GPU_UTIL, BLEND_MEAN, values, 60);
    assert_near(values[10], 10, 0);
    assert_unknown(values[30]);
    assert_near(values[59], 90, 0);
    rig_free(rig);
}

TEST(figures_round_and_keep_their_width)
{
    assert_string_equal(figure(99.5, "%").text, "100%");
    assert_string_equal(figure(-0.2, "").text, "0");
    assert_string_equal(figure(NAN, "%").text, "-");
    assert_string_equal(figure_fixed(-0.05, 2, "").text, "-0.05");
    assert_string_equal(figure_size(1010 * MIB).text, "1.0G");
    assert_string_equal(figure_size(122 * GIB).text, "122G");
    assert_string_equal(figure_in(2.5, "CPUs").text, "2.5 CPUs");
}

TEST(habits_come_back_and_a_damaged_line_costs_only_itself)
{
    static const char damaged[] = "sort cpu\n\nzoom \xff\0\ngroup user";
    const struct habits saved = { { FIELD_RSS, true, GROUP_JOB }, .zoom = 5, .full_command = true };
    struct habits read = { 0 };
    char text[HABITS_TEXT_SIZE], again[HABITS_TEXT_SIZE];

    habits_format(&saved, text);
    assert_int_equal(habits_parse(&read, text, strlen(text)), 0);
    habits_format(&read, again);
    assert_string_equal(again, text);
    assert_int_equal(habits_parse(&read, damaged, sizeof damaged - 1), 3);
    assert_int_equal(read.order.sort, FIELD_CPU);
    assert_int_equal(read.order.grouping, GROUP_USER);
    assert_int_equal(read.zoom, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_read_in_every_terminals_spelling_and_in_pieces),
        cmocka_unit_test(a_lone_escape_is_a_key_but_a_broken_sequence_is_not),
        cmocka_unit_test(pasted_text_is_never_a_command),
        cmocka_unit_test(only_what_changed_is_sent),
        cmocka_unit_test(an_unchanged_node_costs_few_bytes_in_every_second),
        cmocka_unit_test(a_late_column_or_verdict_does_not_repaint_the_screen),
        cmocka_unit_test(scrolling_a_page_sends_little_more_than_its_new_row),
        cmocka_unit_test(processes_are_kept_for_an_hour_and_within_a_budget),
        cmocka_unit_test(time_that_was_not_sampled_is_a_gap),
        cmocka_unit_test(figures_round_and_keep_their_width),
        cmocka_unit_test(habits_come_back_and_a_damaged_line_costs_only_itself),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
