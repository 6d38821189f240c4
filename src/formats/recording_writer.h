/* Puts a recording's lines on the disk: in one file, or in a folder where files take turns. Its calls may block. */
#pragma once

#include "formats/buffer.h"
#include "model/marker.h"

/* For a folder. */
struct rotation {
    double file_bytes, file_s; /* a new file is begun after either */
    double total_bytes;        /* the oldest files go to keep the folder under it */
};

struct recording_line {
    struct buffer text;
    double ts, clock;
    struct marker_list markers; /* those in the text */
    struct marker_list missed;  /* those of lines that never came here */
};

struct write_tally {
    size_t written, lost; /* lines */
    int error;            /* errno of the latest write, or 0 */
};

struct recording_writer;

/* path names a folder when there is one, or when it ends with a slash. On failure it says why in error. */
struct recording_writer *recording_writer_open(const char *path, struct rotation rotation, char *error, size_t size);
/* Call recording_writer_flush first. */
void recording_writer_close(struct recording_writer *writer);

/* It may add to the line's text, and may hold the line until the next flush. */
void recording_writer_add(struct recording_writer *writer, struct recording_line *line);
void recording_writer_flush(struct recording_writer *writer);
struct write_tally recording_writer_tally(const struct recording_writer *writer);
