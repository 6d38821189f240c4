#include "cli/player.h"

#include "model/alloc.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

static const double slice_s = 0.04; /* the longest that a key waits */
static const double shortest_frame_s = 0.05;
static const double longest_wait_s = 4; /* a gap in the recording is not sat through */

/* A place on the reel, with the rules' memory of what led up to it. */
struct head {
    struct spool_cursor *cursor;
    struct review *review;
    const struct report *report; /* NULL before its first snapshot */
    double position;
};

struct player {
    struct reel *reel;
    const struct settings *settings;
    struct head shown;
    struct head seeking; /* on its way to the goal, unseen; its cursor is NULL when there is none */

    double goal;    /* the position to show: the last snapshot at or before it */
    double goal_at; /* the time on os_monotonic for which it was set */
    double speed;
    bool playing;
};

static void head_clear(struct head *head)
{
    if (head->cursor) {
        spool_cursor_free(head->cursor);
        review_free(head->review);
    }
    *head = (struct head){ .position = -INFINITY };
}

static void head_start(struct head *head, const struct player *player)
{
    head_clear(head);
    head->cursor = spool_cursor_new(reel_spool(player->reel), player->goal - REVIEW_LEAD_S);
    head->review = review_new(player->settings);
}

/* Returns whether it got there. */
static bool head_advance(struct head *head, double goal, double deadline)
{
    for (double next = NAN; (next = spool_peek(head->cursor)) <= goal;) {
        if (os_monotonic() >= deadline)
            return false;

        struct snapshot *snapshot = spool_take(head->cursor);

        head->position = next;
        if (snapshot)
            head->report = review_add(head->review, snapshot);
        snapshot_release(snapshot);
    }
    return true;
}

static void go_to(struct player *player, double position)
{
    const struct reel_state state = reel_state(player->reel);
    const struct head *nearest = player->seeking.cursor ? &player->seeking : &player->shown;

    player->goal = fmin(state.last.position, fmax(state.first.position, position));
    player->goal_at = os_monotonic();
    if (player->goal < nearest->position || player->goal > nearest->position + REVIEW_LEAD_S)
        head_start(&player->seeking, player);
}

/* Moves the goal on by the time that has passed, and returns when it will reach the next snapshot. */
static double play_on(struct player *player, double now)
{
    const struct reel_state state = reel_state(player->reel);
    const double next = spool_peek(player->shown.cursor);

    if (isnan(next))
        player->playing &= !state.is_whole;
    if (!player->playing || isnan(next)) {
        player->goal_at = now;
        return INFINITY;
    }
    player->goal = fmin(state.last.position, fmax(player->goal, next - longest_wait_s * player->speed) +
                                                 (now - player->goal_at) * player->speed);
    player->goal_at = now;
    return now + (next - player->goal) / player->speed;
}

bool player_update(struct player *player, double *again)
{
    const double now = os_monotonic(), before = player->shown.position;

    *again = now;
    if (player->seeking.cursor) {
        if (!head_advance(&player->seeking, player->goal, now + slice_s))
            return false;
        head_clear(&player->shown);
        player->shown = player->seeking;
        player->seeking = (struct head){ .position = -INFINITY };
        player->goal_at = os_monotonic();
        return true;
    }
    /* When the rules cannot keep up with the speed, the goal waits for them. */
    if (spool_peek(player->shown.cursor) <= player->goal)
        player->goal_at = now;
    else
        play_on(player, now);
    if (head_advance(&player->shown, player->goal, now + slice_s))
        *again = fmax(play_on(player, now), now + shortest_frame_s);
    return player->shown.position != before;
}

const struct report *player_report(const struct player *player)
{
    return player->shown.report;
}

const struct timeline *player_timeline(const struct player *player)
{
    return review_timeline(player->shown.cursor ? player->shown.review : player->seeking.review);
}

struct playback_status player_status(const struct player *player)
{
    const struct reel_state state = reel_state(player->reel);
    const struct head *shown = &player->shown;
    double ts = shown->report ? shown->report->snapshot->ts : state.first.ts;

    if (shown->report && player->seeking.cursor)
        ts = fmin(state.last.ts, fmax(state.first.ts, ts + player->goal - shown->position));
    return (struct playback_status){ state.first.ts, ts, state.last.ts, player->speed, player->playing };
}

void player_set_playing(struct player *player, bool playing)
{
    const struct reel_state state = reel_state(player->reel);

    if (playing && state.is_whole && player->goal >= state.last.position)
        go_to(player, -INFINITY);
    player->playing = playing;
    player->goal_at = os_monotonic();
}

void player_set_speed(struct player *player, double speed)
{
    player->speed = speed;
    player->goal_at = os_monotonic();
}

/* What the user sees, or has asked to see. */
static double present(struct player *player)
{
    const bool is_on_its_way = player->seeking.cursor || spool_peek(player->shown.cursor) <= player->goal;

    return is_on_its_way ? player->goal : player->shown.position;
}

void player_seek(struct player *player, double seconds)
{
    const double next = player->seeking.cursor ? NAN : spool_peek(player->shown.cursor);
    const double wanted = present(player) + seconds;

    /* A step forward always reaches another snapshot. */
    go_to(player, seconds > 0 ? fmax(wanted, next) : wanted);
}

bool player_jump_to_hint(struct player *player, int direction)
{
    const double position = reel_hint(player->reel, present(player), direction);

    if (isnan(position))
        return false;
    go_to(player, position);
    player->playing = false;
    return true;
}

struct player *player_new(struct reel *reel, const struct settings *settings)
{
    struct player *player = alloc_zeroed(1, sizeof *player);

    *player = (struct player){ .reel = reel, .settings = settings, .speed = 1, .playing = true };
    head_clear(&player->shown);
    head_clear(&player->seeking);
    go_to(player, -INFINITY);
    return player;
}

void player_free(struct player *player)
{
    head_clear(&player->shown);
    head_clear(&player->seeking);
    free(player);
}
