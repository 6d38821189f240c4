#include "formats/journal.h"

#include "model/alloc.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/output_file.h"
#include "os/thread.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DISK_PATIENCE_S = 2, MOST_WAITING_BYTES = 1024 * 1024 };

struct journal {
    int fd; /* the thread's */

    struct os_mutex *mutex;
    struct os_condition *changed;
    struct buffer waiting;
    int error;
    bool stopping, stopped;
};

/* The end is looked up each time, since logrotate may have emptied the file. */
static int append(int fd, const struct buffer *lines)
{
    struct os_file_info file;
    char last = '\n';

    if (!os_describe(fd, &file))
        return errno;
    if (file.kind != OS_FILE_REGULAR)
        return os_write(fd, lines->bytes, lines->length) ? 0 : errno;
    if (file.size > 0)
        os_read_at(fd, &last, 1, file.size - 1);

    const size_t mend = last != '\n';

    if (os_write_at(fd, "\n", mend, file.size) && os_write_at(fd, lines->bytes, lines->length, file.size + mend))
        return 0;

    const int error = errno;

    os_truncate(fd, file.size);
    return error;
}

static void run(void *argument)
{
    struct journal *journal = argument;

    os_lock(journal->mutex);
    while (!journal->stopping || journal->waiting.length > 0) {
        struct buffer lines = journal->waiting;

        if (lines.length == 0) {
            os_condition_wait(journal->changed, journal->mutex, INFINITY);
            continue;
        }
        journal->waiting = (struct buffer){ 0 };
        os_unlock(journal->mutex);

        const int error = append(journal->fd, &lines);

        buffer_free(&lines);
        os_lock(journal->mutex);
        journal->error = error;
    }
    journal->stopped = true;
    os_condition_broadcast(journal->changed);
    os_unlock(journal->mutex);
}

static void free_journal(struct journal *journal)
{
    os_close(&journal->fd);
    os_condition_free(journal->changed);
    os_mutex_free(journal->mutex);
    free(journal);
}

struct journal *journal_open(const char *path, char *error, size_t size)
{
    struct journal *journal = alloc_zeroed(1, sizeof *journal);
    const char *problem = NULL;

    *journal = (struct journal){ .mutex = os_mutex_new(), .changed = os_condition_new() };
    journal->fd = os_output_open(path, OS_OUTPUT_KEEP);
    if (journal->fd < 0)
        problem = strerror(errno);
    else if (!os_claim(journal->fd))
        problem = "another gpuwhy is writing to it";
    else if (!os_thread_start(run, journal))
        problem = "no thread can be started";
    if (!problem)
        return journal;
    text_format(error, size, "cannot write to %s: %s", path, problem);
    free_journal(journal);
    return NULL;
}

int journal_close(struct journal *journal)
{
    const double deadline = os_monotonic() + DISK_PATIENCE_S;

    os_lock(journal->mutex);
    journal->stopping = true;
    os_condition_broadcast(journal->changed);
    while (!journal->stopped && os_monotonic() < deadline)
        os_condition_wait(journal->changed, journal->mutex, deadline);

    const bool stopped = journal->stopped;
    const int error = stopped ? journal->error : ETIMEDOUT;

    os_unlock(journal->mutex);
    if (stopped)
        free_journal(journal);
    return error;
}

void journal_add(struct journal *journal, const struct buffer *lines)
{
    if (lines->length == 0)
        return;
    os_lock(journal->mutex);
    if (journal->waiting.length < MOST_WAITING_BYTES)
        buffer_add(&journal->waiting, lines->bytes, lines->length);
    else
        journal->error = ETIMEDOUT;
    os_condition_broadcast(journal->changed);
    os_unlock(journal->mutex);
}

int journal_error(struct journal *journal)
{
    os_lock(journal->mutex);

    const int error = journal->error;

    os_unlock(journal->mutex);
    return error;
}
