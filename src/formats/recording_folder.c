#include "formats/recording_folder.h"

#include "formats/timestamp.h"
#include "model/alloc.h"
#include "os/file.h"
#include "os/output_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each # is a digit of the time in UTC, so names sort by age. */
static const char pattern[] = "gpuwhy-########T######.###Z.jsonl.zst";

struct kept {
    char name[sizeof pattern];
    uint64_t size;
};

static void name_for(char name[sizeof pattern], double ts)
{
    const struct words time = timestamp_format(ts);
    const char *digit = time.text;

    memcpy(name, pattern, sizeof pattern);
    for (char *at = name; (at = strchr(at, '#'));) {
        digit += strcspn(digit, "0123456789");
        *at = (char)(*digit ? *digit++ : '0');
    }
}

static bool is_ours(const char *name)
{
    for (size_t i = 0; i < sizeof pattern; i++)
        if (pattern[i] == '#' ? !isdigit((unsigned char)name[i]) : name[i] != pattern[i])
            return false;
    return true;
}

static bool join(char path[OS_PATH_SIZE], const char *folder, const char *name)
{
    errno = ENAMETOOLONG;
    return snprintf(path, OS_PATH_SIZE, "%s/%s", folder, name) < OS_PATH_SIZE;
}

struct recording_file *recording_folder_add(const char *folder, double ts, char *name, size_t size)
{
    enum { ATTEMPTS = 100 };
    char path[OS_PATH_SIZE], made[sizeof pattern];

    for (int attempt = 0; attempt < ATTEMPTS && os_make_folder(folder); attempt++) {
        name_for(made, ts + attempt / 1000.0);
        text_copy(name, size, made);

        struct recording_file *file = join(path, folder, made) ? recording_file_create(path) : NULL;

        if (file || errno != EEXIST)
            return file;
    }
    return NULL;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct kept *)a)->name, ((const struct kept *)b)->name);
}

static struct kept *list_recordings(const char *folder, size_t *count)
{
    struct os_dir *dir = os_dir_open("", "%s", folder);
    struct kept *all = NULL;
    struct os_file_info info;
    char path[OS_PATH_SIZE];

    for (const char *name = NULL; (name = os_dir_next(dir));) {
        if (is_ours(name) && join(path, folder, name) && os_describe_path(path, &info) &&
            info.kind == OS_FILE_REGULAR) {
            struct kept *kept = APPEND(all, *count);

            TEXT_COPY(kept->name, name);
            kept->size = info.size;
        }
    }
    os_dir_close(dir);
    if (all)
        qsort(all, *count, sizeof *all, by_name);
    return all;
}

uint64_t recording_folder_trim(const char *folder, const char *current, double most_bytes)
{
    size_t count = 0;
    struct kept *all = list_recordings(folder, &count);
    char path[OS_PATH_SIZE];
    uint64_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += all[i].size;
    for (size_t i = 0; i < count && (double)total > most_bytes; i++)
        if (!text_equal(all[i].name, current) && join(path, folder, all[i].name) && os_remove(path))
            total -= all[i].size;
    free(all);
    return total;
}
