#include "formats/run_changes.h"

#include "formats/run_summary.h"
#include "formats/saved_run.h"
#include "formats/story_text.h"
#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CAUSES = 64, MOST_HINTS = 64 };
/* Two runs of one job differ by about this much anyway. */
enum { NOISE_PCT = 3 };

enum kind { SUMMARY, STORY, TRACE, KIND_COUNT };
enum figure { WALL, STEP, BUSY_PCT, BUSY, IDLE, VRAM, ENERGY, FIGURE_COUNT };

static const struct {
    const char *name, *label;
    enum change_unit unit;
    const char *paths[KIND_COUNT];
} figures[FIGURE_COUNT] = {
    [WALL] = { "wall_s", "wall time", IN_SECONDS, { "run.wall_s", "story.covered_s", "verdict.watched_s" } },
    [STEP] = { "step_ms", "step time", IN_MILLISECONDS, { NULL } },
    [BUSY_PCT] = { "busy_pct", "GPU busy, share", IN_PERCENT, { NULL } },
    [BUSY] = { "busy_gpu_s", "GPU busy", IN_SECONDS, { "run.busy_gpu_s", "story.busy_gpu_s", "trace.busy_s" } },
    [IDLE] = { "idle_gpu_s", "GPU idle", IN_SECONDS, { "run.idle_gpu_s", "story.idle_gpu_s", "trace.idle_s" } },
    [VRAM] = { "peak_vram_mb", "peak VRAM", IN_MEBIBYTES, { "run.peak_vram_mb", "peak_vram_mb" } },
    [ENERGY] = { "energy_j", "energy", IN_JOULES, { "run.energy_j", "story.energy_j" } },
};

static enum kind kind_of(const json_t *report)
{
    return saved_value(report, "run") ? SUMMARY : saved_value(report, "trace") ? TRACE : STORY;
}

static void read_figures(struct change *changes, const json_t *report, int side)
{
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        const char *path = figures[i].paths[kind_of(report)];

        TEXT_COPY(changes[i].name, figures[i].name);
        changes[i].label = figures[i].label;
        changes[i].unit = figures[i].unit;
        changes[i].value[side] = path ? saved_number(report, path) : NAN;
    }
    changes[STEP].value[side] = 1000 * saved_step_s(report);

    const double known_s = changes[BUSY].value[side] + changes[IDLE].value[side];

    if (known_s > 0)
        changes[BUSY_PCT].value[side] = 100 * changes[BUSY].value[side] / known_s;
    else
        changes[BUSY].value[side] = changes[IDLE].value[side] = NAN;
}

double change_amount(const struct change *change)
{
    return change->value[1] - change->value[0];
}

double change_pct(const struct change *change)
{
    return change->value[0] > 0 ? 100 * change_amount(change) / change->value[0] : NAN;
}

static int by_difference(const void *a, const void *b)
{
    const double first = fmax(0, fabs(change_amount(a))), second = fmax(0, fabs(change_amount(b)));

    return (first < second) - (first > second);
}

/* A cause that one side does not list took no time there, provided that the side was measured. */
static void add_cause(struct change_list *list, const json_t *const causes[2], int side, const char *name,
                      double seconds)
{
    struct change change = { .value = { causes[0] ? 0 : NAN, causes[1] ? 0 : NAN } };
    size_t at = 0;

    TEXT_COPY(change.name, name);
    while (at < list->count && !text_equal(list->items[at].name, change.name))
        at++;
    if (!(seconds > 0) || at == MOST_CAUSES)
        return;
    if (at == list->count)
        *APPEND(list->items, list->count) = change;
    list->items[at].value[side] += seconds;
}

/* A story's causes are a list, and a trace's an object. */
static void read_causes(struct change_list *list, const json_t *const causes[2])
{
    for (int side = 0; side < 2; side++) {
        const char *name = NULL;
        json_t *cause = NULL;

        for (size_t i = 0; (cause = json_array_get(causes[side], i)); i++)
            add_cause(list, causes, side, saved_text(cause, "name"), saved_number(cause, "idle_gpu_s"));
        json_object_foreach((json_t *)causes[side], name, cause)
        {
            add_cause(list, causes, side, name, saved_number(cause, "idle_s"));
        }
    }
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, by_difference);
}

struct words change_value_words(enum change_unit unit, double value)
{
    struct words words = { "-" };

    if (unit == IN_SECONDS)
        return run_time_words(value);
    if (unit == IN_MEBIBYTES)
        return words_for_bytes(value * MIB);
    if (unit == IN_JOULES)
        return story_energy_words(value);
    if (unit == IN_PERCENT && !isnan(value))
        TEXT_FORMAT(words.text, "%.0f%%", value);
    else if (!isnan(value))
        TEXT_FORMAT(words.text, "%.*f ms", value < 1 ? 3 : value < 100 ? 1 : 0, value);
    return words;
}

struct words change_words(const struct change *change)
{
    const double by = change_amount(change);
    struct words words = { "-" };

    if (by == 0)
        TEXT_COPY(words.text, "same");
    else if (change->unit == IN_PERCENT && !isnan(by))
        TEXT_FORMAT(words.text, "%+.0f points", by);
    else if (!isnan(by))
        TEXT_FORMAT(words.text, "%c%s", by < 0 ? '-' : '+', change_value_words(change->unit, fabs(by)).text);
    if (by != 0 && change->unit != IN_PERCENT && !isnan(change_pct(change)))
        TEXT_APPEND(words.text, " (%+.0f%%)", change_pct(change));
    return words;
}

static void say_time(struct run_changes *c, const struct change *time, const char *subject)
{
    const double pct = change_pct(time);

    if (fabs(pct) < NOISE_PCT)
        TEXT_FORMAT(c->headline, "%s took about as long as A%s", subject, time->unit == IN_MILLISECONDS ? "'s" : "");
    else
        TEXT_FORMAT(c->headline, "%s took %.0f%% %s time", subject, fabs(pct), pct < 0 ? "less" : "more");
    TEXT_APPEND(c->headline, " (%s against %s). ", change_value_words(time->unit, time->value[1]).text,
                change_value_words(time->unit, time->value[0]).text);
}

/* How long a recording is says nothing of how fast the work went. */
static void say_headline(struct run_changes *c)
{
    const struct change *all = c->lists[LIST_FIGURES].items, *busy = &all[BUSY_PCT];
    const struct change_list *gaps = &c->lists[LIST_GAPS];
    const bool gaps_say_more = gaps->count > 0 && !gaps->is_repetition && !isnan(change_amount(gaps->items));
    const struct change_list *causes = gaps_say_more ? gaps : &c->lists[LIST_CAUSES];
    const bool are_runs = kind_of(c->sides[0].report) == SUMMARY && kind_of(c->sides[1].report) == SUMMARY;

    if (!isnan(change_pct(&all[STEP])))
        say_time(c, &all[STEP], "B's steps");
    else if (are_runs && !isnan(change_pct(&all[WALL])))
        say_time(c, &all[WALL], "B");
    if (isnan(change_amount(busy)))
        TEXT_APPEND(c->headline, "How busy the GPUs were is not known for both.");
    else
        TEXT_APPEND(c->headline, "The GPUs were %.0f%% busy in B, and %.0f%% in A.", busy->value[1], busy->value[0]);
    if (causes->count > 0 &&
        100 * fabs(change_amount(causes->items)) >= NOISE_PCT * (all[BUSY].value[0] + all[IDLE].value[0]))
        TEXT_APPEND(c->headline, " The idle time that changed most is %s: %s.", causes->items->name,
                    change_words(causes->items).text);
}

static size_t gpu_count(const json_t *report)
{
    return json_array_size(saved_value(report, "story.by_gpu"));
}

/* A job can be run with --trace and yet leave none. */
static bool has_trace(const json_t *report)
{
    return json_array_size(saved_value(report, "trace.gpus")) > 0;
}

static bool is_timed_by_trace(const json_t *report)
{
    return json_is_true(saved_value(report, "run.times_from_trace"));
}

static void add_notes(struct run_changes *c)
{
    const json_t *a = c->sides[0].report, *b = c->sides[1].report;

    if (saved_number(a, "run.exit_code") > 0 || saved_number(b, "run.exit_code") > 0)
        c->notes[c->note_count++] = "A job that failed may not have done the same work.";
    if (kind_of(a) != kind_of(b))
        c->notes[c->note_count++] =
            "The files are of two kinds. A summary counts one job's GPUs, a recording all of the "
            "node's, and a trace only the time in which CUDA was in use.";
    if (gpu_count(a) != gpu_count(b) && gpu_count(a) > 0 && gpu_count(b) > 0)
        c->notes[c->note_count++] = "The two have different numbers of GPUs, over which times and energy are summed.";
    if (has_trace(a) != has_trace(b))
        c->notes[c->note_count++] =
            "Only one of the two was traced, which slows a job a little and measures busy time more strictly.";
}

struct run_changes run_changes_of(const struct compared sides[2])
{
    struct run_changes c = {
        .sides = sides,
        .lists = { [LIST_FIGURES] = { .key = "figures",
                                      .title = "",
                                      .items = alloc_zeroed(FIGURE_COUNT, sizeof(struct change)),
                                      .count = FIGURE_COUNT },
                   [LIST_CAUSES] = { .key = "idle_by_cause", .title = "Idle time by cause" },
                   [LIST_GAPS] = { .key = "gaps_by_cause", .title = "Gaps between kernels by cause" } },
    };
    const json_t *causes[2], *gaps[2];

    for (int side = 0; side < 2; side++) {
        const json_t *report = sides[side].report;

        read_figures(c.lists[LIST_FIGURES].items, report, side);
        causes[side] = isnan(c.lists[LIST_FIGURES].items[IDLE].value[side])
                           ? NULL
                           : saved_value(report, kind_of(report) == SUMMARY ? "run.idle_by_cause" : "story.by_cause");
        gaps[side] = has_trace(report) ? saved_value(report, "trace.idle_by_cause") : NULL;
    }
    /* The rules and a trace have other names for the same idle time. */
    if (is_timed_by_trace(sides[0].report) == is_timed_by_trace(sides[1].report))
        read_causes(&c.lists[LIST_CAUSES], causes);
    read_causes(&c.lists[LIST_GAPS], gaps);
    c.lists[LIST_GAPS].is_repetition = is_timed_by_trace(sides[0].report) && is_timed_by_trace(sides[1].report);
    say_headline(&c);
    add_notes(&c);
    return c;
}

void run_changes_free(struct run_changes *c)
{
    for (size_t i = 0; i < LIST_COUNT; i++)
        free(c->lists[i].items);
}

static bool could_have_found(const struct compared *side, const char *rule)
{
    return saved_status(side->report) != STATUS_UNKNOWN &&
           (side->needs_trace(rule) ? has_trace(side->report) : kind_of(side->report) != TRACE);
}

const json_t *run_changes_hint(const struct compared sides[2], int side, size_t position)
{
    const json_t *own = saved_value(sides[side].report, "hints"), *other = saved_value(sides[!side].report, "hints");
    const char *name = saved_text(json_array_get(own, position), "name");

    /* What could not be judged may have had it too. */
    if (!could_have_found(&sides[!side], name))
        return NULL;
    for (size_t i = 0; i < json_array_size(other); i++)
        if (text_equal(name, saved_text(json_array_get(other, i), "name")))
            return NULL;
    for (size_t i = 0; i < position; i++)
        if (text_equal(name, saved_text(json_array_get(own, i), "name")))
            return NULL;
    return json_array_get(own, position);
}

size_t run_changes_hint_count(const struct compared *side)
{
    const size_t count = json_array_size(saved_value(side->report, "hints"));

    return count < MOST_HINTS ? count : MOST_HINTS;
}
