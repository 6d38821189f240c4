#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "formats/recording.h"
#include "formats/secrets.h"

static void end_line(struct buffer *out)
{
    put_close(out, '}');
    buffer_text(out, "\n");
}

void recording_encode(struct buffer *out, const struct report *report, double session)
{
    struct masked_report masked;

    put_open(out, NULL, '{');
    json_report_members(out, secrets_hide(&masked, report), &report->snapshot->markers);
    put_time(out, "session", session);
    end_line(out);
    secrets_release(&masked);
}

void recording_recall(struct buffer *line, const struct marker_list *earlier)
{
    if (earlier->count == 0)
        return;
    line->length -= sizeof "}\n" - 1;
    json_markers(line, "earlier_markers", earlier);
    end_line(line);
}
