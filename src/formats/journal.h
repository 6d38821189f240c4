/* A text file that whole lines are added to, by a thread of its own: a full or hung disk never holds up the caller. */
#pragma once

#include "formats/buffer.h"

struct journal;

/* Adds to a file that is there. On failure it says why in error. */
struct journal *journal_open(const char *path, char *error, size_t size);
/* Writes what is left, and returns as journal_error does. A disk that does not answer is given up on. */
int journal_close(struct journal *journal);

/* The lines are dropped when too many are waiting, or when they cannot all be written. */
void journal_add(struct journal *journal, const struct buffer *lines);
/* The errno of the latest write, or 0; ETIMEDOUT while lines are dropped for one that does not return. */
int journal_error(struct journal *journal);
