/* Pages that need nothing from the network: a period's report, and the agent's live view. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

struct story;

/* sections is markup that follows the findings; it may be empty. */
void html_report(struct buffer *out, const struct report *report, const struct story *story, const char *sections);
/* The same without charts, from the JSON of a report and its story. */
void html_saved_report(struct buffer *out, const char *title, const char *json, const char *sections);

/* Holds no data: it asks the agent that served it, by relative URLs. */
void html_agent_page(struct buffer *out);

/* For a page of another kind: all that comes before its body, and text for between its tags. */
void html_head(struct buffer *out, const char *title);
void html_escaped(struct buffer *out, const char *text);
/* Text that keeps its layout. The title is markup. */
void html_text_section(struct buffer *out, const char *title, const char *text);
