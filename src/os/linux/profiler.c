#include "os/profiler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A user may lock 516 KiB for each CPU, so that four jobs can be sampled at once. */
enum { RING_BYTES = 64 * 1024, LARGEST_RECORD = 64 * 1024 };

/* An event that children inherit can only be mapped for one CPU at a time. */
struct ring {
    struct perf_event_mmap_page *page;
    uint64_t head, tail;
    int fd;
};

struct os_profiler {
    size_t page_bytes, ring_bytes, count;
    uint64_t record[LARGEST_RECORD / sizeof(uint64_t)];
    struct ring rings[];
};

/* What follows each record's header, for the sample_type that is asked for. */
struct sample_record {
    uint32_t pid, tid;
    uint64_t time, count, addresses[];
};

struct mapping_record {
    uint32_t pid, tid;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
    uint32_t pid, tid;
    char name[];
};

static int open_event(int pid, int cpu, double period)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)(period * 1e9),
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .exclude_callchain_kernel = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_REALTIME,
    };

    return (int)syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool add_ring(struct os_profiler *profiler, int pid, int cpu, double period)
{
    const int fd = open_event(pid, cpu, period);

    if (fd < 0)
        return errno == ENODEV; /* the CPU is offline */

    void *page = mmap(NULL, profiler->page_bytes + profiler->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (page == MAP_FAILED) {
        close(fd);
        errno = ENOMEM;
        return false;
    }
    profiler->rings[profiler->count++] = (struct ring){ .page = page, .fd = fd };
    return true;
}

struct os_profiler *os_profiler_open(int pid, double period)
{
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    struct os_profiler *profiler = calloc(1, sizeof *profiler + (size_t)cpus * sizeof(struct ring));
    bool good = true;

    if (!profiler)
        return NULL;
    profiler->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    profiler->ring_bytes = profiler->page_bytes > RING_BYTES ? profiler->page_bytes : RING_BYTES;
    for (int cpu = 0; good && cpu < cpus; cpu++)
        good = add_ring(profiler, pid, cpu, period);
    if (good && profiler->count > 0)
        return profiler;

    const int error = errno;

    os_profiler_close(profiler);
    errno = error;
    return NULL;
}

void os_profiler_close(struct os_profiler *profiler)
{
    for (size_t i = 0; profiler && i < profiler->count; i++) {
        munmap(profiler->rings[i].page, profiler->page_bytes + profiler->ring_bytes);
        close(profiler->rings[i].fd);
    }
    free(profiler);
}

/* Records are made of whole words, so no word is split by the ring's end. */
static uint64_t word_at(const struct os_profiler *profiler, const struct ring *ring, size_t index)
{
    const uint64_t *words = (const uint64_t *)((const char *)ring->page + profiler->page_bytes);

    return words[(ring->tail / sizeof *words + index) % (profiler->ring_bytes / sizeof *words)];
}

static struct perf_event_header next_header(const struct os_profiler *profiler, const struct ring *ring)
{
    const uint64_t word = word_at(profiler, ring, 0);
    struct perf_event_header header;

    memcpy(&header, &word, sizeof header);
    return header;
}

/* A sample has its time near its start, and any other record at its end. */
static int64_t next_time(const struct os_profiler *profiler, const struct ring *ring)
{
    const struct perf_event_header header = next_header(profiler, ring);

    return (int64_t)word_at(profiler, ring, header.type == PERF_RECORD_SAMPLE ? 2 : header.size / sizeof(uint64_t) - 1);
}

static void read_sample(const struct sample_record *sample, struct os_profile_event *event)
{
    size_t marks = 0;

    while (marks < sample->count && sample->addresses[marks] >= PERF_CONTEXT_MAX)
        marks++;
    *event = (struct os_profile_event){ .kind = PROFILE_SAMPLE, .pid = (int)sample->pid, .tid = (int)sample->tid };
    event->addresses = sample->addresses + marks;
    event->count = sample->count - marks;
}

static void read_mapping(const struct mapping_record *mapping, struct os_profile_event *event)
{
    *event = (struct os_profile_event){
        .kind = PROFILE_MAPPING,
        .pid = (int)mapping->pid,
        .tid = (int)mapping->tid,
        .start = mapping->start,
        .length = mapping->length,
        .offset = mapping->offset,
        .inode = mapping->inode,
        .name = mapping->path,
    };
}

static bool read_record(struct perf_event_header header, const void *body, struct os_profile_event *event)
{
    const struct task_record *task = body;
    const struct name_record *name = body;

    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        read_sample(body, event);
        return true;
    case PERF_RECORD_MMAP2:
        read_mapping(body, event);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        *event = (struct os_profile_event){ .pid = (int)task->pid, .tid = (int)task->tid };
        event->kind = header.type == PERF_RECORD_FORK ? PROFILE_FORK : PROFILE_EXIT;
        event->parent_pid = (int)task->parent_pid;
        event->parent_tid = (int)task->parent_tid;
        return true;
    case PERF_RECORD_COMM:
        *event = (struct os_profile_event){ .kind = PROFILE_NAME, .pid = (int)name->pid, .tid = (int)name->tid };
        event->name = name->name;
        event->by_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        return true;
    case PERF_RECORD_LOST:
        *event = (struct os_profile_event){ .kind = PROFILE_LOST, .count = ((const uint64_t *)body)[1] };
        return true;
    default:
        return false;
    }
}

static struct ring *earliest(struct os_profiler *profiler)
{
    struct ring *found = NULL;

    for (struct ring *ring = profiler->rings; ring < profiler->rings + profiler->count; ring++)
        if (ring->tail < ring->head && (!found || next_time(profiler, ring) < next_time(profiler, found)))
            found = ring;
    return found;
}

void os_profiler_drain(struct os_profiler *profiler, os_profile_listener *heard, void *context)
{
    for (struct ring *ring = profiler->rings; ring < profiler->rings + profiler->count; ring++)
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    for (struct ring *ring = NULL; (ring = earliest(profiler));) {
        const struct perf_event_header header = next_header(profiler, ring);
        const int64_t time = next_time(profiler, ring);
        struct os_profile_event event;

        for (size_t i = 1; i < header.size / sizeof(uint64_t); i++)
            profiler->record[i - 1] = word_at(profiler, ring, i);
        ring->tail = header.size ? ring->tail + header.size : ring->head;
        __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
        if (read_record(header, profiler->record, &event)) {
            event.time = time;
            heard(context, &event);
        }
    }
}
