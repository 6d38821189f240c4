/* The terminal UI with a scripted feed, and its screen as text. */
#pragma once

#include "tui/ui.h"

enum { RIG_START = 1700000000, RIG_GPUS = 64 };

struct rig {
    struct ui *ui;
    struct tui_feed feed;
    struct timeline *timeline;

    /* The report on offer. A test may change any of it, and then draw. */
    struct report report;
    struct snapshot *snapshot;
    struct gpu_verdict verdicts[RIG_GPUS];
    struct hint hint;
    struct episode episode;
    struct marker_list markers;
    const char *notice;

    size_t gpus;
    int second;
    double interval;
    struct playback_status playback;
    char text[1 << 18];
};

/* A live feed, or a playback of an hour, with its first report. */
struct rig *rig_new(size_t gpus, bool played_back);
void rig_free(struct rig *rig);

/* Replaces the report with the next second's, in which every GPU is that busy. The old one's memory ends. */
void rig_tick(struct rig *rig, double busy_pct);
/* Raises a warning about GPU 0, from now on. */
void rig_warn(struct rig *rig);
struct proc *rig_add_proc(struct rig *rig, int pid, int gpu, const char *user, const char *cmd, double vram_mb);

/* Each draws, and returns the screen's text. keys are bytes, as a terminal sends them. */
const char *rig_screen(struct rig *rig);
const char *rig_press(struct rig *rig, const char *keys);
const char *rig_resize(struct rig *rig, int columns, int rows);
/* The first row that holds text, or "". It holds until the next call. */
const char *rig_row(struct rig *rig, const char *text);
