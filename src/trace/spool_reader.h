/* Reads what a traced process spooled. It may have been killed at any byte, so nothing is trusted. */
#pragma once

#include "trace/session.h"

/* Fills in all but the pid, from the first bytes of a spool. */
void spool_describe(struct trace_process *process, const void *bytes, size_t length);

struct spool_reader;

struct spool_reader *spool_reader_new(int pid, trace_listener *listener, void *context);
/*
 * Takes the bytes after the header, and returns how many made whole records; offer the rest again, with more. It stops
 * at damage, so a longest record's worth of which nothing is taken is the end.
 */
size_t spool_reader_take(struct spool_reader *reader, const uint8_t *bytes, size_t length);
/* Gives the events that were held back, and frees it. */
void spool_reader_finish(struct spool_reader *reader);
