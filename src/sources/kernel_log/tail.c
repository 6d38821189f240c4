#include "sources/kernel_log/tail.h"

#include "os/file.h"

#include <errno.h>
#include <string.h>

/* Of a larger file only the end is read, since the first frame waits for it. */
enum { MOST_HISTORY_BYTES = 64 * 1024 * 1024 };

static void start_over(struct tail *tail)
{
    tail->offset = tail->file.size > MOST_HISTORY_BYTES ? tail->file.size - MOST_HISTORY_BYTES : 0;
    tail->mark_length = tail->chunk_at = tail->chunk_length = tail->line_length = 0;
    tail->error = 0;
    tail->ended = tail->caught_up = false;
}

void tail_follow(struct tail *tail, int fd)
{
    os_close(&tail->fd);
    tail->fd = fd;
    if (fd < 0 || !os_describe(fd, &tail->file))
        tail->file = (struct os_file_info){ .kind = OS_FILE_OTHER };
    start_over(tail);
}

/* The size would not show a file that was emptied and has grown again since. */
void tail_notice_truncation(struct tail *tail)
{
    char now[TAIL_MARK_SIZE];
    const size_t length = tail->mark_length;

    if (length > 0 && (os_read_at(tail->fd, now, length, tail->offset - length) != (long)length ||
                       memcmp(now, tail->mark, length) != 0)) {
        os_describe(tail->fd, &tail->file);
        start_over(tail);
    }
}

bool tail_fill(struct tail *tail)
{
    const bool regular = tail->file.kind == OS_FILE_REGULAR;
    const long got = regular ? os_read_at(tail->fd, tail->chunk, sizeof tail->chunk, tail->offset)
                             : os_read_next(tail->fd, tail->chunk, sizeof tail->chunk);

    tail->error = got < 0 && errno != EAGAIN ? errno : 0;
    tail->ended = got == 0;
    tail->caught_up |= got <= 0;
    tail->chunk_at = 0;
    tail->chunk_length = got > 0 ? (size_t)got : 0;
    if (regular && got > 0) {
        tail->offset += tail->chunk_length;
        tail->mark_length = got < TAIL_MARK_SIZE ? tail->chunk_length : TAIL_MARK_SIZE;
        memcpy(tail->mark, tail->chunk + tail->chunk_length - tail->mark_length, tail->mark_length);
    }
    return got > 0;
}

const char *tail_next_line(struct tail *tail)
{
    while (tail->chunk_at < tail->chunk_length) {
        const char byte = tail->chunk[tail->chunk_at++];

        if (byte == '\n') {
            const char *line = tail_unended_line(tail);

            tail_drop_unended_line(tail);
            return line;
        }
        /* A crash, or a writer that missed a truncation, leaves runs of NUL in a log. */
        if (byte && tail->line_length + 1 < sizeof tail->line)
            tail->line[tail->line_length++] = byte;
    }
    return NULL;
}

const char *tail_unended_line(struct tail *tail)
{
    tail->line[tail->line_length] = '\0';
    return tail->line;
}

void tail_drop_unended_line(struct tail *tail)
{
    tail->line_length = 0;
}
