#include "trace/sorter.h"

#include "model/alloc.h"
#include "os/file.h"
#include "os/output_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW_RECORDS = 1024 };

struct run {
    const struct record *at, *end;
    uint64_t offset, end_offset; /* of what is still in the file */
    struct record *window;
};

struct sorter {
    struct record *held, *spare;
    size_t held_count, run_length;
    int fd, error;
    size_t stored_runs;

    struct run *runs; /* a heap of those that have more; NULL before the first walk */
    struct record *windows;
    size_t run_count;
    bool advance;
};

struct sorter *sorter_new(size_t run_length)
{
    struct sorter *sorter = alloc_zeroed(1, sizeof *sorter);

    /* Pages that a small trace never touches cost nothing. */
    sorter->held = alloc_zeroed(run_length, sizeof *sorter->held);
    sorter->spare = alloc_zeroed(run_length / 2 + 1, sizeof *sorter->spare);
    sorter->run_length = run_length;
    sorter->fd = -1;
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    os_close(&sorter->fd);
    free(sorter->held);
    free(sorter->spare);
    free(sorter->runs);
    free(sorter->windows);
    free(sorter);
}

/* Ties go to the host, whose call causes the work; then by what does not depend on the order of the input. */
static bool precedes(const struct record *a, const struct record *b)
{
    if (a->start != b->start)
        return a->start < b->start;
    if (is_on_gpu(a->role) != is_on_gpu(b->role))
        return is_on_gpu(b->role);
    if (a->end != b->end)
        return a->end > b->end;
    return a->role != b->role ? a->role < b->role : a->correlation < b->correlation;
}

/* Only the part where the two halves overlap is moved, so input that is roughly in order costs little. */
static void merge(struct record *left, struct record *right, const struct record *end, struct record *spare)
{
    struct record *out = right;

    while (out > left && precedes(right, out - 1))
        out--;

    const struct record *taken = spare, *taken_end = spare + (right - out);

    memcpy(spare, out, (size_t)(right - out) * sizeof *out);
    while (taken < taken_end)
        *out++ = right < end && precedes(right, taken) ? *right++ : *taken++;
}

/* The recursion is only as deep as the logarithm of count. NOLINTNEXTLINE(misc-no-recursion) */
static void sort(struct record *records, size_t count, struct record *spare)
{
    const size_t half = count / 2;

    if (count < 2)
        return;
    sort(records, half, spare);
    sort(records + half, count - half, spare);
    if (precedes(records + half, records + half - 1))
        merge(records, records + half, records + count, spare);
}

static bool spill(struct sorter *sorter)
{
    if (sorter->error)
        return false;
    sort(sorter->held, sorter->held_count, sorter->spare);
    if (sorter->fd < 0)
        sorter->fd = os_scratch_open();
    if (sorter->fd < 0 ||
        !os_write(sorter->fd, (const char *)sorter->held, sorter->held_count * sizeof *sorter->held)) {
        sorter->error = errno;
        return false;
    }
    sorter->stored_runs++;
    sorter->held_count = 0;
    return true;
}

bool sorter_add(struct sorter *sorter, const struct record *record)
{
    if (sorter->held_count == sorter->run_length && !spill(sorter))
        return false;
    sorter->held[sorter->held_count++] = *record;
    return true;
}

int sorter_error(const struct sorter *sorter)
{
    return sorter->error;
}

/* Returns whether the run has more. */
static bool refill(struct sorter *sorter, struct run *run)
{
    const uint64_t left = run->end_offset - run->offset, room = WINDOW_RECORDS * sizeof *run->window;
    const size_t size = (size_t)(left < room ? left : room);

    if (size == 0)
        return false;
    if (os_read_at(sorter->fd, (char *)run->window, size, run->offset) != (long)size) {
        sorter->error = EIO;
        return false;
    }
    run->offset += size;
    run->at = run->window;
    run->end = run->window + size / sizeof *run->window;
    return true;
}

static void sift_down(struct sorter *sorter, size_t at)
{
    struct run *runs = sorter->runs;

    for (size_t child = 2 * at + 1; child < sorter->run_count; at = child, child = 2 * at + 1) {
        child += child + 1 < sorter->run_count && precedes(runs[child + 1].at, runs[child].at);
        if (!precedes(runs[child].at, runs[at].at))
            return;

        const struct run later = runs[at];

        runs[at] = runs[child];
        runs[child] = later;
    }
}

void sorter_rewind(struct sorter *sorter)
{
    const uint64_t run_size = sorter->run_length * sizeof *sorter->held;

    if (!sorter->runs) {
        sort(sorter->held, sorter->held_count, sorter->spare);
        sorter->runs = alloc_zeroed(sorter->stored_runs + 1, sizeof *sorter->runs);
        sorter->windows = alloc_zeroed(sorter->stored_runs * WINDOW_RECORDS + 1, sizeof *sorter->windows);
    }
    sorter->run_count = 0;
    sorter->advance = false;
    for (size_t i = 0; i < sorter->stored_runs; i++) {
        struct run *run = &sorter->runs[sorter->run_count];

        *run = (struct run){ .offset = i * run_size,
                             .end_offset = (i + 1) * run_size,
                             .window = sorter->windows + i * WINDOW_RECORDS };
        sorter->run_count += refill(sorter, run);
    }
    if (sorter->held_count > 0)
        sorter->runs[sorter->run_count++] =
            (struct run){ .at = sorter->held, .end = sorter->held + sorter->held_count };
    for (size_t i = sorter->run_count / 2; i-- > 0;)
        sift_down(sorter, i);
}

const struct record *sorter_next(struct sorter *sorter)
{
    struct run *first = sorter->runs;

    if (sorter->advance) {
        if (++first->at == first->end && !refill(sorter, first))
            *first = sorter->runs[--sorter->run_count];
        sift_down(sorter, 0);
    }
    sorter->advance = sorter->run_count > 0;
    return sorter->advance ? first->at : NULL;
}
