#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "formats/recording.h"
#include "formats/secrets.h"
#include "model/alloc.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void end_line(struct buffer *out)
{
    put_close(out, '}');
    buffer_text(out, "\n");
}

/* Takes the members that are null out of what follows from. Only a key's closing quote has a letter before it and a
 * colon after. */
static void drop_nulls(struct buffer *out, size_t from)
{
    static const char null_value[] = "\":null";
    char *kept = out->bytes + from;
    const char *next = kept;

    for (const char *found = next; (found = strstr(found, null_value));) {
        const char *key = isalnum((unsigned char)found[-1]) ? memrchr(next, '"', (size_t)(found - next)) : NULL;

        found += sizeof null_value - 1;
        if (!key)
            continue;
        memmove(kept, next, (size_t)(key - next));
        kept += key - next;
        /* One comma goes with it. */
        kept -= *found != ',' && kept[-1] == ',';
        next = found + (*found == ',');
    }

    const size_t rest = strlen(next);

    memmove(kept, next, rest + 1);
    out->length = (size_t)(kept - out->bytes) + rest;
}

/* A copy of the jobs' processes, without the readings that procs[] already has. The caller frees it. */
static struct member *members_said_once(const struct snapshot *snapshot)
{
    struct member *members = alloc_resized(NULL, snapshot->member_count, sizeof *members);

    for (size_t i = 0; i < snapshot->member_count; i++) {
        const struct proc *proc = snapshot_proc(snapshot, snapshot->members[i].pid);
        struct member *member = &members[i];

        *member = snapshot->members[i];
        if (proc && round(10 * member->cpu_pct) == round(10 * proc->value[PROC_CPU]))
            member->cpu_pct = NAN;
        if (proc && round(member->rss_mb) == proc->value[PROC_RSS])
            member->rss_mb = NAN;
    }
    return members;
}

void recording_encode(struct buffer *out, const struct report *report, double session)
{
    const size_t start = out->length;
    struct masked_report masked;
    const struct report *shown = secrets_hide(&masked, report);

    masked.snapshot.members = members_said_once(report->snapshot);
    put_open(out, NULL, '{');
    json_report_members(out, shown, &report->snapshot->markers);
    put_time(out, "session", session);
    end_line(out);
    drop_nulls(out, start);
    free(masked.snapshot.members);
    secrets_release(&masked);
}

void recording_recall(struct buffer *line, const struct marker_list *earlier)
{
    if (earlier->count == 0)
        return;
    line->length -= sizeof "}\n" - 1;

    const size_t start = line->length;

    json_markers(line, "earlier_markers", earlier);
    end_line(line);
    drop_nulls(line, start);
}
