#include "tui/travel.h"

#include "model/alloc.h"
#include "tui/figures.h"

#include <math.h>

enum { PLAYBACK_STEP_S = 10, LEAP_S = 60, LONGEST_HISTORY_S = COARSE_FRAMES * COARSE_FRAME_S };

static const struct report *present(const struct ui *ui)
{
    return ui->feed->report(ui->feed->context);
}

void travel_resume(struct ui *ui)
{
    moment_free(ui->paused);
    moment_free(ui->past);
    ui->paused = ui->past = NULL;
}

void travel_toggle_pause(struct ui *ui, int unused)
{
    const struct tui_feed *feed = ui->feed;

    (void)unused;
    if (feed->playback) {
        feed->playback->set_playing(feed->context, !feed->playback->status(feed->context).playing);
        feed->update(feed->context);
    } else if (ui->paused) {
        travel_resume(ui);
    } else if (present(ui)) {
        ui->paused = moment_freeze(present(ui));
    }
}

struct playback_status travel_status(const struct ui *ui)
{
    if (ui->feed->playback)
        return ui->feed->playback->status(ui->feed->context);

    const size_t coarse = timeline_frames(ui->timeline, TIER_COARSE);
    const double position = ui->report ? ui->report->snapshot->ts : NAN;
    struct playback_status status = { position, position, position, .speed = 1, .playing = !ui->paused };

    if (coarse > 0) {
        const size_t fine = timeline_frames(ui->timeline, TIER_FINE);

        status.start = fmin(timeline_time(ui->timeline, TIER_COARSE, coarse - 1).ts,
                            timeline_time(ui->timeline, TIER_FINE, fine - 1).ts);
        status.end = timeline_time(ui->timeline, TIER_FINE, 0).ts;
    }
    return status;
}

/* The nearest frame at or beyond clock in that direction; else the last one that there is. */
static const struct frame *frame_toward(const struct window *history, double clock, int direction)
{
    size_t at = 0;

    while (at + 1 < history->count &&
           (direction < 0 ? history->frames[at].clock > clock : history->frames[at + 1].clock >= clock))
        at++;
    return &history->frames[at];
}

static void move_in_history(struct ui *ui, double seconds)
{
    const struct report *now = present(ui);

    if (!now || (seconds > 0 && !ui->paused))
        return;

    const double from = ui->report->snapshot->clock;

    if (seconds > 0 && from >= now->snapshot->clock) {
        travel_resume(ui);
        return;
    }
    /* The next drawing opens the window afresh, so it is free for this. */
    window_open(&ui->window, ui->timeline, now->snapshot->clock, LONGEST_HISTORY_S);
    if (ui->window.count == 0)
        return;

    const struct frame *frame = frame_toward(&ui->window, from + seconds, seconds < 0 ? -1 : 1);

    if (frame->clock >= now->snapshot->clock)
        travel_resume(ui);
    if (!ui->paused)
        ui->paused = moment_freeze(now);
    moment_free(ui->past);
    ui->past = frame->clock == ui->paused->snapshot->clock
                   ? NULL
                   : moment_rebuild(now, ui->timeline, &ui->proc_history, frame);
}

void travel_by(struct ui *ui, double seconds)
{
    const struct tui_feed *feed = ui->feed;

    if (feed->playback) {
        feed->playback->seek(feed->context, seconds);
        feed->update(feed->context);
    } else if (seconds == INFINITY) {
        travel_resume(ui);
    } else {
        move_in_history(ui, seconds);
    }
}

void travel_step(struct ui *ui, int direction)
{
    /* Any move at all reaches the next frame. */
    static const double nudge_s = 1e-4;

    travel_by(ui, direction * (ui->feed->playback ? PLAYBACK_STEP_S : nudge_s));
}

void travel_leap(struct ui *ui, int direction)
{
    travel_by(ui, direction * LEAP_S);
}

void travel_to_edge(struct ui *ui, int direction)
{
    travel_by(ui, direction < 0 ? -INFINITY : INFINITY);
}

/* Lands on the first frame of the nearest hint in that direction. */
static bool jump_in_history(struct ui *ui, int direction)
{
    const struct report *now = present(ui);
    const struct frame *nearest = NULL;

    if (!now)
        return false;

    const double from = ui->report->snapshot->clock;

    window_open(&ui->window, ui->timeline, now->snapshot->clock, LONGEST_HISTORY_S);
    for (size_t i = 0; i < now->episode_count; i++) {
        const struct episode *episode = &now->episodes[i];
        const struct frame *first = NULL;

        for (size_t at = 0; at < ui->window.count && ui->window.frames[at].ts >= episode->since; at++)
            first = &ui->window.frames[at];
        if (first && !(episode->until <= first->ts) && (first->clock - from) * direction > 0 &&
            (!nearest || (nearest->clock - first->clock) * direction > 0))
            nearest = first;
    }
    if (nearest)
        move_in_history(ui, nearest->clock - from);
    return nearest != NULL;
}

void travel_to_hint(struct ui *ui, int direction)
{
    const struct tui_feed *feed = ui->feed;

    if (!(feed->playback ? feed->playback->jump_to_hint(feed->context, direction) : jump_in_history(ui, direction)))
        ui_say(ui, false, "No %s hint", direction < 0 ? "earlier" : "later");
    if (feed->playback)
        feed->update(feed->context);
}

/* The next rung in that direction; value itself when there is none. */
static double climb(const double *ladder, size_t count, double value, int direction)
{
    for (size_t i = 0; i < count; i++) {
        const double rung = ladder[direction > 0 ? i : count - 1 - i];

        if ((rung - value) * direction > 0)
            return rung;
    }
    return value;
}

void travel_change_pace(struct ui *ui, int direction)
{
    static const double intervals[] = { 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60 };
    static const double speeds[] = { 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, 1800 };
    const struct tui_feed *feed = ui->feed;

    if (feed->playback) {
        feed->playback->set_speed(feed->context, climb(speeds, COUNT_OF(speeds), travel_status(ui).speed, direction));
        feed->update(feed->context);
    } else if (feed->set_interval) {
        ui->interval = climb(intervals, COUNT_OF(intervals), ui->interval, direction);
        feed->set_interval(feed->context, ui->interval);
        ui_say(ui, false, "Sampling every %s", figure_interval(ui->interval).text);
    } else {
        ui_say(ui, false, "The interval is set where these readings are taken");
    }
}
