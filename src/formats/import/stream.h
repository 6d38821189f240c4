/* One of the input's files, with the instant that it has next and the one before. */
#pragma once

#include "formats/import/notes.h"

struct stream {
    char *path;
    char name[128];    /* for messages */
    bool in_directory; /* so it is passed over if it cannot be read */
    bool is_trace;
    int fd;
    double written; /* NaN for a pipe */
    uint64_t size;
    struct document *document; /* NULL while it is set aside */
    struct snapshot *head, *current;
    double starts_at; /* while it is set aside */
    char failure[120];
};

/* Adds the file, or a directory's files in the order of their names. */
void streams_add(struct stream **streams, size_t *count, const char *path);
/* Reads up to its first instant. */
void stream_open(struct stream *stream, struct events *events);
/* Makes the head current, and reads on. */
void stream_advance(struct stream *stream);
/* Closes the file until stream_open is called again. */
void stream_set_aside(struct stream *stream);
void stream_free(struct stream *stream);
/* Why it cannot be read, or NULL. */
const char *stream_refusal(const struct stream *stream);
