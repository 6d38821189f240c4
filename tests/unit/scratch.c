#include "scratch.h"

#include "unit.h"

#include "os/file.h"
#include "os/tree.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char scratch_root[OS_PATH_SIZE];

int scratch_create(void **state)
{
    const char *folder = getenv("TMPDIR");

    (void)state;
    TEXT_FORMAT(scratch_root, "%s/gpuwhy-test-XXXXXX", folder ? folder : "/tmp");
    return mkdtemp(scratch_root) ? 0 : -1;
}

int scratch_remove(void **state)
{
    (void)state;
    scratch_delete("");
    return 0;
}

const char *scratch_path(const char *path)
{
    static char whole[OS_PATH_SIZE];

    TEXT_FORMAT(whole, "%s%s", scratch_root, path);
    return whole;
}

void scratch_write_bytes(const char *path, const void *bytes, size_t length)
{
    unlink(scratch_path(path));
    assert_true(os_tree_write(scratch_root, path, bytes, length));
}

void scratch_write(const char *path, const char *format, ...)
{
    char text[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    scratch_write_bytes(path, text, strlen(text));
}

void scratch_edit(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(scratch_path(path), mode);

    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

void scratch_link(const char *path, const char *target)
{
    assert_true(os_tree_link(scratch_root, path, target));
}

static int delete_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void scratch_delete(const char *path)
{
    assert_int_equal(nftw(scratch_path(path), delete_one, 16, FTW_DEPTH | FTW_PHYS), 0);
}
