/* What changed from one run to another. docs/run.md describes the keys. */
#pragma once

#include "formats/buffer.h"

#include <jansson.h>

struct compared {
    const char *path;
    const json_t *report; /* a run's summary, or a report with its story */
};

void comparison_text(struct buffer *out, const struct compared sides[2]);
/* One object, and a newline. */
void comparison_json(struct buffer *out, const struct compared sides[2]);
