/* The loop: it sleeps until there is a key or a report, and then writes once. */
#include "tui/tui.h"

#include "os/clock.h"
#include "os/state_file.h"
#include "os/terminal.h"
#include "tui/habits.h"

#include <math.h>

/* The other screen; no cursor; no wrapping, so that the last cell can be written; pastes marked as such. */
#define ENTER "\033[?1049h\033[?25l\033[?7l\033[?2004h"
#define LEAVE "\033[0m\033[?2004l\033[?7h\033[?25h\033[?1049l"
#define MOUSE_ON "\033[?1000h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1000l"
#define ASK_BACKGROUND "\033]11;?\033\\"

/* How long without a report before the screen is called stale. */
enum { STALE_INTERVALS = 3, STALE_MARGIN_S = 1 };

struct loop {
    struct ui *ui;
    struct input input;
    double last_input, last_report;
    double report_interval; /* the longest that has been in force since last_report */
};

static void resize(struct ui *ui)
{
    int columns = 0, rows = 0;

    os_terminal_size(&columns, &rows);
    screen_resize(&ui->screen, columns, rows);
}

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
    struct input *input = &loop->input;
    struct ui *ui = loop->ui;
    struct event event;

    if (arrived) {
        input->length += os_terminal_read(input->bytes + input->length, sizeof input->bytes - input->length);
        loop->last_input = os_monotonic();
    }

    const bool timed_out = !arrived && os_monotonic() >= loop->last_input + input_patience(input);

    while (!ui->wants_quit && input_next(input, timed_out, &event)) {
        ui_handle(ui, &event);
        ui_draw(ui);
    }
}

static void show(struct ui *ui)
{
    screen_flush(&ui->screen);
    os_terminal_write(ui->screen.output, ui->screen.output_length);
}

static void run(struct ui *ui)
{
    struct loop loop = { .ui = ui, .last_report = os_monotonic() };

    /* The answer comes as input, whenever it does. */
    if (ui->screen.theme.asks_background)
        os_terminal_write(ASK_BACKGROUND, sizeof ASK_BACKGROUND - 1);
    for (unsigned seen = TERMINAL_REPAINT | TERMINAL_BELL; !(seen & TERMINAL_ENDED);) {
        if (seen & TERMINAL_REPAINT)
            resize(ui);
        /* Keys come first: they act on the report that is on the screen. */
        take_input(&loop, seen & TERMINAL_INPUT);
        if (ui->wants_quit)
            return;
        if (seen & TERMINAL_BELL)
            take_report(&loop);

        const double next_change = watch_silence(&loop);

        if (seen != TERMINAL_INPUT)
            ui_draw(ui);
        show(ui);
        if (ui->wants_suspend)
            os_terminal_suspend();
        ui->wants_suspend = false;
        seen = os_terminal_wait(ui->feed->bell, fmin(next_change, loop.last_input + input_patience(&loop.input)));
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

    if (!os_terminal_open(settings->no_mouse ? ENTER : ENTER MOUSE_ON, settings->no_mouse ? LEAVE : MOUSE_OFF LEAVE))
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
