/* What changed from one run to another. docs/run.md describes the keys. */
#pragma once

#include "formats/buffer.h"

#include <jansson.h>

struct compared {
    const char *path;
    const json_t *report; /* a run's summary, or a report with its story or its trace */
    bool (*needs_trace)(const char *rule);
};

enum change_unit { IN_SECONDS, IN_MILLISECONDS, IN_PERCENT, IN_MEBIBYTES, IN_JOULES };

struct change {
    char name[48];
    const char *label; /* NULL for a cause, which goes by its name */
    enum change_unit unit;
    double value[2];
};

struct change_list {
    const char *key, *title;
    struct change *items;
    size_t count;
    bool is_repetition; /* of an earlier list, so the text leaves it out */
};

enum { LIST_FIGURES, LIST_CAUSES, LIST_GAPS, LIST_COUNT };

struct run_changes {
    const struct compared *sides;
    struct change_list lists[LIST_COUNT];
    char headline[400];
    const char *notes[4];
    size_t note_count;
};

/* sides outlives it. */
struct run_changes run_changes_of(const struct compared sides[2]);
void run_changes_free(struct run_changes *c);
size_t run_changes_hint_count(const struct compared *side);
/* The side's hint at that position; NULL when the other side may have one of its name, or an earlier one has. */
const json_t *run_changes_hint(const struct compared sides[2], int side, size_t position);

/* From A to B. NaN when either is unknown. */
double change_amount(const struct change *change);
double change_pct(const struct change *change);
/* "-4.0 GiB (-57%)". */
struct words change_words(const struct change *change);
struct words change_value_words(enum change_unit unit, double value);

void run_changes_text(struct buffer *out, const struct compared sides[2]);
/* One object, and a newline. */
void run_changes_json(struct buffer *out, const struct compared sides[2]);
