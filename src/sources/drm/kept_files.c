#include "sources/drm/kept_files.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"
#include "os/stream.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct kept_file {
    char *path;
    int fd;
};

static struct kept_file *file_at(struct kept_files *kept, const char *path)
{
    for (size_t i = 0; i < kept->count; i++)
        if (text_equal(kept->files[i].path, path))
            return &kept->files[i];

    struct kept_file *file = APPEND(kept->files, kept->count);

    *file = (struct kept_file){ .path = alloc_string(path), .fd = -1 };
    return file;
}

long kept_read(struct kept_files *kept, const char *directory, const char *name, char *out, size_t size)
{
    char path[OS_PATH_SIZE];
    struct os_file_info info;

    if (!directory[0])
        return os_reread(-1, out, size);
    snprintf(path, sizeof path, "%s/%s", directory, name);

    struct kept_file *file = file_at(kept, path);

    if (file->fd >= 0 && os_describe(file->fd, &info) && !info.removed) {
        const long length = os_reread(file->fd, out, size);

        /* That is how sysfs says that the file is gone. */
        if (length >= 0 || errno != ENODEV)
            return length;
    }
    os_close(&file->fd);
    file->fd = os_open(kept->root, "%s", path);
    return os_reread(file->fd, out, size);
}

double kept_number(struct kept_files *kept, const char *directory, const char *name)
{
    char text[64];
    char *end = NULL;

    kept_read(kept, directory, name, text, sizeof text);

    const double number = strtod(text, &end);

    return end != text && isfinite(number) ? number : NAN;
}

void kept_close_all(struct kept_files *kept)
{
    for (size_t i = 0; i < kept->count; i++) {
        os_close(&kept->files[i].fd);
        free(kept->files[i].path);
    }
    free(kept->files);
    *kept = (struct kept_files){ .root = kept->root };
}
