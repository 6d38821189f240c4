/* The UI's state, which its views share. It does no I/O of its own: events go in, and a drawn screen comes out. */
#pragma once

#include "model/text.h"
#include "os/victim.h"
#include "tui/draw.h"
#include "tui/input.h"
#include "tui/moment.h"
#include "tui/proc_list.h"

struct ui;

struct key_tip {
    const char *label, *does;
    int key; /* what a click on it presses */
};

/* What fills the screen between the header and the footer. */
struct view {
    void (*draw)(struct ui *ui, struct rect body);
    bool (*press)(struct ui *ui, int key); /* returns whether the key was the view's; may be NULL */
    const struct key_tip *tips;            /* for the footer, ending with an empty one */
};

extern const struct view overview, gpu_view, hint_view, job_view, events_view, sources_view;

/* A place in a list, or in a page that scrolls. The list's drawing keeps count and shown up to date. */
struct cursor {
    int at, first;
    int count, shown;
    bool moved; /* by the user, since it was last drawn; otherwise it follows its item */
};

enum panel_id { PANEL_GPUS, PANEL_HINTS, PANEL_PROCS, PANEL_COUNT };
enum overlay { OVERLAY_NONE, OVERLAY_HELP, OVERLAY_FILTER, OVERLAY_SIGNAL };
enum mig_fold { MIG_AS_FITS, MIG_SHOWN, MIG_FOLDED };
enum { ZOOM_COUNT = 6, MAX_OPEN_VIEWS = 6, MAX_SPOTS = 384, FILTER_SIZE = 64 };

extern const int zoom_spans_s[ZOOM_COUNT];

/* What is kept from one run to the next. */
struct habits {
    struct proc_order order;
    int zoom;
    bool full_command;
};

/* Somewhere that a click does something. */
struct spot {
    struct rect place;
    void (*click)(struct ui *ui, int argument);
    int argument;
};

struct ui {
    const struct tui_feed *feed;
    struct screen screen;
    struct habits habits;
    double interval;
    bool read_only;
    bool wants_quit, wants_suspend;
    bool must_redraw; /* drawing found that what it drew was out of date */
    double silent_s;  /* since the last report, once that is too long; else 0 */
    double age_s;     /* of a linked feed's report */

    /* What is on show. The first three are renewed by every drawing. */
    const struct report *report; /* NULL until the first */
    const struct timeline *timeline;
    struct window window;
    struct moment *paused, *past; /* past is set only while paused is */
    struct proc_history proc_history;

    struct open_view {
        const struct view *view;
        struct cursor scroll;
    } views[MAX_OPEN_VIEWS];
    int depth;
    enum overlay overlay;
    struct cursor help_scroll;
    char message[480]; /* until the next key */
    bool message_warns;

    enum panel_id focus;
    struct cursor cursors[PANEL_COUNT];
    struct rect panel_places[PANEL_COUNT];
    enum mig_fold mig_fold;
    bool migs_shown;
    char filter[FILTER_SIZE];
    struct proc_list procs;

    /* What is selected, by identity: positions change with every report. */
    struct gpu gpu;
    struct hint hint;
    struct chosen_proc {
        bool is_set;
        int pid; /* -1 for a group's heading */
        uint64_t start;
        char group[JOB_ID_SIZE];
    } proc;
    bool gpu_is_chosen, proc_was_picked;
    char job_id[JOB_ID_SIZE];

    struct confirmation {
        struct os_victim victim;
        int pid, signal;
        char user[40], command[400];
    } confirmation;

    struct spot spots[MAX_SPOTS];
    int click_x;
    size_t spot_count;
};

/* The feed must outlive it. Its screen needs a size before it is drawn. */
struct ui *ui_new(const struct tui_feed *feed, const struct tui_settings *settings);
void ui_free(struct ui *ui);
void ui_draw(struct ui *ui);
/* It acts on what was last drawn, so draw after each. */
void ui_handle(struct ui *ui, const struct event *event);
void ui_press(struct ui *ui, int pressed);

/* Opens a view on top of the others, or goes back to it if it is open. */
void ui_open(struct ui *ui, const struct view *view);
/* The open view's. */
struct cursor *ui_scroll(struct ui *ui);
void ui_add_spot(struct ui *ui, struct rect place, void (*click)(struct ui *ui, int argument), int argument);
void ui_say(struct ui *ui, bool warns, const char *format, ...) PRINTF_LIKE(3, 4);

/* Returns whether key is one that moves. */
bool cursor_press(struct cursor *cursor, int key);
void cursor_move(struct cursor *cursor, int rows);
/* Scrolls as little as brings row into sight. */
void cursor_reveal(struct cursor *cursor, int row, int rows);
