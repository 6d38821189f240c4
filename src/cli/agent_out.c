#include "cli/agent_out.h"

#include "cli/commands.h"
#include "formats/journal.h"
#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "formats/recorder.h"
#include "formats/secrets.h"
#include "model/alloc.h"
#include "os/file.h"
#include "os/output_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct agent_out {
    const char *folder;
    struct journal *snapshots, *hints;
    bool has_begun;
    int told_error;
};

static struct journal *open_in(const char *folder, const char *name)
{
    char error[OS_PATH_SIZE];
    struct buffer joined = { 0 };

    buffer_printf(&joined, "%s/%s", folder, name);

    struct journal *journal = journal_open(joined.bytes, error, sizeof error);

    if (!journal)
        fail_with("--out: %s", error);
    buffer_free(&joined);
    return journal;
}

struct agent_out *agent_out_open(const char *folder)
{
    struct agent_out *out = alloc_zeroed(1, sizeof *out);

    out->folder = folder;
    if (!os_make_folder(folder))
        fail_with("--out: cannot make %s: %s", folder, strerror(errno));
    else if ((out->snapshots = open_in(folder, "snapshots.jsonl")) && (out->hints = open_in(folder, "hints.jsonl")))
        return out;
    agent_out_close(out);
    return NULL;
}

static void tell_change(struct agent_out *out, int error)
{
    if (error && error != out->told_error)
        tell_user("cannot write to %s: %s", out->folder, recorder_error_words(error));
    else if (!error && out->told_error)
        tell_user("writing to %s has resumed", out->folder);
    out->told_error = error;
}

static void end_line(struct buffer *lines)
{
    put_close(lines, '}');
    buffer_text(lines, "\n");
}

static void add_hint(struct journal *journal, const struct hint *hint, double ts)
{
    struct buffer line = { 0 };

    put_open(&line, NULL, '{');
    put_time(&line, "ts", ts);
    json_hint(&line, "hint", hint);
    end_line(&line);
    journal_add(journal, &line);
    buffer_free(&line);
}

void agent_out_add(struct agent_out *out, const struct report *report)
{
    struct masked_report masked;
    const struct report *shown = secrets_hide(&masked, report);
    const int error = journal_error(out->snapshots);
    struct buffer line = { 0 };

    tell_change(out, error ? error : journal_error(out->hints));
    put_open(&line, NULL, '{');
    json_report_members(&line, shown, out->has_begun ? &report->snapshot->markers : report->markers);
    end_line(&line);
    journal_add(out->snapshots, &line);
    for (size_t i = 0; i < shown->hint_count; i++)
        add_hint(out->hints, &shown->hints[i], report->snapshot->ts);
    out->has_begun = true;
    buffer_free(&line);
    secrets_release(&masked);
}

bool agent_out_close(struct agent_out *out)
{
    const int first = out->snapshots ? journal_close(out->snapshots) : 0;
    const int second = out->hints ? journal_close(out->hints) : 0;

    tell_change(out, first ? first : second);
    free(out);
    return !first && !second;
}
