/* A timeline as JSON, and back: what an agent serves as /v1/history. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"
#include "model/timeline.h"

struct history_query {
    double since;        /* only frames after this wall time; -INFINITY for all */
    const char *metrics; /* public names between commas; NULL for all */
};

/* The tracks of the report's node, GPUs and jobs, oldest frame first: coarse ones, then the fine ones. */
void json_history(struct buffer *out, const struct report *report, const struct timeline *timeline,
                  struct history_query query);

/* Adds each frame that is newer than the timeline's newest. The text is untrusted; false when it is not a history. */
bool history_read(struct timeline *timeline, const char *text, size_t length);
