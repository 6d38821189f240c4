/*
 * Files to snapshots. Each file may be plain, gzip or zstd, and is recognised by its content: one of our recordings,
 * or something that another tool wrote. Several files are merged into one stream, in bounded memory.
 */
#pragma once

#include "model/snapshot.h"

struct input;

/* What is read, as lines for a refusal or the help. */
extern const char input_formats[];

/*
 * Each path is a file, a directory of recordings, or "-" for standard input; they must outlive the input. It never
 * returns NULL: ask input_error.
 */
struct input *input_open(const char *const *paths, size_t count);
void input_close(struct input *input);

/*
 * The next snapshot, which the caller releases: rounded, from ORIGIN_FILE, and with a clock that never goes back.
 * NULL at the end, or when a file is refused. An input without an error yields at least one.
 */
struct snapshot *input_read(struct input *input);
/* Why a file was refused, as a sentence that starts with its name; or NULL. It may also appear in mid-stream. */
const char *input_error(const struct input *input);
/* Whether the refusal is for an unknown format or version, so that input_formats should follow it. */
bool input_error_is_format(const struct input *input);

/* The share of the bytes that has been read, from 0 to 1; NaN for a pipe. */
double input_progress(const struct input *input);
/* Whether the files say when they were taken. If not, the snapshots' times are only good for their order. */
bool input_is_dated(const struct input *input);

struct input_note {
    bool damage;    /* lines were skipped or the file was cut off; else it is something that a file cannot tell */
    char text[400]; /* a sentence that starts with the file's name */
};

/* The notes on what has been read so far. They hold until the next call. */
const struct input_note *input_notes(struct input *input, size_t *count);
