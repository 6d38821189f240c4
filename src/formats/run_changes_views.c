#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "formats/plain.h"
#include "formats/run_changes.h"
#include "formats/saved_run.h"

#include <math.h>

enum { LABEL_COLUMNS = 40 };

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
                          change_value_words(change->unit, change->value[0]).text,
                          change_value_words(change->unit, change->value[1]).text, change_words(change).text);
}

static void write_hints(struct buffer *out, const struct compared sides[2], int side, const char *heading)
{
    char line[800];

    for (size_t i = 0; i < run_changes_hint_count(&sides[side]); i++) {
        const json_t *hint = run_changes_hint(sides, side, i);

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

void run_changes_text(struct buffer *out, const struct compared sides[2])
{
    struct run_changes c = run_changes_of(sides);

    buffer_paragraph(out, "", c.headline, PLAIN_WIDTH);
    buffer_text(out, "\n");
    write_side(out, "A: ", &sides[0]);
    write_side(out, "B: ", &sides[1]);
    for (size_t i = 0; i < LIST_COUNT; i++)
        if (!c.lists[i].is_repetition)
            write_list(out, &c.lists[i]);
    write_hints(out, sides, 0, "\nGone in B\n");
    write_hints(out, sides, 1, "\nNew in B\n");
    if (c.note_count > 0)
        buffer_text(out, "\nNotes:\n");
    for (size_t i = 0; i < c.note_count; i++)
        buffer_paragraph(out, "  - ", c.notes[i], PLAIN_WIDTH);
    run_changes_free(&c);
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
        put_number(out, "change", change_amount(change), 3);
        put_number(out, "change_pct", change_pct(change), 1);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_hints(struct buffer *out, const char *key, const struct compared sides[2], int side)
{
    put_open(out, key, '[');
    for (size_t i = 0; i < run_changes_hint_count(&sides[side]); i++)
        if (run_changes_hint(sides, side, i))
            put_outside_text(out, NULL, saved_text(run_changes_hint(sides, side, i), "name"));
    put_close(out, ']');
}

void run_changes_json(struct buffer *out, const struct compared sides[2])
{
    struct run_changes c = run_changes_of(sides);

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
    run_changes_free(&c);
}
