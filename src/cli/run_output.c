#include "cli/run_output.h"

#include "cli/commands.h"
#include "formats/html.h"
#include "formats/json_writer.h"
#include "formats/run_summary.h"
#include "formats/secrets.h"
#include "formats/story_text.h"
#include "os/output_file.h"

static void write_json(struct buffer *out, const struct run *run, const struct report *report,
                       const struct story *story, const struct buffer *members)
{
    put_open(out, NULL, '{');
    story_json_members(out, report, story);
    run_json(out, run);
    if (members->length > 0)
        buffer_printf(out, ",%s", members->bytes);
    put_close(out, '}');
    buffer_text(out, "\n");
}

static void write_html(struct buffer *out, const struct run *run, const struct report *report,
                       const struct story *story, const struct buffer *more)
{
    struct buffer sections = { 0 };

    run_html_section(&sections, run);
    buffer_text(&sections, more->length > 0 ? more->bytes : "");
    html_report(out, report, story, sections.bytes);
    buffer_free(&sections);
}

void run_output_write(struct run_output *output, const struct run *run, const struct report *report,
                      const struct story *story, const struct run_extras *extras)
{
    struct masked_report masked;
    struct buffer told = { 0 };

    report = secrets_hide(&masked, report);
    if (output->json) {
        write_json(&told, run, report, story, &extras->members);
    } else {
        buffer_text(&told, "\n");
        run_text(&told, run, report);
        buffer_text(&told, extras->text.length > 0 ? extras->text.bytes : "");
    }
    if (output->summary.path)
        write_json(&output->summary.pending, run, report, story, &extras->members);
    if (output->html.path)
        write_html(&output->html.pending, run, report, story, &extras->sections);

    /* The files come first: a pipe on standard error may have no reader left, or one that is stuck. */
    export_finish(&output->summary);
    export_finish(&output->html);
    export_finish(&output->stacks);
    os_write(OS_STDERR, told.bytes, told.length);
    buffer_free(&told);
    secrets_release(&masked);
}

void run_output_close(struct run_output *output)
{
    export_close(&output->summary);
    export_close(&output->html);
    export_close(&output->stacks);
    export_close(&output->trace);
}

void run_extras_free(struct run_extras *extras)
{
    buffer_free(&extras->text);
    buffer_free(&extras->members);
    buffer_free(&extras->sections);
}
