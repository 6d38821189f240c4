/* Records reports. A thread of its own does the writing, so a full or hung disk never holds up the caller. */
#pragma once

#include "formats/recording_writer.h"
#include "model/report.h"

/* Lines wait this long at most, which is then the most that a kill loses. */
enum { RECORDER_FLUSH_S = 5 };

struct recorder;

/* path is as for recording_writer_open. On failure it says why in error. */
struct recorder *recorder_open(const char *path, struct rotation rotation, char *error, size_t size);
/* Writes what is left, and gives the last tally. A disk that does not answer is given up on. */
struct write_tally recorder_close(struct recorder *recorder);

/* The report is dropped when too many are waiting; its markers still reach a later line. */
void recorder_add(struct recorder *recorder, const struct report *report);
/* For a caller that makes reports faster than they can be written. It waits a few seconds at most. */
void recorder_catch_up(struct recorder *recorder);

/* Its error is ETIMEDOUT while a write does not return. */
struct write_tally recorder_tally(struct recorder *recorder);
/* "the disk is full". */
const char *recorder_error_words(int error);
