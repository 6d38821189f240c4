#include "cli/run_paths.h"

#include "cli/commands.h"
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

bool run_path_is_compressed(const char *path)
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

static bool is_redirected_to(int stream, const char *path)
{
    struct os_file_info x, y;

    return os_describe(stream, &x) && x.kind == OS_FILE_REGULAR && os_describe_path(path, &y) && x.device == y.device &&
           x.inode == y.inode;
}

/* To open the job's own log anew, as /dev/stdout does, would empty it. */
static const char *sparing_streams(const char *path)
{
    if (is_redirected_to(OS_STDOUT, path))
        return "-";
    if (!is_redirected_to(OS_STDERR, path))
        return path;
    tell_user("%s is the job's standard error, and is not overwritten; --json puts the summary there", path);
    return NULL;
}

static void check(struct export *export, const char *start)
{
    /* The command's words are no inputs of ours: `--summary out.json -- cat out.json` is fine. */
    static const struct options no_inputs;

    if (!export_prepare(export, export->path, start, &no_inputs))
        export->path = NULL;
}

void run_paths_check(struct run_output *output)
{
    const char *stacks = output->stacks.path;

    check(&output->trace, run_path_is_compressed(output->trace.path) ? "\x1f\x8b" : "{");
    check(&output->summary, "{\"ts\":");
    check(&output->html, "<");
    if (stacks && !text_equal(stacks, "-") && holds_other_than_stacks(stacks)) {
        tell_user("%s holds something else, and is not overwritten; name a new file for the output", stacks);
        output->stacks.path = NULL;
    }
}

void run_paths_choose(struct run_output *output, const struct options *options)
{
    const struct {
        const char *option, *path;
        struct export *export; /* the monitor writes the recording */
    } files[] = {
        { "record", options->log, NULL },
        { "trace", options->trace, &output->trace },
        { "summary", options->summary, &output->summary },
        { "html", options->html, &output->html },
        { "stacks", options->stacks, &output->stacks },
    };

    for (size_t i = 1; i < COUNT_OF(files); i++) {
        const char *path = files[i].path;
        size_t first = 0;

        while (first < i && !is_same_file(files[first].path, path))
            first++;
        if (first < i)
            tell_user("--%s is left out, as --%s writes %s", files[i].option, files[first].option, path);
        *files[i].export = (struct export){ .path = path && first == i ? sparing_streams(path) : NULL, .fd = -1 };
    }
    run_paths_check(output);
    for (size_t i = 1; i < COUNT_OF(files); i++)
        if (files[i].export->path)
            warn_if_unwritable(files[i].export->path);
}

bool run_paths_need_stdout(const struct run_output *output, const struct options *options)
{
    const char *const paths[] = { output->summary.path, output->html.path, output->stacks.path, output->trace.path,
                                  options->log };

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && (text_equal(paths[i], "-") || text_after(paths[i], "/dev/") || text_after(paths[i], "/proc/")))
            return true;
    return false;
}
