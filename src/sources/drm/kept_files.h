/* Files that are read on every tick, and so kept open. One that was removed or replaced is opened again. */
#pragma once

#include <stddef.h>

struct kept_files {
    const char *root;
    struct kept_file *files;
    size_t count;
};

/* As os_read and os_read_number, for directory/name. An empty directory has no files. */
long kept_read(struct kept_files *kept, const char *directory, const char *name, char *out, size_t size);
double kept_number(struct kept_files *kept, const char *directory, const char *name);
void kept_close_all(struct kept_files *kept);
