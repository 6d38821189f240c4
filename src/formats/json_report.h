/* A report as one line of JSON. docs/json.md describes the keys. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

enum { REPORT_SCHEMA = 1 };

/* The whole object, and a newline. */
void json_report(struct buffer *out, const struct report *report);
/* The members alone, for a caller that adds its own. markers is the report's, or only its snapshot's. */
void json_report_members(struct buffer *out, const struct report *report, const struct marker_list *markers);
void json_hint(struct buffer *out, const char *key, const struct hint *hint);
void json_markers(struct buffer *out, const char *key, const struct marker_list *markers);
