/* Writes this process's spool. The caller keeps to one thread at a time. */
#pragma once

#include "trace/spool.h"

#include <stdbool.h>

/* Changes to the header that it returns are saved with the next records. NULL when folder is too long. */
struct spool_header *writer_open(const char *folder);
/* Call it before each event. False, with the event counted as dropped, while the file takes no more. */
bool writer_has_room(void);
/* The slot that holds the name, which may be NULL. */
uint64_t writer_name(const char *name);
/* numbers[0] is the start, in nanoseconds since 1970. */
void writer_add(enum spool_type type, const uint64_t *numbers);
/* What cannot be written now is kept for the next time. */
void writer_save(void);
