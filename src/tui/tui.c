/* The loop: it sleeps until there is a key or a report, and then writes once. */
#include "tui/tui.h"

#include "os/clock.h"
#include "os/state_file.h"
#include "os/terminal.h"
#include "tui/console.h"
#include "tui/habits.h"

#include <math.h>

/* How long without a report before the screen is called stale. */
enum { STALE_INTERVALS = 3, STALE_MARGIN_S = 1 };

struct loop {
    struct ui *ui;
    struct keyboard keyboard;
    double last_report;
    double report_interval; /* the longest that has been in force since last_report */
};

static void take_report(struct loop *loop)
{
    if (loop->ui->feed->update(loop->ui->feed->context)) {
        loop->last_report = os_monotonic();
        loop->report_interval = loop->ui->interval;
    }
}

/* Brings the screen's age up to date, and returns when it next changes. */
static double watch_silence(struct loop *loop)
{
    const struct tui_feed *feed = loop->ui->feed;
    const struct tui_link link = feed->link ? feed->link(feed->context) : (struct tui_link){ 0 };

    if (feed->playback)
        return INFINITY;
    /* An agent may sample less often than we ask, so its report is stale only once it cannot vouch for it. */
    if (feed->link)
        loop->last_report = link.is_up || isnan(link.made_at) ? link.current_at : link.made_at;
    loop->ui->age_s = os_monotonic() - link.made_at;

    const double silent_s = os_monotonic() - loop->last_report;

    loop->report_interval = fmax(loop->report_interval, loop->ui->interval);

    const bool is_cut_off = feed->link && !link.is_up && !isnan(link.made_at);
    const double limit = is_cut_off ? 0 : STALE_INTERVALS * loop->report_interval + STALE_MARGIN_S;

    loop->ui->silent_s = silent_s >= limit ? silent_s : 0;
    return loop->last_report + (silent_s >= limit ? floor(silent_s) + 1 : limit);
}

static void take_input(struct loop *loop, bool arrived)
{
    struct ui *ui = loop->ui;
    struct event event;
    const bool timed_out = keyboard_listen(&loop->keyboard, arrived);

    while (!ui->wants_quit && input_next(&loop->keyboard.input, timed_out, &event)) {
        ui_handle(ui, &event);
        ui_draw(ui);
    }
}

static void run(struct ui *ui)
{
    struct loop loop = { .ui = ui, .last_report = os_monotonic() };

    console_ask_background(&ui->screen);
    for (unsigned seen = TERMINAL_REPAINT | TERMINAL_BELL; !(seen & TERMINAL_ENDED);) {
        if (seen & TERMINAL_REPAINT)
            console_fit(&ui->screen);
        /* Keys come first: they act on the report that is on the screen. */
        take_input(&loop, seen & TERMINAL_INPUT);
        if (ui->wants_quit)
            return;
        if (seen & TERMINAL_BELL)
            take_report(&loop);

        const double next_change = watch_silence(&loop);

        if (seen != TERMINAL_INPUT)
            ui_draw(ui);
        console_show(&ui->screen);
        if (ui->wants_suspend)
            os_terminal_suspend();
        ui->wants_suspend = false;
        seen = os_terminal_wait(ui->feed->bell, fmin(next_change, keyboard_deadline(&loop.keyboard)));
    }
}

/* Leaves in text what would be saved if nothing changed; nothing, if the file is damaged and wants rewriting. */
static void load_habits(struct ui *ui, const char *path, char text[HABITS_TEXT_SIZE])
{
    const long length = os_read(text, HABITS_TEXT_SIZE, "", "%s", path);
    const int damaged = length > 0 ? habits_parse(&ui->habits, text, (size_t)length) : 0;

    habits_format(&ui->habits, text);
    if (damaged) {
        ui_say(ui, true, "%s%s%s, line %d: not understood, and skipped", ui->message, ui->message[0] ? " · " : "", path,
               damaged);
        text[0] = '\0';
    }
}

int tui_run(const struct tui_feed *feed, const struct tui_settings *settings)
{
    char path[OS_PATH_SIZE], before[HABITS_TEXT_SIZE] = "", after[HABITS_TEXT_SIZE];
    const bool has_state = os_state_path(path, "view");

    if (!console_open(settings))
        return TUI_NO_TERMINAL;

    struct ui *ui = ui_new(feed, settings);

    if (has_state)
        load_habits(ui, path, before);
    run(ui);

    const int signal = os_terminal_close();

    habits_format(&ui->habits, after);
    /* A home that cannot be written costs only these few settings. */
    if (has_state && !text_equal(before, after))
        os_state_save(path, after);
    ui_free(ui);
    return signal;
}
