#include "cli/export.h"

#include "cli/commands.h"
#include "os/file.h"
#include "os/output_file.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

enum { DRAIN_BYTES = 256 * 1024 };

static bool is_an_input(const struct os_file_info *file, const struct options *options)
{
    for (size_t i = 0; i < options->argument_count; i++) {
        const char *path = options->arguments[i];
        struct os_file_info input;

        if ((text_equal(path, "-") ? os_describe(0, &input) : os_describe_path(path, &input)) &&
            input.device == file->device && input.inode == file->inode)
            return true;
    }
    return false;
}

bool export_prepare(struct export *export, const char *path, const char *start, const struct options *options)
{
    struct os_file_info file;
    char held[64];

    *export = (struct export){ .path = path, .fd = -1 };
    if (!path || text_equal(path, "-") || !os_describe_path(path, &file) || file.kind != OS_FILE_REGULAR)
        return true;
    if (is_an_input(&file, options)) {
        fail_with("%s is one of the files to explain, so it cannot take the output", path);
        return false;
    }
    if (os_read(held, sizeof held, "", "%s", path) > 0 && strncasecmp(held, start, strlen(start)) != 0) {
        fail_with("%s holds something else, and is not overwritten; name a new file for the output", path);
        return false;
    }
    return true;
}

static bool write_pending(struct export *export)
{
    if (export->fd < 0 && !export->error)
        export->fd = os_output_open(export->path, OS_OUTPUT_REPLACE);
    if (!export->error && (export->fd < 0 || !os_write(export->fd, export->pending.bytes, export->pending.length)))
        export->error = errno;
    export->pending.length = 0;
    return !export->error;
}

bool export_drain(struct export *export)
{
    return export->pending.length < DRAIN_BYTES || write_pending(export);
}

bool export_finish(struct export *export)
{
    if (export->path && write_pending(export) && !os_output_close(&export->fd))
        export->error = errno;
    if (export->error)
        fail_with("cannot write %s: %s", text_equal(export->path, "-") ? "the output" : export->path,
                  strerror(export->error));
    return !export->error;
}

void export_close(struct export *export)
{
    struct os_file_info file;

    if (export->fd >= 0 && !text_equal(export->path, "-") && os_describe(export->fd, &file) &&
        file.kind == OS_FILE_REGULAR)
        os_truncate(export->fd, 0);
    os_close(&export->fd);
    buffer_free(&export->pending);
}
