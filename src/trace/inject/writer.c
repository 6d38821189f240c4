#include "trace/inject/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum { PENDING_SIZE = 512 * 1024, NAME_PROBES = 4 };
/* The job needs the disk more than we do, so we leave it this much, or a twentieth of a small one. */
enum { SPARE_BYTES = 256 << 20, SPARE_PARTS = 20 };

static struct {
    char path[PATH_MAX];
    struct spool_header header, saved_header;
    uint64_t offset, time;
    uint8_t pending[PENDING_SIZE];
    size_t length, pending_events;
    int failure; /* the errno of the last save, or 0 */
    int last_loss;
    struct {
        const char *address;
        char *copy;
    } names[SPOOL_NAME_SLOTS];
} spool;

struct spool_header *writer_open(const char *folder)
{
    struct timespec now;

    /* A pid comes again after an exec, and in other containers. */
    clock_gettime(CLOCK_REALTIME, &now);
    if (snprintf(spool.path, sizeof spool.path, "%s/%d-%lld%09ld" SPOOL_SUFFIX, folder, (int)getpid(),
                 (long long)now.tv_sec, now.tv_nsec) >= (int)sizeof spool.path)
        return NULL;
    memcpy(spool.header.magic, SPOOL_MAGIC, sizeof spool.header.magic);
    spool.offset = sizeof spool.header;
    return &spool.header;
}

/* Returns 0 or an errno. */
static int write_at(int fd, const void *bytes, size_t length, uint64_t offset)
{
    struct rlimit limit;

    /* Writing past the limit would kill the job with SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + length > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < length;) {
        const ssize_t written = pwrite(fd, (const char *)bytes + done, length - done, (off_t)(offset + done));

        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return written == 0 ? ENOSPC : errno;
    }
    return 0;
}

static bool is_nearly_full(int fd)
{
    struct statvfs disk;

    if (fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0)
        return false;

    const uint64_t part = (uint64_t)disk.f_blocks * disk.f_frsize / SPARE_PARTS;

    return (uint64_t)disk.f_bavail * disk.f_frsize < spool.length + (part < SPARE_BYTES ? part : SPARE_BYTES);
}

/* All or none, so that what is counted as dropped is not in the file. */
static int save_records(int fd)
{
    const int failure = is_nearly_full(fd) ? ENOSPC : write_at(fd, spool.pending, spool.length, spool.offset);

    if (!failure) {
        spool.offset += spool.length;
        spool.length = spool.pending_events = 0;
    } else if (lseek(fd, 0, SEEK_END) > (off_t)spool.offset && ftruncate(fd, (off_t)spool.offset) != 0) {
        return errno;
    }
    return failure;
}

/* The header tells how things stand if this is the last save. */
static struct spool_header header_now(void)
{
    struct spool_header header = spool.header;
    const int reason = spool.failure ? spool.failure : spool.last_loss;

    header.dropped += spool.pending_events;
    if (reason)
        snprintf(header.problem, sizeof header.problem, "part of its trace could not be written: %s",
                 reason == ENOSPC ? "the disk is nearly full" : strerror(reason));
    return header;
}

/* No descriptor is kept, as a job may close all that it has and use their numbers again. */
void writer_save(void)
{
    struct spool_header header = header_now();

    if (spool.length == 0 && memcmp(&header, &spool.saved_header, sizeof header) == 0)
        return;

    const int fd = open(spool.path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (fd < 0) {
        spool.failure = errno;
        return;
    }
    spool.failure = spool.length > 0 ? save_records(fd) : 0;
    header = header_now();
    if (memcmp(&header, &spool.saved_header, sizeof header) != 0 && write_at(fd, &header, sizeof header, 0) == 0)
        spool.saved_header = header;
    close(fd);
}

bool writer_has_room(void)
{
    const size_t most = PENDING_SIZE - 2 * SPOOL_LONGEST_RECORD;

    if (spool.length > most && !spool.failure)
        writer_save();
    if (spool.length <= most)
        return true;
    spool.header.dropped++;
    spool.last_loss = spool.failure;
    return false;
}

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

static void put_record(enum spool_type type, uint64_t first, const uint64_t *numbers)
{
    uint8_t *at = spool.pending + spool.length;

    *at++ = (uint8_t)type;
    at = put_number(at, first);
    for (int i = 1; i < spool_number_counts[type]; i++)
        at = put_number(at, numbers[i]);
    spool.length = (size_t)(at - spool.pending);
}

void writer_add(enum spool_type type, const uint64_t *numbers)
{
    const uint64_t step = numbers[0] - spool.time;

    put_record(type, numbers[0] < spool.time ? ~(step << 1) : step << 1, numbers);
    spool.time = numbers[0];
    spool.pending_events++;
}

static size_t slot_for(const char *name)
{
    const size_t home = (size_t)((uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15) >> 40) % SPOOL_NAME_SLOTS;

    for (size_t probe = 0; probe < NAME_PROBES; probe++) {
        const size_t slot = (home + probe) % SPOOL_NAME_SLOTS;

        if (spool.names[slot].address == name || !spool.names[slot].address)
            return slot;
    }
    return home;
}

/* CUPTI shares a name among records, so its address finds it. The text is still compared, as memory is used again. */
uint64_t writer_name(const char *name)
{
    name = name ? name : "";

    const size_t slot = slot_for(name);
    char **copy = &spool.names[slot].copy;

    if (*copy && strncmp(*copy, name, SPOOL_LONGEST_NAME) == 0)
        return slot;

    const size_t length = strnlen(name, SPOOL_LONGEST_NAME);

    free(*copy);
    *copy = strndup(name, length);
    spool.names[slot].address = name;
    put_record(SPOOL_NAME, slot, (const uint64_t[]){ slot, length });
    memcpy(spool.pending + spool.length, name, length);
    spool.length += length;
    return slot;
}
