/* The terminal UI. It shows whatever feeds it: this machine, the demo, a recording or an agent. */
#pragma once

#include "model/report.h"
#include "model/timeline.h"
#include "os/thread.h"

struct playback_status {
    double start, position, end; /* wall time */
    double speed;                /* 1 is real time */
    bool playing;
};

/* What a feed can do when its future is already known. The UI calls update after each of these. */
struct tui_playback {
    struct playback_status (*status)(void *context);
    void (*set_playing)(void *context, bool playing);
    void (*set_speed)(void *context, double speed);
    /* From the present position. -INFINITY is the start, and INFINITY the end. */
    void (*seek)(void *context, double seconds);
    /* To the next hint (1) or the previous one (-1). False when there is none. */
    bool (*jump_to_hint)(void *context, int direction);
};

/* A feed that follows another process. Times are on os_monotonic. */
struct tui_link {
    bool is_up;
    double made_at;    /* of the report; NaN without one */
    double current_at; /* when the report was last known to be the newest */
};

/* No call may block. */
struct tui_feed {
    void *context;
    const struct os_bell *bell; /* rings when there is a new report or notice; the UI silences it */
    /* Moves on to the newest report, and returns whether there was one. That ends the previous report. */
    bool (*update)(void *context);
    const struct report *(*report)(void *context);     /* NULL until there is one */
    const struct timeline *(*timeline)(void *context); /* never NULL */

    /* The rest may be NULL. */
    void (*set_interval)(void *context, double seconds);
    const char *(*notice)(void *context); /* one clean line, such as "recording: disk full"; NULL or empty for none */
    const struct tui_playback *playback;
    struct tui_link (*link)(void *context);
};

/* Text may be NULL, which for a choice means "auto". */
struct tui_settings {
    double interval; /* between reports */
    const char *theme, *color, *graphs;
    bool read_only, no_mouse;
    const char *warning; /* shown at the start */
};

enum { TUI_NO_TERMINAL = -1 };

/* Runs until the user quits. Returns 0, the number of the signal that ended it, or TUI_NO_TERMINAL. */
int tui_run(const struct tui_feed *feed, const struct tui_settings *settings);
