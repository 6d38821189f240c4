/* A timeline as JSON, and back: what an agent serves as /v1/history. */
#pragma once

#include "formats/buffer.h"
#include "formats/report_reader.h"
#include "model/timeline.h"

struct history_query {
    double since;        /* only frames after this wall time; -INFINITY for all */
    const char *metrics; /* public names between commas; NULL for all */
};

/* The tracks of the report's node, GPUs and jobs, oldest frame first: coarse ones, then the fine ones. */
void json_history(struct buffer *out, const struct report *report, const struct timeline *timeline,
                  struct history_query query);

/*
 * Brings the timeline up to the report: by the history's frames that it lacks, then by the report's own. The report
 * gets the episodes. The text is untrusted, and what is wrong with it costs only history.
 */
void history_read(struct timeline *timeline, struct held_report *held, const char *text, size_t length);
