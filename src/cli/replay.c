/* The terminal UI over files: the player, as the UI's feed. */
#include "cli/commands.h"
#include "cli/player.h"
#include "cli/screen.h"
#include "os/alarm.h"

#include <math.h>

struct replay {
    struct reel *reel;
    struct player *player;
    struct os_alarm *alarm;
    char notice[400];
};

static struct player *player_of(void *context)
{
    return ((struct replay *)context)->player;
}

static bool update(void *context)
{
    struct replay *replay = context;
    double again = INFINITY;
    const bool changed = player_update(replay->player, &again);

    os_alarm_set(replay->alarm, again);
    return changed;
}

static const struct report *report(void *context)
{
    return player_report(player_of(context));
}

static const struct timeline *timeline(void *context)
{
    return player_timeline(player_of(context));
}

static const char *notice(void *context)
{
    struct replay *replay = context;
    const struct reel_state state = reel_state(replay->reel);

    TEXT_COPY(replay->notice, state.is_whole ? state.problem : "Reading ahead; the end is not known yet");
    if (!state.is_whole && !isnan(state.read))
        TEXT_APPEND(replay->notice, " (%.0f%%)", floor(100 * state.read));
    return replay->notice;
}

static struct playback_status status(void *context)
{
    return player_status(player_of(context));
}

static void set_playing(void *context, bool playing)
{
    player_set_playing(player_of(context), playing);
}

static void set_speed(void *context, double speed)
{
    player_set_speed(player_of(context), speed);
}

static void seek(void *context, double seconds)
{
    player_seek(player_of(context), seconds);
}

static bool jump_to_hint(void *context, int direction)
{
    return player_jump_to_hint(player_of(context), direction);
}

static int play(struct reel *reel, const struct os_bell *bell, const struct options *options)
{
    static const struct tui_playback playback = { status, set_playing, set_speed, seek, jump_to_hint };
    struct replay replay = { .reel = reel, .alarm = os_alarm_new(bell) };
    const struct tui_feed feed = {
        .context = &replay,
        .bell = bell,
        .update = update,
        .report = report,
        .timeline = timeline,
        .notice = notice,
        .playback = &playback,
    };

    if (!replay.alarm)
        return fail_with("cannot start a thread: this user or container is at its limit of processes");
    replay.player = player_new(reel, &options->settings);

    const int code = show_screen(&feed, options);

    player_free(replay.player);
    os_alarm_free(replay.alarm);
    return code;
}

int command_replay(const struct options *options)
{
    /* It may have to outlive this call, with a thread that is stuck. */
    static struct os_bell bell;

    if (!wants_screen(options))
        return command_explain(options);
    for (size_t i = 0; i < options->argument_count; i++)
        if (text_equal(options->arguments[i], "-"))
            return fail_with("replay takes its keys from standard input; give it a file");
    if (!os_bell_open(&bell))
        return fail_with("this user or container is at its limit of open files");

    struct period *period = period_open(options);
    struct reel *reel = period ? reel_start(period, &bell) : NULL;
    const int code = reel ? play(reel, &bell, options) : EXIT_USAGE;

    if (!reel || reel_stop(reel)) {
        if (period)
            period_close(period);
        os_bell_close(&bell);
    }
    return code;
}
