#include "cli/run_output.h"

#include "cli/commands.h"
#include "formats/html.h"
#include "formats/json_writer.h"
#include "formats/run_summary.h"
#include "formats/secrets.h"
#include "formats/story_text.h"
#include "model/alloc.h"
#include "os/file.h"
#include "os/output_file.h"

#include <errno.h>
#include <string.h>

/* The job may yet make the folder, so this only warns. */
static void warn_if_unwritable(const char *path)
{
    const char *slash = strrchr(path, '/');
    char folder[OS_PATH_SIZE] = ".";

    if (text_equal(path, "-") || os_may_write(path))
        return;
    if (errno == ENOENT && slash)
        TEXT_FORMAT(folder, "%.*s", (int)(slash - path) + 1, path);
    if (errno != ENOENT || !os_may_write(folder))
        tell_user("%s cannot be written as things are: %s. The job runs all the same", path, strerror(errno));
}

/* Folded stacks have no first bytes of their own, but each line is a thread's name, its frames and a number. */
static bool holds_other_than_stacks(const char *path)
{
    struct os_file_info file;
    char held[4096];

    if (!os_describe_path(path, &file) || file.kind != OS_FILE_REGULAR ||
        os_read(held, sizeof held, "", "%s", path) <= 0)
        return false;

    const size_t length = strcspn(held, "\n");
    const bool is_cut = length == sizeof held - 1;

    held[length] = '\0';

    const char *count = strrchr(held, ' ');

    return !strchr(held, ';') || !(is_cut || (count && count[1] && !count[1 + strspn(count + 1, "0123456789")]));
}

static void prepare(struct export *export, const char *path, const char *start)
{
    /* The command's words are no inputs of ours: `--summary out.json -- cat out.json` is fine. */
    static const struct options no_inputs;

    if (!export_prepare(export, path, start, &no_inputs)) {
        export->path = NULL;
    } else if (path && !start[0] && !text_equal(path, "-") && holds_other_than_stacks(path)) {
        tell_user("%s holds something else, and is not overwritten; name a new file for the output", path);
        export->path = NULL;
    } else if (path) {
        warn_if_unwritable(path);
    }
}

bool run_output_is_compressed(const char *path)
{
    return path && strlen(path) >= 3 && text_equal(path + strlen(path) - 3, ".gz");
}

/* Standard output and devices may take several. */
static bool is_same_file(const char *a, const char *b)
{
    struct os_file_info x, y;

    if (!a || !b || text_equal(a, "-"))
        return false;
    if (!os_describe_path(a, &x) || !os_describe_path(b, &y))
        return text_equal(text_after(a, "./") ? a + 2 : a, text_after(b, "./") ? b + 2 : b);
    return x.kind == OS_FILE_REGULAR && x.device == y.device && x.inode == y.inode;
}

void run_output_prepare(struct run_output *output, const struct options *options)
{
    const struct {
        const char *option, *path, *start;
        struct export *export; /* the monitor writes the recording */
    } files[] = {
        { "record", options->log, NULL, NULL },
        { "trace", options->trace, run_output_is_compressed(options->trace) ? "\x1f\x8b" : "{", &output->trace },
        { "summary", options->summary, "{", &output->summary },
        { "html", options->html, "<", &output->html },
        { "stacks", options->stacks, "", &output->stacks },
    };

    output->json = options->json;
    for (size_t i = 1; i < COUNT_OF(files); i++) {
        size_t first = 0;

        while (first < i && !is_same_file(files[first].path, files[i].path))
            first++;
        if (first < i)
            tell_user("--%s is left out, as --%s writes %s", files[i].option, files[first].option, files[i].path);
        prepare(files[i].export, first < i ? NULL : files[i].path, files[i].start);
    }
}

bool run_output_needs_stdout(const struct options *options)
{
    const char *const paths[] = { options->summary, options->html, options->stacks, options->trace, options->log };

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && (text_equal(paths[i], "-") || text_after(paths[i], "/dev/") || text_after(paths[i], "/proc/")))
            return true;
    return false;
}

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

/* The page is a period's, which has no place of its own for a job's end. */
static void write_html(struct buffer *out, const struct run *run, const struct report *report, struct story story,
                       const struct buffer *sections)
{
    char first[sizeof run->command + 120];
    const char *notes[MAX_RUN_NOTES + 1] = { first };

    TEXT_FORMAT(first, "%s exited with %d after %s. Peak VRAM: %s.", run->command, run->exit_code,
                run_time_words(run->wall_s).text, words_for_bytes(run->peak_vram_mb * MIB).text);
    for (size_t i = 0; i < run->note_count; i++)
        notes[i + 1] = run->notes[i];
    story.notes = notes;
    story.note_count = run->note_count + 1;
    html_report(out, report, &story, sections->length > 0 ? sections->bytes : "");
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
        write_html(&output->html.pending, run, report, *story, &extras->sections);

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
