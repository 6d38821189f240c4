/* Any number of records, put in order in bounded memory: what does not fit goes to a temporary file in sorted runs. */
#pragma once

#include "trace/record.h"

#include <stddef.h>

struct sorter;

/* So many records are held in memory. */
struct sorter *sorter_new(size_t run_length);
void sorter_free(struct sorter *sorter);
/* False once the temporary file has failed: the record is not kept. Not after a walk has begun. */
bool sorter_add(struct sorter *sorter, const struct record *record);
/* The errno of the temporary file's failure, or 0. */
int sorter_error(const struct sorter *sorter);

/* Starts a walk: by start, and of two that start together the longer first, so that a slice precedes its children. */
void sorter_rewind(struct sorter *sorter);
/* NULL at the end. It holds until the next call. */
const struct record *sorter_next(struct sorter *sorter);
