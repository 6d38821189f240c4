#include "tui/chrome.h"

#include "tui/figures.h"
#include "tui/overlays.h"
#include "tui/panel.h"
#include "tui/travel.h"

#include <math.h>

/* Below these heights the rows go to the view instead. */
enum { SHORTEST_WITH_FOOTER = 8, SHORTEST_WITH_BAR = 7, MAX_NOTICE_ROWS = 3 };
enum { NARROWEST_WITH_LINK = 50 };

static void draw_badge(struct screen *screen, struct rect *line, enum ink ink, const char *text)
{
    draw_right(screen, line, ink | BADGE | BOLD, text);
    cut_right(line, 1);
}

/* Leaves out text that would be cut. */
static void draw_if_it_fits(struct screen *screen, struct rect *line, unsigned style, const char *text)
{
    if (text[0] && draw_measure(screen, text) <= line->w) {
        draw_left(screen, line, style, text);
        cut_left(line, 2);
    }
}

static void draw_hardware(struct screen *screen, struct rect *line, const struct snapshot *snapshot)
{
    char text[128];
    bool alike = true;

    if (snapshot->gpu_count == 0)
        return;
    for (size_t i = 1; i < snapshot->gpu_count; i++)
        alike &= text_equal(snapshot->gpus[i].name, snapshot->gpus[0].name);
    if (alike && snapshot->gpu_count == 1)
        TEXT_COPY(text, gpu_short_name(&snapshot->gpus[0]));
    else if (alike && snapshot->gpus[0].name[0])
        TEXT_FORMAT(text, "%zu× %s", snapshot->gpu_count, gpu_short_name(&snapshot->gpus[0]));
    else
        TEXT_FORMAT(text, "%zu GPUs", snapshot->gpu_count);
    draw_left(screen, line, INK_TEXT, line->w > 8 ? text : "");
    cut_left(line, 2);
    if (alike && snapshot->gpus[0].driver_version[0]) {
        TEXT_FORMAT(text, "driver %s", snapshot->gpus[0].driver_version);
        draw_if_it_fits(screen, line, INK_DIM, text);
    }
}

static void draw_badges(struct ui *ui, struct rect *line, const struct snapshot *snapshot)
{
    static const char *const origins[ORIGIN_COUNT] = {
        [ORIGIN_SYSROOT] = " SYSROOT ",
        [ORIGIN_DEMO] = " DEMO ",
        [ORIGIN_FILE] = " REPLAY ",
        [ORIGIN_REMOTE] = " REMOTE ",
    };
    const char *origin = snapshot ? origins[snapshot->origin] : NULL;
    char age[32];

    if (ui->feed->link && snapshot && ui->silent_s == 0 && line->w >= NARROWEST_WITH_LINK) {
        TEXT_FORMAT(age, "connected, %s old", words_for_span(floor(ui->age_s)).text);
        draw_right(&ui->screen, line, INK_OK, age);
        cut_right(line, 1);
    }
    if (origin)
        draw_badge(&ui->screen, line, INK_MEMORY, origin);
    if (!travel_status(ui).playing)
        draw_badge(&ui->screen, line, INK_WARNING, ui->past ? " HISTORY " : " PAUSED ");
    if (ui->silent_s > 0 && !ui->paused) {
        TEXT_FORMAT(age, " STALE %s ", words_for_span(ui->silent_s).text);
        draw_badge(&ui->screen, line, INK_CRITICAL, age);
    }
}

static void draw_header(struct ui *ui, struct rect line)
{
    enum { NARROWEST_WITH_CLOCK = 48, NAME_WIDTH = 8, HARDWARE_WIDTH = 12 };
    struct screen *screen = &ui->screen;
    const struct snapshot *snapshot = ui->report ? ui->report->snapshot : NULL;

    if (snapshot && line.w >= NARROWEST_WITH_CLOCK) {
        cut_right(&line, 1);
        if (!ui->feed->playback) {
            draw_right(screen, &line, INK_DIM, figure_interval(ui->interval).text);
            cut_right(&line, 2);
        }
        draw_right(screen, &line, INK_TEXT, figure_time(snapshot->ts).text);
        cut_right(&line, 2);
    }
    draw_badges(ui, &line, snapshot);
    if (line.w >= NAME_WIDTH)
        draw_left(screen, &line, INK_ACCENT | BOLD, " gpuwhy ");
    cut_left(&line, 1);
    if (!snapshot)
        return;
    draw_if_it_fits(screen, &line, BOLD, snapshot->host);
    if (draw_measure(screen, snapshot->scenario) + HARDWARE_WIDTH <= line.w)
        draw_right(screen, &line, INK_MEMORY, snapshot->scenario);
    cut_right(&line, 1);
    draw_hardware(screen, &line, snapshot);
}

static void draw_tip(struct ui *ui, struct rect *line, const struct key_tip *tip)
{
    const int width = draw_measure(&ui->screen, tip->label) + 1 + draw_measure(&ui->screen, tip->does);

    if (width > line->w)
        return;

    struct rect place = cut_left(line, width);

    cut_left(line, 2);
    ui_add_spot(ui, place, ui_press, tip->key);
    draw_left(&ui->screen, &place, INK_ACCENT | BOLD, tip->label);
    draw_flush_right(&ui->screen, place, INK_DIM, tip->does);
}

static void draw_footer(struct ui *ui, struct rect line)
{
    enum { LAST_TIPS_WIDTH = 15 };
    static const struct key_tip help = { "?", "help", '?' }, quit = { "q", "quit", 'q' };
    struct rect last = cut_right(&line, LAST_TIPS_WIDTH);

    cut_left(&line, 1);
    cut_right(&line, 2);
    for (const struct key_tip *tip = ui->depth > 0 ? ui->views[ui->depth].view->tips : overview_tips(ui); tip->label;
         tip++)
        draw_tip(ui, &line, tip);
    draw_tip(ui, &last, &help);
    draw_tip(ui, &last, &quit);
}

/* spot is the bar's position among the spots. */
static void click_bar(struct ui *ui, int spot)
{
    const struct rect bar = ui->spots[spot].place;
    const struct playback_status status = travel_status(ui);
    const double share = (double)(ui->click_x - bar.x) / larger(1, bar.w - 1);
    const double seconds = status.start + share * (status.end - status.start) - status.position;

    if (isfinite(seconds))
        travel_by(ui, seconds);
}

static int place_on_bar(struct rect bar, struct playback_status status, double ts)
{
    const double share = (ts - status.start) / (status.end - status.start);

    return bar.x + (int)round(fmin(1, fmax(0, share)) * (bar.w - 1));
}

static void draw_bar(struct ui *ui, struct rect bar, struct playback_status status)
{
    struct screen *screen = &ui->screen;
    const struct report *newest = ui->feed->report(ui->feed->context);
    const int at = place_on_bar(bar, status, status.position);

    if (bar.w < 3)
        return;
    ui_add_spot(ui, bar, click_bar, (int)ui->spot_count);
    screen_fill(screen, bar, U'─', INK_LINE);
    screen_fill(screen, (struct rect){ bar.x, bar.y, at - bar.x, 1 }, U'━', INK_ACCENT);
    for (size_t i = 0; newest && i < newest->episode_count; i++) {
        const struct episode *episode = &newest->episodes[i];
        const struct look look = severity_looks[episode->severity];

        if (episode->severity != SEVERITY_INFO && episode->since >= status.start)
            draw_in(screen, (struct rect){ place_on_bar(bar, status, episode->since), bar.y, 1, 1 }, look.ink,
                    look.sign);
    }
    screen_put(screen, at, bar.y, U'●', BOLD);
}

static void draw_position(struct ui *ui, struct rect line)
{
    enum { NARROWEST_WITH_ENDS = 40 };
    struct screen *screen = &ui->screen;
    const struct playback_status status = travel_status(ui);
    char text[96];

    cut_left(&line, 1);
    cut_right(&line, 1);
    draw_sign(screen, &line, status.playing ? (struct look){ "▶", INK_OK } : (struct look){ "‖", INK_WARNING });
    if (ui->feed->playback)
        TEXT_FORMAT(text, "%s  %s× ", figure_date(status.position, NAN).text, figure_in(status.speed, "").text);
    else
        TEXT_FORMAT(text, "%s ago ", words_for_span(status.end - status.position + ui->silent_s).text);
    draw_left(screen, &line, BOLD, text);
    if (!ui->feed->playback)
        draw_left(screen, &line, INK_DIM,
                  ui->silent_s > 0 ? "· no new readings · Space resumes " : "· still sampling · Space resumes ");
    if (line.w >= NARROWEST_WITH_ENDS) {
        cut_left(&line, 1);
        draw_left(screen, &line, INK_DIM, figure_date(status.start, status.position).text);
        draw_right(screen, &line, INK_DIM, figure_date(status.end, status.position).text);
        cut_right(&line, 1);
    }
    cut_left(&line, 1);
    draw_bar(ui, line, status);
}

static void draw_notice(struct screen *screen, struct rect *room, struct look look, const char *text)
{
    if (!text || !text[0])
        return;

    const int rows = smaller(draw_rows_for(screen, room->w - 4, text), clamped(room->h / 4, 1, MAX_NOTICE_ROWS));
    struct rect place = cut_bottom(room, rows);

    cut_left(&place, 1);
    cut_right(&place, 1);
    draw_sign(screen, &place, look);
    draw_wrapped(screen, place, look.ink, text);
}

static void draw_notices(struct ui *ui, struct rect *room)
{
    const struct tui_feed *feed = ui->feed;
    char silence[96] = "";

    if (ui->silent_s > 0 && !ui->paused && ui->report && room->h >= SHORTEST_WITH_FOOTER)
        TEXT_FORMAT(silence, "This screen is %s old: no new reading has come", words_for_span(ui->silent_s).text);
    draw_notice(&ui->screen, room, severity_looks[SEVERITY_CRITICAL], silence);
    draw_notice(&ui->screen, room, severity_looks[SEVERITY_WARNING], feed->notice ? feed->notice(feed->context) : NULL);
    if (ui->message_warns)
        draw_notice(&ui->screen, room, severity_looks[SEVERITY_WARNING], ui->message);
}

struct rect chrome_draw(struct ui *ui, struct rect whole)
{
    const bool remarks = ui->message[0] && !ui->message_warns;
    const int height = whole.h;

    draw_header(ui, cut_top(&whole, 1));
    if (ui->overlay == OVERLAY_FILTER)
        filter_draw(&ui->screen, cut_bottom(&whole, 1), ui->filter);
    else if (remarks)
        draw_notice(&ui->screen, &whole, severity_looks[SEVERITY_INFO], ui->message);
    else if (height >= SHORTEST_WITH_FOOTER)
        draw_footer(ui, cut_bottom(&whole, 1));
    if ((ui->feed->playback || ui->paused) && height >= SHORTEST_WITH_BAR)
        draw_position(ui, cut_bottom(&whole, 1));
    draw_notices(ui, &whole);
    return whole;
}
