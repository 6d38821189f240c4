#include "formats/comparison.h"

#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "formats/plain.h"
#include "formats/run_summary.h"
#include "formats/saved_run.h"
#include "formats/story_text.h"
#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { NAME_SIZE = 48, LABEL_COLUMNS = 40, MOST_CAUSES = 64 };
/* Two runs of one job differ by about this much anyway. */
enum { NOISE_PCT = 3 };

enum unit { SECONDS, MILLISECONDS, PERCENT, MEBIBYTES, JOULES };

struct change {
    char name[NAME_SIZE];
    const char *label; /* NULL for a cause, which goes by its name */
    enum unit unit;
    double value[2];
};

struct change_list {
    const char *key, *title;
    struct change *items;
    size_t count;
};

enum figure { WALL, STEP, BUSY_PCT, BUSY, IDLE, VRAM, ENERGY, FIGURE_COUNT };

static const struct {
    const char *name, *label;
    enum unit unit;
    const char *in_summary, *in_story;
} figures[FIGURE_COUNT] = {
    [WALL] = { "wall_s", "wall time", SECONDS, "run.wall_s", "story.covered_s" },
    [STEP] = { "step_ms", "step time", MILLISECONDS, NULL, NULL },
    [BUSY_PCT] = { "busy_pct", "GPU busy, share", PERCENT, NULL, NULL },
    [BUSY] = { "busy_gpu_s", "GPU busy", SECONDS, "run.busy_gpu_s", "story.busy_gpu_s" },
    [IDLE] = { "idle_gpu_s", "GPU idle", SECONDS, "run.idle_gpu_s", "story.idle_gpu_s" },
    [VRAM] = { "peak_vram_mb", "peak VRAM", MEBIBYTES, "run.peak_vram_mb", "peak_vram_mb" },
    [ENERGY] = { "energy_j", "energy", JOULES, "run.energy_j", "story.energy_j" },
};

enum { FIGURES, CAUSES, GAPS, LIST_COUNT };

struct comparison {
    const struct compared *sides;
    struct change_list lists[LIST_COUNT];
    char headline[400];
    const char *notes[4];
    size_t note_count;
};

static bool is_summary(const json_t *report)
{
    return saved_value(report, "run") != NULL;
}

/* Ranks wait for each other, so the slowest one's step is the job's. */
static double slowest_step_ms(const json_t *report)
{
    const json_t *gpus = saved_value(report, "trace.gpus");
    double slowest = NAN;

    for (size_t i = 0; i < json_array_size(gpus); i++)
        slowest = fmax(slowest, 1000 * saved_number(json_array_get(gpus, i), "steps.median_s"));
    return slowest;
}

static void read_figures(struct change *changes, const json_t *report, int side)
{
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        const char *path = is_summary(report) ? figures[i].in_summary : figures[i].in_story;

        TEXT_COPY(changes[i].name, figures[i].name);
        changes[i].label = figures[i].label;
        changes[i].unit = figures[i].unit;
        changes[i].value[side] = path ? saved_number(report, path) : NAN;
    }
    changes[STEP].value[side] = slowest_step_ms(report);

    const double known_s = changes[BUSY].value[side] + changes[IDLE].value[side];

    if (known_s > 0)
        changes[BUSY_PCT].value[side] = 100 * changes[BUSY].value[side] / known_s;
    else
        changes[BUSY].value[side] = changes[IDLE].value[side] = NAN;
}

static double difference(const struct change *change)
{
    return change->value[1] - change->value[0];
}

static double difference_pct(const struct change *change)
{
    return change->value[0] > 0 ? 100 * difference(change) / change->value[0] : NAN;
}

static int by_difference(const void *a, const void *b)
{
    const double first = fmax(0, fabs(difference(a))), second = fmax(0, fabs(difference(b)));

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

static struct words value_words(enum unit unit, double value)
{
    struct words words = { "-" };

    if (unit == SECONDS)
        return run_time_words(value);
    if (unit == MEBIBYTES)
        return words_for_bytes(value * MIB);
    if (unit == JOULES)
        return story_energy_words(value);
    if (unit == PERCENT && !isnan(value))
        TEXT_FORMAT(words.text, "%.0f%%", value);
    else if (!isnan(value))
        TEXT_FORMAT(words.text, "%.*f ms", value < 1 ? 3 : value < 100 ? 1 : 0, value);
    return words;
}

static struct words change_words(const struct change *change)
{
    const double by = difference(change);
    struct words words = { "-" };

    if (by == 0)
        TEXT_COPY(words.text, "same");
    else if (change->unit == PERCENT && !isnan(by))
        TEXT_FORMAT(words.text, "%+.0f points", by);
    else if (!isnan(by))
        TEXT_FORMAT(words.text, "%c%s", by < 0 ? '-' : '+', value_words(change->unit, fabs(by)).text);
    if (by != 0 && change->unit != PERCENT && !isnan(difference_pct(change)))
        TEXT_APPEND(words.text, " (%+.0f%%)", difference_pct(change));
    return words;
}

static void say_time(struct comparison *c, const struct change *time, const char *subject)
{
    const double pct = difference_pct(time);

    if (fabs(pct) < NOISE_PCT)
        TEXT_FORMAT(c->headline, "%s took about as long as A%s", subject, time->unit == MILLISECONDS ? "'s" : "");
    else
        TEXT_FORMAT(c->headline, "%s took %.0f%% %s time", subject, fabs(pct), pct < 0 ? "less" : "more");
    TEXT_APPEND(c->headline, " (%s against %s). ", value_words(time->unit, time->value[1]).text,
                value_words(time->unit, time->value[0]).text);
}

/* How long a recording is says nothing of how fast the work went. */
static void say_headline(struct comparison *c)
{
    const struct change *all = c->lists[FIGURES].items, *busy = &all[BUSY_PCT];
    const struct change_list *causes =
        &c->lists[c->lists[GAPS].count && !isnan(difference(c->lists[GAPS].items)) ? GAPS : CAUSES];
    const bool are_runs = is_summary(c->sides[0].report) && is_summary(c->sides[1].report);

    if (!isnan(difference_pct(&all[STEP])))
        say_time(c, &all[STEP], "B's steps");
    else if (are_runs && !isnan(difference_pct(&all[WALL])))
        say_time(c, &all[WALL], "B");
    if (isnan(difference(busy)))
        TEXT_APPEND(c->headline, "How busy the GPUs were is not known for both.");
    else
        TEXT_APPEND(c->headline, "The GPUs were %.0f%% busy in B, and %.0f%% in A.", busy->value[1], busy->value[0]);
    if (causes->count > 0 &&
        100 * fabs(difference(causes->items)) >= NOISE_PCT * (all[BUSY].value[0] + all[IDLE].value[0]))
        TEXT_APPEND(c->headline, " The idle time that changed most is %s: %s.", causes->items->name,
                    change_words(causes->items).text);
}

static size_t gpu_count(const json_t *report)
{
    return json_array_size(saved_value(report, "story.by_gpu"));
}

static void add_notes(struct comparison *c)
{
    const json_t *a = c->sides[0].report, *b = c->sides[1].report;

    if (saved_number(a, "run.exit_code") > 0 || saved_number(b, "run.exit_code") > 0)
        c->notes[c->note_count++] = "A job that failed may not have done the same work.";
    if (is_summary(a) != is_summary(b))
        c->notes[c->note_count++] = "A summary counts one job's GPUs, and a recording all of the node's.";
    if (gpu_count(a) != gpu_count(b) && gpu_count(a) > 0 && gpu_count(b) > 0)
        c->notes[c->note_count++] = "The two have different numbers of GPUs, over which times and energy are summed.";
    if (!saved_value(a, "trace") != !saved_value(b, "trace"))
        c->notes[c->note_count++] = "Only one of the two was traced, which slows a job a little.";
}

static struct comparison compare(const struct compared sides[2])
{
    struct comparison c = {
        .sides = sides,
        .lists = { [FIGURES] = { "figures", "", alloc_zeroed(FIGURE_COUNT, sizeof(struct change)), FIGURE_COUNT },
                   [CAUSES] = { .key = "idle_by_cause", .title = "Idle time by cause" },
                   [GAPS] = { .key = "gaps_by_cause", .title = "Gaps between kernels by cause" } },
    };
    const json_t *causes[2], *gaps[2];

    for (int side = 0; side < 2; side++) {
        const json_t *report = sides[side].report;

        read_figures(c.lists[FIGURES].items, report, side);
        causes[side] = isnan(c.lists[FIGURES].items[IDLE].value[side])
                           ? NULL
                           : saved_value(report, is_summary(report) ? "run.idle_by_cause" : "story.by_cause");
        gaps[side] = saved_value(report, "trace.idle_by_cause");
    }
    read_causes(&c.lists[CAUSES], causes);
    read_causes(&c.lists[GAPS], gaps);
    say_headline(&c);
    add_notes(&c);
    return c;
}

static void comparison_free(struct comparison *c)
{
    for (size_t i = 0; i < LIST_COUNT; i++)
        free(c->lists[i].items);
}

/* The side's hint at that position, unless the other side has one of its name, or an earlier one has; else NULL. */
static const json_t *hint_only_in(const struct compared sides[2], int side, size_t position)
{
    const json_t *own = saved_value(sides[side].report, "hints"), *other = saved_value(sides[!side].report, "hints");
    const char *name = saved_text(json_array_get(own, position), "name");

    /* What could not be judged may have had it too. */
    if (saved_status(sides[!side].report) == STATUS_UNKNOWN)
        return NULL;
    for (size_t i = 0; i < json_array_size(other); i++)
        if (text_equal(name, saved_text(json_array_get(other, i), "name")))
            return NULL;
    for (size_t i = 0; i < position; i++)
        if (text_equal(name, saved_text(json_array_get(own, i), "name")))
            return NULL;
    return json_array_get(own, position);
}

static size_t hint_count(const struct compared *side)
{
    const size_t count = json_array_size(saved_value(side->report, "hints"));

    return count < MOST_CAUSES ? count : MOST_CAUSES;
}

static void write_side(struct buffer *out, const char *label, const struct compared *side)
{
    const char *command = saved_text(side->report, "run.command");
    char line[600];

    TEXT_FORMAT(line, "%s%s%.200s", side->path, command[0] ? ": " : "", command);
    if (saved_number(side->report, "run.exit_code") > 0)
        TEXT_APPEND(line, " (exited with %.0f)", saved_number(side->report, "run.exit_code"));
    buffer_paragraph(out, label, line, PLAIN_WIDTH);
    TEXT_FORMAT(line, "%s: %s", status_names[saved_status(side->report)], saved_text(side->report, "verdict.headline"));
    buffer_paragraph(out, "   ", line, PLAIN_WIDTH);
}

static void write_list(struct buffer *out, const struct change_list *list)
{
    if (list->count > 0)
        buffer_printf(out, "\n%-*s %10s %10s  CHANGE\n", LABEL_COLUMNS + 2, list->title, "A", "B");
    for (const struct change *change = list->items; change < list->items + list->count; change++)
        if (!isnan(change->value[0]) || !isnan(change->value[1]))
            buffer_printf(out, "  %-*s %10s %10s  %s\n", LABEL_COLUMNS, change->label ? change->label : change->name,
                          value_words(change->unit, change->value[0]).text,
                          value_words(change->unit, change->value[1]).text, change_words(change).text);
}

static void write_hints(struct buffer *out, const struct compared sides[2], int side, const char *heading)
{
    char line[800];

    for (size_t i = 0; i < hint_count(&sides[side]); i++) {
        const json_t *hint = hint_only_in(sides, side, i);

        if (!hint)
            continue;
        buffer_text(out, heading);
        heading = "";
        TEXT_FORMAT(line, "[%s] %s: %s", saved_text(hint, "severity"), saved_text(hint, "name"),
                    saved_text(hint, "summary"));
        buffer_paragraph(out, "  ", line, PLAIN_WIDTH);
        TEXT_COPY(line, saved_text(hint, "advice"));
        if (side == 1 && line[0])
            buffer_paragraph(out, "  Do: ", line, PLAIN_WIDTH);
    }
}

void comparison_text(struct buffer *out, const struct compared sides[2])
{
    struct comparison c = compare(sides);

    buffer_paragraph(out, "", c.headline, PLAIN_WIDTH);
    buffer_text(out, "\n");
    write_side(out, "A: ", &sides[0]);
    write_side(out, "B: ", &sides[1]);
    for (size_t i = 0; i < LIST_COUNT; i++)
        write_list(out, &c.lists[i]);
    write_hints(out, sides, 0, "\nGone in B\n");
    write_hints(out, sides, 1, "\nNew in B\n");
    if (c.note_count > 0)
        buffer_text(out, "\nNotes:\n");
    for (size_t i = 0; i < c.note_count; i++)
        buffer_paragraph(out, "  - ", c.notes[i], PLAIN_WIDTH);
    comparison_free(&c);
}

static void put_outside_text(struct buffer *out, const char *key, const char *text)
{
    char clean[1024];

    TEXT_COPY(clean, text);
    put_text(out, key, clean);
}

static void put_side(struct buffer *out, const char *key, const struct compared *side)
{
    put_open(out, key, '{');
    put_outside_text(out, "file", side->path);
    put_outside_text(out, "command", saved_text(side->report, "run.command"));
    put_number(out, "exit_code", saved_number(side->report, "run.exit_code"), 0);
    put_text(out, "status", status_names[saved_status(side->report)]);
    put_outside_text(out, "headline", saved_text(side->report, "verdict.headline"));
    put_close(out, '}');
}

static void put_list(struct buffer *out, const struct change_list *list)
{
    put_open(out, list->key, '[');
    for (const struct change *change = list->items; change < list->items + list->count; change++) {
        put_open(out, NULL, '{');
        put_text(out, "name", change->name);
        put_number(out, "a", change->value[0], 3);
        put_number(out, "b", change->value[1], 3);
        put_number(out, "change", difference(change), 3);
        put_number(out, "change_pct", difference_pct(change), 1);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_hints(struct buffer *out, const char *key, const struct compared sides[2], int side)
{
    put_open(out, key, '[');
    for (size_t i = 0; i < hint_count(&sides[side]); i++)
        if (hint_only_in(sides, side, i))
            put_outside_text(out, NULL, saved_text(hint_only_in(sides, side, i), "name"));
    put_close(out, ']');
}

void comparison_json(struct buffer *out, const struct compared sides[2])
{
    struct comparison c = compare(sides);

    put_open(out, NULL, '{');
    put_number(out, "schema", REPORT_SCHEMA, 0);
    put_text(out, "headline", c.headline);
    put_side(out, "a", &sides[0]);
    put_side(out, "b", &sides[1]);
    for (size_t i = 0; i < LIST_COUNT; i++)
        put_list(out, &c.lists[i]);
    put_hints(out, "hints_gone", sides, 0);
    put_hints(out, "hints_new", sides, 1);
    put_open(out, "notes", '[');
    for (size_t i = 0; i < c.note_count; i++)
        put_text(out, NULL, c.notes[i]);
    put_close(out, ']');
    put_close(out, '}');
    buffer_text(out, "\n");
    comparison_free(&c);
}
