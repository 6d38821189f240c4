/*
 * Reports in a nameless temporary file, to be read again from any point: the files that they came from can only be
 * read from their start. One thread may add while another reads.
 */
#pragma once

#include "model/report.h"

struct spool;

/* On failure errno says why. */
struct spool *spool_new(void);
/* Its cursors go first. */
void spool_free(struct spool *spool);

/* position grows from call to call. Reports can be read once a chunk of them is full. On failure errno says why. */
bool spool_add(struct spool *spool, const struct report *report, double position);
bool spool_flush(struct spool *spool);

struct spool_cursor;

/* It starts at or before position. Its first snapshot recalls the markers before it. */
struct spool_cursor *spool_cursor_new(struct spool *spool, double position);
void spool_cursor_free(struct spool_cursor *cursor);
/* The next snapshot's position, or NaN when there is none so far. */
double spool_peek(struct spool_cursor *cursor);
/* Call it after spool_peek found one. The caller releases it. NULL when it cannot be read back. */
struct snapshot *spool_take(struct spool_cursor *cursor);
