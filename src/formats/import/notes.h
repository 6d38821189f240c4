/* What there is to say about a file besides its readings. */
#pragma once

#include "formats/import/document.h"
#include "formats/importer.h"

struct note_list {
    struct importer_note *items;
    size_t count;
};

/* Each starts with the file's name. The list is bounded. */
void notes_add(struct note_list *notes, bool damage, const char *name, const char *format, ...) PRINTF_LIKE(4, 5);
/* What was skipped, what was assumed, and what neither this file nor any of `all` can tell. */
void notes_on_document(struct note_list *notes, const char *name, const struct document *document,
                       const struct coverage *all);
void coverage_add(struct coverage *all, const struct coverage *more);
