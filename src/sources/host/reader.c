#include "sources/host/reader.h"

#include "os/machine.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { RETRY_S = 5 };

long reader_read(struct reader *reader, struct kept_file *file, char *out, size_t size, const char *path, ...)
{
    if (file->open || reader->now < file->retry_at) {
        const long length = os_reread(file->open ? file->fd : -1, out, size);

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

    const long length = os_reread(file->fd, out, size);

    /* Not at the first reading: growing a threaded process's descriptor table takes longer than the first frame. */
    file->open = length > 0 && file->read_before && reader->spare_descriptors > 0 && os_is_kernel_file(file->fd);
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

void rate_update(struct rate *rate, double total, double now)
{
    if (now <= rate->at)
        return;
    rate->growth = rate->at > 0 && total >= rate->total ? (total - rate->total) / (now - rate->at) : NAN;
    rate->total = total;
    rate->at = now;
}

double rate_per_second(const struct rate *rate)
{
    return rate->at > 0 ? rate->growth : NAN;
}

void sum_known(double *sum, double term)
{
    if (!isnan(term))
        *sum = isnan(*sum) ? term : *sum + term;
}
