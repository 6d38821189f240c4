#include "sources/host/reader.h"

#include "os/machine.h"
#include "os/stream.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The kernel gives a file of many records about a page at a time, so a read this long may not be the whole. */
enum { NEARLY_A_PAGE = 3072, RETRY_S = 5 };
static const double REWRITE_S = 0.001;

static long read_all(int fd, char *out, size_t size)
{
    long length = os_reread(fd, out, size);

    for (long got = length; got >= NEARLY_A_PAGE && (size_t)length + 1 < size; out[length] = '\0') {
        got = os_read_at(fd, out + length, size - 1 - (size_t)length, (uint64_t)length);
        length += got > 0 ? got : 0;
    }
    return length;
}

long reader_read(struct reader *reader, struct kept_file *file, char *out, size_t size, const char *path, ...)
{
    if (file->open || reader->now < file->retry_at) {
        const long length = read_all(file->open ? file->fd : -1, out, size);

        if (length < 0 && file->open)
            reader_release(reader, file);
        return length;
    }

    char formatted[OS_PATH_SIZE];
    va_list arguments;

    va_start(arguments, path);
    vsnprintf(formatted, sizeof formatted, path, arguments);
    va_end(arguments);
    file->fd = os_open(reader->root, "%s", formatted);

    long length = file->fd < 0 ? -1 : read_all(file->fd, out, size);

    if (length < 0)
        out[0] = '\0';
    /* A dumped file that is being rewritten is empty for a moment. Only a list of children is empty for good. */
    if (length == 0 && reader->dumped && !strstr(formatted, "children")) {
        os_sleep(REWRITE_S);
        length = read_all(file->fd, out, size);
    }
    /* Not at the first reading: growing a threaded process's descriptor table takes longer than the first frame. */
    file->open = length >= 0 && file->read_before && reader->spare_descriptors > 0 && os_is_kernel_file(file->fd);
    file->read_before = true;
    if (file->open)
        reader->spare_descriptors--;
    else
        os_close(&file->fd);
    if (length < 0 && !reader->dumped)
        file->retry_at = reader->now + RETRY_S;
    return length;
}

void reader_release(struct reader *reader, struct kept_file *file)
{
    if (file->open) {
        os_close(&file->fd);
        reader->spare_descriptors++;
    }
    *file = (struct kept_file){ 0 };
}

bool reader_due(const struct reader *reader, double *due_at, double period)
{
    /* A tick that comes a moment early still counts. */
    const double slack_s = 0.05;

    if (reader->now + slack_s < *due_at)
        return false;
    *due_at = reader->now + period;
    return true;
}
