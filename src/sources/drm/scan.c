#include "sources/drm/scan.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"
#include "os/stream.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Work is counted in looks: one descriptor's link is one look, and takes some microseconds. */
enum {
    LOOKS_PER_PROCESS = 3,
    MOST_DESCRIPTORS = 20000,  /* of one process */
    FIRST_SWEEP_LOOKS = 30000, /* a step; an ordinary machine is done in one */
    DUE_LOOKS = 1000,          /* a step, for new processes and known clients */
    SWEEP_LOOKS_PER_S = 60,    /* for the rest */
    FEWEST_SWEEP_LOOKS = 40,   /* a step */
    MOST_GLANCES = 7,          /* in a row, since closing one file and opening another does not show in them */
    HURRIED_LOOKS_PER_S = 4000,
    YOUNG_LOOKS_PER_S = 100, /* at most, for each new process */
    CLIENT_LOOKS_PER_S = 10, /* for each known client, which may open another GPU */
    LISTED_PIDS_PER_S = 300,
    MOST_PROBED_PIDS = 50, /* a step, between listings */
    CROWD = 2000,          /* among more, the first sweep passes over those with only the standard streams */
    STANDARD_STREAMS = 3,
    YOUNG_S = 120, /* a program opens its GPU once it has loaded its libraries and data */
    LONGEST_CREDIT_S = 5,
};

int scan_number(const char *name)
{
    const size_t digits = strspn(name, "0123456789");

    return digits > 0 && digits <= 9 && !name[digits] ? (int)strtol(name, NULL, 10) : -1;
}

static int by_pid(const void *left, const void *right)
{
    const int a = ((const struct scanned_process *)left)->pid, b = ((const struct scanned_process *)right)->pid;

    return (a > b) - (a < b);
}

const struct scanned_process *scan_process(const struct scan *scan, int pid)
{
    const struct scanned_process key = { .pid = pid };

    return scan->count ? bsearch(&key, scan->processes, scan->count, sizeof key, by_pid) : NULL;
}

/* It ends /proc/loadavg. */
static int read_newest_pid(const char *root)
{
    char line[128];

    os_read_line(line, sizeof line, root, "/proc/loadavg");
    return strrchr(line, ' ') ? scan_number(strrchr(line, ' ') + 1) : -1;
}

/* Threads take their ids from the same series, and have a directory too. */
static bool is_process(const char *root, int pid)
{
    char status[256];

    os_read(status, sizeof status, root, "/proc/%d/status", pid);
    return strstr(status, "\nTgid:") && strtol(strstr(status, "\nTgid:") + strlen("\nTgid:"), NULL, 10) == pid;
}

/* Listing a large /proc takes milliseconds, but new processes have the pids that were given out since the last step. */
static void probe_new_pids(struct scan *scan, int newest_pid, double now)
{
    for (int pid = newest_pid; pid > 0 && pid > scan->newest_pid && pid > newest_pid - MOST_PROBED_PIDS; pid--) {
        if (scan_process(scan, pid) || !is_process(scan->root, pid))
            continue;

        struct scanned_process *place = APPEND(scan->processes, scan->count);

        for (; place > scan->processes && place[-1].pid > pid; place--)
            place[0] = place[-1];
        *place = (struct scanned_process){ .pid = pid, .first_seen = now, .due = now };
    }
}

static void list_processes(struct scan *scan, double now)
{
    struct os_dir *dir = os_dir_open(scan->root, "/proc");
    const bool first = scan->last_step == 0;
    struct scanned_process *listed = NULL;
    size_t count = 0, old = 0;
    bool sorted = true;

    for (const char *name = NULL; (name = os_dir_next(dir));) {
        const struct scanned_process fresh = { .pid = scan_number(name),
                                               .first_seen = first ? -INFINITY : now,
                                               .due = first ? INFINITY : now };

        if (fresh.pid > 0) {
            sorted &= count == 0 || listed[count - 1].pid < fresh.pid;
            *APPEND(listed, count) = fresh;
        }
    }
    os_dir_close(dir);
    if (!sorted)
        qsort(listed, count, sizeof *listed, by_pid);

    for (size_t i = 0; old < scan->count; old++) {
        while (i < count && listed[i].pid < scan->processes[old].pid)
            i++;
        if (i < count && listed[i].pid == scan->processes[old].pid)
            listed[i] = scan->processes[old];
        else
            free(scan->processes[old].descriptors);
    }
    free(scan->processes);
    scan->processes = listed;
    scan->count = count;
}

/* Brings back what the caller learnt of a descriptor that was found before. */
static bool recall(const struct scanned_process *process, struct descriptor *descriptor)
{
    for (size_t i = 0; i < process->descriptor_count; i++) {
        const struct descriptor *known = &process->descriptors[i];

        if (known->fd == descriptor->fd && text_equal(known->node, descriptor->node)) {
            *descriptor = *known;
            descriptor->foreign = false; /* its card may have appeared since */
            return true;
        }
    }
    return false;
}

static bool is_gpu(const struct scan *scan, struct scanned_process *process, struct descriptor *descriptor)
{
    char text[OS_PATH_SIZE];

    if (os_read_link(text, sizeof text, scan->root, "/proc/%d/fd/%d", process->pid, descriptor->fd)) {
        if (!strstr(text, "dev/dri/") && !strstr(text, "dev/accel/"))
            return false;

        const char *node = strrchr(text, '/') + 1;

        text_clean(descriptor->node, sizeof descriptor->node, node, strcspn(node, " "));
        recall(process, descriptor);
        return true;
    }
    process->denied = errno == EACCES || errno == EPERM;

    /* A tree that was saved by other means may have the fdinfo files without the links. */
    return !process->denied &&
           (recall(process, descriptor) ||
            (os_read(text, sizeof text, scan->root, "/proc/%d/fdinfo/%d", process->pid, descriptor->fd) > 0 &&
             strstr(text, "drm-")));
}

static bool is_broker(const struct scan *scan, int pid)
{
    static const char *const brokers[] = { "(systemd)", "(systemd-logind)", "(elogind)", "(elogind-daemon)",
                                           "(seatd)" };
    char stat[64];

    os_read_line(stat, sizeof stat, scan->root, "/proc/%d/stat", pid);
    for (size_t i = 0; i < COUNT_OF(brokers); i++)
        if (strstr(stat, brokers[i]))
            return true;
    return false;
}

/* Until a process is looked at again, other than by the sweep. */
static double pause_after(const struct scanned_process *process, double looks, double age)
{
    const double as_client = process->descriptor_count > 0 ? looks / CLIENT_LOOKS_PER_S : INFINITY;
    const double as_young = age < YOUNG_S && !process->denied ? fmax(age / 4, looks / YOUNG_LOOKS_PER_S) : INFINITY;

    return fmin(as_client, as_young);
}

/* Returns the looks that it took. */
static double look_at(const struct scan *scan, struct scanned_process *process, double now)
{
    struct os_dir *dir = os_dir_open(scan->root, "/proc/%d/fdinfo", process->pid);
    struct descriptor *found = NULL;
    size_t count = 0, looks = LOOKS_PER_PROCESS;

    process->denied = !dir && (errno == EACCES || errno == EPERM);
    for (const char *name = NULL; !process->denied && looks < MOST_DESCRIPTORS && (name = os_dir_next(dir)); looks++) {
        struct descriptor descriptor = { .fd = scan_number(name) };

        if (descriptor.fd >= 0 && is_gpu(scan, process, &descriptor))
            *APPEND(found, count) = descriptor;
    }
    os_dir_close(dir);
    if (count > 0 && process->descriptor_count == 0)
        process->broker = is_broker(scan, process->pid);
    free(process->descriptors);
    process->descriptors = found;
    process->descriptor_count = count;
    process->due = now + pause_after(process, (double)looks, now - process->first_seen);
    return (double)looks;
}

/* Since Linux 6.2 the size of a process's fd directory is its count of descriptors. Else this gives 0. */
static unsigned count_descriptors(const struct scan *scan, int pid)
{
    enum { DISK_BLOCK = 1024 };
    char path[OS_PATH_SIZE];
    struct os_file_info info;

    snprintf(path, sizeof path, "%s/proc/%d/fd", scan->root, pid);
    return os_describe_path(path, &info) && info.size % DISK_BLOCK != 0 ? (unsigned)info.size : 0;
}

/* Takes one look at a process whose count of descriptors has not changed, and else looks at them all. */
static double glance_at(const struct scan *scan, struct scanned_process *process, double now)
{
    const unsigned open_count = count_descriptors(scan, process->pid);

    if (!scan->swept && scan->count > CROWD && open_count <= STANDARD_STREAMS)
        process->open_count = open_count;
    if (open_count > 0 && open_count == process->open_count && process->glances++ < MOST_GLANCES)
        return 1;
    process->open_count = open_count;
    process->glances = 0;
    return 1 + look_at(scan, process, now);
}

/* From the highest pid down, since GPU jobs are mostly the newer processes. Returns the credit that is left. */
static double sweep(struct scan *scan, double credit, double now, struct pulse *pulse)
{
    size_t left = scan->count;

    while (scan->cursor && left > 0 && scan->processes[left - 1].pid >= scan->cursor)
        left--;
    for (; left > 0 && credit > 0; left--) {
        credit -= glance_at(scan, &scan->processes[left - 1], now);
        scan->cursor = scan->processes[left - 1].pid;
        scan->hurry_left -= scan->hurry_left > 0;
        pulse_beat(pulse);
    }
    if (left == 0) {
        scan->cursor = 0;
        scan->swept = true;
    }
    return credit;
}

void scan_step(struct scan *scan, struct pulse *pulse)
{
    const double now = os_monotonic(), span = fmin(now - scan->last_step, LONGEST_CREDIT_S);
    double credit = DUE_LOOKS;

    const int newest_pid = read_newest_pid(scan->root);

    if (now >= scan->next_listing) {
        list_processes(scan, now);
        scan->next_listing = now + floor((double)scan->count / LISTED_PIDS_PER_S);
    } else {
        probe_new_pids(scan, newest_pid, now);
    }
    scan->newest_pid = newest_pid;
    scan->last_step = now;

    for (size_t left = scan->count; left > 0 && credit > 0; left--) {
        if (scan->processes[left - 1].due <= now) {
            credit -= look_at(scan, &scan->processes[left - 1], now);
            pulse_beat(pulse);
        }
    }
    credit = !scan->swept ? FIRST_SWEEP_LOOKS : span * (scan->hurry_left ? HURRIED_LOOKS_PER_S : SWEEP_LOOKS_PER_S);
    scan->credit = fmin(sweep(scan, scan->credit + fmax(credit, FEWEST_SWEEP_LOOKS), now, pulse), 0);

    scan->denied = 0;
    for (size_t i = 0; i < scan->count; i++)
        scan->denied += scan->processes[i].denied;
}

void scan_hurry(struct scan *scan)
{
    scan->hurry_left = scan->count;
    scan->next_listing = 0;
}

void scan_free(struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        free(scan->processes[i].descriptors);
    free(scan->processes);
}
