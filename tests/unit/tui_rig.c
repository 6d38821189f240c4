#include "tui_rig.h"

#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool update(void *rig)
{
    (void)rig;
    return true;
}

static const struct report *report(void *rig)
{
    return &((struct rig *)rig)->report;
}

static const struct timeline *timeline(void *rig)
{
    return ((struct rig *)rig)->timeline;
}

static void set_interval(void *rig, double seconds)
{
    ((struct rig *)rig)->interval = seconds;
}

static const char *notice(void *rig)
{
    return ((struct rig *)rig)->notice;
}

static struct playback_status status(void *rig)
{
    return ((struct rig *)rig)->playback;
}

static void set_playing(void *rig, bool playing)
{
    ((struct rig *)rig)->playback.playing = playing;
}

static void set_speed(void *rig, double speed)
{
    ((struct rig *)rig)->playback.speed = speed;
}

static void seek(void *rig, double seconds)
{
    struct playback_status *playback = &((struct rig *)rig)->playback;

    playback->position = fmin(playback->end, fmax(playback->start, playback->position + seconds));
}

/* The recording has one hint, ten minutes in. */
static bool jump_to_hint(void *rig, int direction)
{
    const double distance = RIG_START + 600 - status(rig).position;

    if (distance * direction <= 0)
        return false;
    seek(rig, distance);
    return true;
}

struct rig *rig_new(size_t gpus, bool played_back)
{
    static const struct tui_playback playback = { status, set_playing, set_speed, seek, jump_to_hint };
    struct rig *rig = alloc_zeroed(1, sizeof *rig);

    rig->gpus = gpus;
    rig->timeline = timeline_new();
    rig->playback = (struct playback_status){ RIG_START, RIG_START, RIG_START + 3600, .speed = 1, .playing = true };
    rig->feed = (struct tui_feed){ .context = rig,
                                   .update = update,
                                   .report = report,
                                   .timeline = timeline,
                                   .set_interval = set_interval,
                                   .notice = notice,
                                   .playback = played_back ? &playback : NULL };
    rig->report = (struct report){ .headline = "All is well",
                                   .verdicts = rig->verdicts,
                                   .hints = &rig->hint,
                                   .episodes = &rig->episode,
                                   .markers = &rig->markers };
    for (size_t i = 0; i < gpus; i++)
        TEXT_COPY(rig->verdicts[i].why, "flat out");
    rig_tick(rig, 99);
    rig->ui = ui_new(&rig->feed, &(struct tui_settings){ .interval = 1, .graphs = "braille", .color = "truecolor" });
    rig_resize(rig, 80, 24);
    return rig;
}

void rig_free(struct rig *rig)
{
    ui_free(rig->ui);
    snapshot_release(rig->snapshot);
    timeline_free(rig->timeline);
    marker_list_free(&rig->markers);
    free(rig);
}

void rig_tick(struct rig *rig, double busy_pct)
{
    snapshot_release(rig->snapshot);
    rig->report.snapshot = rig->snapshot = snapshot_new();
    rig->snapshot->clock = rig->second++;
    rig->snapshot->ts = RIG_START + rig->snapshot->clock;
    rig->snapshot->origin = rig->feed.playback ? ORIGIN_FILE : ORIGIN_LIVE;
    for (size_t i = 0; i < rig->gpus; i++) {
        struct gpu *gpu = snapshot_add_gpu(rig->snapshot);

        TEXT_COPY(gpu->name, "NVIDIA H100");
        gpu->value[GPU_UTIL] = busy_pct;
        gpu->value[GPU_VRAM_USED] = 61 * KIB;
        gpu->value[GPU_VRAM_TOTAL] = 80 * KIB;
        gpu->value[GPU_POWER] = 650;
        gpu->value[GPU_POWER_LIMIT] = 700;
        gpu->value[GPU_CLOCK] = 1980;
        gpu->value[GPU_THROTTLE] = THROTTLE_POWER_CAP;
    }
    timeline_add(rig->timeline, rig->snapshot);
}

void rig_warn(struct rig *rig)
{
    const double now = rig->snapshot->ts;

    rig->hint = (struct hint){ .name = "starved",
                               .category = "cpu_bound",
                               .severity = SEVERITY_WARNING,
                               .confidence = 0.9,
                               .since = now,
                               .why = "waits for CPU",
                               .summary = "train.py is starved",
                               .advice = "Raise its limit.",
                               .evidence_count = 1 };
    rig->hint.evidence[0] = (struct evidence){ "util_pct", "%", 20, 60, SCOPE_GPU, GPU_UTIL, 0, "GPU 0 is 20% busy" };
    gpu_set_add(&rig->hint.gpus, 0);
    rig->episode = (struct episode){ .name = "starved",
                                     .severity = SEVERITY_WARNING,
                                     .since = now,
                                     .until = NAN,
                                     .gpus = rig->hint.gpus,
                                     .why = "waits for CPU",
                                     .summary = "train.py is starved" };
    rig->verdicts[0] = (struct gpu_verdict){ STATUS_WARNING, "waits for CPU", &rig->hint };
    rig->report.status = STATUS_WARNING;
    rig->report.hint_count = rig->report.episode_count = 1;
    TEXT_COPY(rig->report.headline, rig->hint.summary);
}

struct proc *rig_add_proc(struct rig *rig, int pid, int gpu, const char *user, const char *cmd, double vram_mb)
{
    struct proc *proc = snapshot_add_proc(rig->snapshot, pid, gpu);

    proc->user = user;
    proc->cmd = cmd;
    proc->value[PROC_VRAM] = vram_mb;
    return proc;
}

const char *rig_screen(struct rig *rig)
{
    const struct screen *screen = &rig->ui->screen;
    utf8proc_uint8_t *end = (utf8proc_uint8_t *)rig->text;

    ui_draw(rig->ui);
    for (int i = 0; i < screen->w * screen->h; i++) {
        const struct cell *cell = &screen->cells[i];

        if (cell->code != WIDE_TAIL)
            end += utf8proc_encode_char(cell->code ? (utf8proc_int32_t)cell->code : ' ', end);
        if (cell->accent)
            end += utf8proc_encode_char(cell->accent, end);
        if ((i + 1) % screen->w == 0)
            *end++ = '\n';
    }
    *end = '\0';
    return rig->text;
}

const char *rig_press(struct rig *rig, const char *keys)
{
    struct input input = { .length = strlen(keys) };
    struct event event;

    memcpy(input.bytes, keys, input.length);
    ui_draw(rig->ui);
    while (input_next(&input, true, &event)) {
        ui_handle(rig->ui, &event);
        ui_draw(rig->ui);
    }
    return rig_screen(rig);
}

const char *rig_resize(struct rig *rig, int columns, int rows)
{
    screen_resize(&rig->ui->screen, columns, rows);
    return rig_screen(rig);
}

const char *rig_row(struct rig *rig, const char *text)
{
    const char *screen = rig_screen(rig);
    char *start = strstr(screen, text);

    if (!start)
        return "";
    *strchr(start, '\n') = '\0';
    while (start > screen && start[-1] != '\n')
        start--;
    return start;
}
