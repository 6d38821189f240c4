/* One file: its lines go to the readers, and its instants come out in the order that it has them. */
#pragma once

#include "formats/import/events.h"
#include "formats/import/json_text.h"

enum { TEXT_FORMAT_COUNT = 6 };

/* What a file has told so far. */
struct coverage {
    size_t instants;
    bool processes, metrics[GPU_METRIC_COUNT];
};

struct document {
    struct unpack_status status;
    struct lines *lines; /* NULL once they are all read */
    struct sheet sheet;  /* its refusal is the file's */
    struct log_reader log;
    struct json_gatherer json;
    void *states[TEXT_FORMAT_COUNT];
    struct recording_decoder *decoder; /* once it is known to be one of our recordings */
    bool is_recording, is_bug_report, is_unknown;
    bool is_trace; /* it has no instants, and its lines are left for a reader of traces */
    bool is_text;  /* a log or a bug report, in which JSON is only some program's message */
    bool looks_headerless;
    size_t bytes_passed; /* before anything was recognised */
    struct coverage coverage;
    size_t records;
    char *summary; /* the text of its only record, if that looks like what `run` saves */
};

/* Its log's events go to `events`. `written` is when the file was, or else now. */
struct document *document_new(struct packed from, struct events *events, double written);
void document_free(struct document *document);
/* The next instant, which the caller releases; NULL at the end, or after a refusal. */
struct snapshot *document_next(struct document *document);
