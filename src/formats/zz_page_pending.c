/* Stands in until the page exists: the linker prefers any earlier member of the archive. */
#include "formats/html.h"

void html_report(struct buffer *out, const struct report *report, const struct story *story)
{
    (void)report;
    (void)story;
    buffer_text(out, "<p>This build has no HTML report.\n");
}
