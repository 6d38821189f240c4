/*
 * Files to snapshots. Each file may be plain, gzip or zstd, and is recognised by its content: one of our recordings,
 * or something that another tool wrote. Several files are merged into one stream, in bounded memory.
 */
#pragma once

#include "model/snapshot.h"

struct importer;

/* What is read, as lines for a refusal or the help. */
extern const char importer_formats[];

/*
 * Each path is a file, a directory of recordings, or "-" for standard input; they must outlive the importer. It never
 * returns NULL: ask importer_error.
 */
struct importer *importer_open(const char *const *paths, size_t count);
void importer_close(struct importer *importer);

/*
 * The next snapshot, which the caller releases: rounded, from ORIGIN_FILE unless it is a demo's, and with a clock that
 * never goes back. NULL at the end, or when a file is refused. An importer without an error yields at least one.
 */
struct snapshot *importer_read(struct importer *importer);
/* Why a file was refused, as a sentence that starts with its name; or NULL. It may also appear in mid-stream. */
const char *importer_error(const struct importer *importer);
/* Whether the refusal is for an unknown format or version, so that importer_formats should follow it. */
bool importer_error_is_format(const struct importer *importer);

/* A file of events in Chrome's trace format, which has no snapshots to give. */
struct trace_file {
    const char *name;
    struct lines *lines; /* NULL when it cannot be opened again */
    const struct unpack_status *status;
};

/* Whether the files are all traces. Then the importer has an error, and importer_next_trace gives them in turn. */
bool importer_has_only_traces(const struct importer *importer);
/* The file holds until the next call. */
bool importer_next_trace(struct importer *importer, struct trace_file *file);

/* Before the first read: the text of the only record of the only file, if `run` may have saved it; else NULL. */
const char *importer_summary(const struct importer *importer);

/* The share of the bytes that has been read, from 0 to 1; NaN for a pipe. */
double importer_progress(const struct importer *importer);
/* Whether the files say when they were taken. If not, the snapshots' times are only good for their order. */
bool importer_is_dated(const struct importer *importer);

struct importer_note {
    bool damage;    /* lines were skipped or the file was cut off; else it is something that a file cannot tell */
    char text[400]; /* a sentence that starts with the file's name */
};

/* The notes on what has been read so far. They hold until the next call. */
const struct importer_note *importer_notes(struct importer *importer, size_t *count);
