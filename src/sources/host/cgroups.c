#include "sources/host/cgroups.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LIMIT_PERIOD_S = 10, DEEPEST_LISTING = 6 };
/* Version 1 writes "no limit" as a number near 2^63. */
static const double NO_MEMORY_LIMIT = 0x1p60;

/* One cgroup of one hierarchy, as far as one controller is concerned. */
struct cgroup {
    enum controller controller;
    bool v2;
    const char *mount;
    const char *above; /* the folders below mount that a cgroup namespace leaves out of name */
    char *name;        /* as /proc/PID/cgroup gives it */
    const char *path;  /* the end of name that leads to it from there; NULL when it is out of sight */
    struct cgroup *parent;
    unsigned used_tick, read_tick;
    double limit, limit_due; /* in CPUs or bytes; NaN when it has none */
    double memory_used;
    struct rate periods, throttled_periods, refaults, stalls, io_stalls;
    struct kept_file stat_file, usage_file, pressure_file, io_pressure_file;
};

static const char *first_existing(const char *root, const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (os_exists(root, "%s", paths[i]))
            return paths[i];
    return NULL;
}

void cgroups_find_mounts(struct cgroups *cgroups, const char *root)
{
    static const char *const cpu[] = { "/sys/fs/cgroup/cpu", "/sys/fs/cgroup/cpu,cpuacct",
                                       "/sys/fs/cgroup/cpuacct,cpu" };
    static const char *const memory[] = { "/sys/fs/cgroup/memory" };
    static const char *const freezer[] = { "/sys/fs/cgroup/freezer" };
    static const char *const unified[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };

    cgroups->mounts[CONTROLLER_CPU] = first_existing(root, cpu, COUNT_OF(cpu));
    cgroups->mounts[CONTROLLER_MEMORY] = first_existing(root, memory, COUNT_OF(memory));
    cgroups->mounts[CONTROLLER_FREEZER] = first_existing(root, freezer, COUNT_OF(freezer));
    cgroups->mounts[CONTROLLER_UNIFIED] = first_existing(root, unified, COUNT_OF(unified));
}

static const char *controller_name(enum controller controller, bool v2)
{
    return v2 ? "" : controller == CONTROLLER_CPU ? "cpu" : "memory";
}

static bool has_first_folder(const char *root, const char *mount, const char *above, const char *path)
{
    return os_exists(root, "%s%s%.*s", mount, above, (int)strcspn(path + 1, "/") + 1, path);
}

/*
 * Whichever /proc is read, the kernel gives a path from the root of the reader's cgroup namespace: up to the ancestor
 * that the two share, which it does not name, and down again. Moves *path to the way down, and returns that ancestor's
 * path in the mount, or NULL.
 */
static const char *find_shared_ancestor(const char *root, const char *mount, const char **path)
{
    static const char *const usual[] = { "",
                                         "/system.slice",
                                         "/machine.slice",
                                         "/docker",
                                         "/kubepods",
                                         "/kubepods/burstable",
                                         "/kubepods/besteffort",
                                         "/kubepods.slice",
                                         "/kubepods.slice/kubepods-burstable.slice",
                                         "/kubepods.slice/kubepods-besteffort.slice" };

    if (!strstr(*path, "/.."))
        return "";
    while (text_after(*path, "/../"))
        *path += strlen("/..");
    for (size_t i = 0; i < COUNT_OF(usual) && !strstr(*path, "/.."); i++)
        if (has_first_folder(root, mount, usual[i], *path))
            return usual[i];
    return NULL;
}

/*
 * In a container the mount may start at the container's own cgroup. A process outside it must then get no path, or it
 * would be blamed with the container's limits.
 */
static const char *locate(const struct cgroups *cgroups, const char *root, struct cgroup *group)
{
    const char *path = group->name;
    char own[OS_PATH_SIZE];

    group->above = find_shared_ancestor(root, group->mount, &path);
    if (!group->above)
        return NULL;
    if (!path[1] || has_first_folder(root, group->mount, group->above, path))
        return path;
    if (!cgroups->own ||
        !procfs_cgroup_path(cgroups->own, controller_name(group->controller, group->v2), own, sizeof own))
        return NULL;
    path = text_after(group->name, own);
    return path && own[1] && (!*path || *path == '/') ? path : NULL;
}

static struct cgroup *find_or_add(struct cgroups *cgroups, const char *root, const struct cgroup *like,
                                  const char *name)
{
    for (size_t i = 0; i < cgroups->count; i++) {
        struct cgroup *known = cgroups->known[i];

        if (known->controller == like->controller && known->v2 == like->v2 && text_equal(known->name, name))
            return known;
    }

    struct cgroup *group = *APPEND(cgroups->known, cgroups->count) = alloc_zeroed(1, sizeof *group);
    const int parent_length = (int)(strrchr(name, '/') - name);
    char parent[OS_PATH_SIZE];

    *group = (struct cgroup){
        .controller = like->controller, .v2 = like->v2, .mount = like->mount, .name = alloc_string(name)
    };
    group->path = locate(cgroups, root, group);
    if (group->path && strlen(group->path) > 1) {
        snprintf(parent, sizeof parent, "%.*s", parent_length > 0 ? parent_length : 1, name);
        group->parent = find_or_add(cgroups, root, like, parent);
    }
    return group;
}

/* A controller is on a version 1 hierarchy where the process lists one for it, and else on the version 2 one. */
static struct cgroup *look_up(struct cgroups *cgroups, const char *root, const struct process *process,
                              enum controller controller)
{
    const char *text = process->identity.cgroups;
    struct cgroup like = { .controller = controller };
    char name[OS_PATH_SIZE];

    like.v2 = controller == CONTROLLER_UNIFIED ||
              !procfs_cgroup_path(text, controller_name(controller, false), name, sizeof name);
    like.mount = cgroups->mounts[like.v2 ? CONTROLLER_UNIFIED : controller];
    if (!like.mount || (like.v2 && !procfs_cgroup_path(text, "", name, sizeof name)))
        return NULL;
    return find_or_add(cgroups, root, &like, name);
}

/* Measuring keeps a group for one more tick, so a process that was measured in the last tick still has its groups. */
static struct cgroup *const *groups_of(struct cgroups *cgroups, const struct reader *reader, struct process *process)
{
    struct identity *identity = &process->identity;

    if (identity->groups_tick == 0 || identity->groups_tick + 1 < reader->tick)
        for (int controller = 0; controller < MEASURED_CONTROLLERS; controller++)
            identity->groups[controller] = look_up(cgroups, reader->root, process, controller);
    identity->groups_tick = reader->tick;
    return identity->groups;
}

static double read_number(const char *root, const struct cgroup *group, const char *file)
{
    return os_read_number(root, "%s%s%s/%s", group->mount, group->above, group->path, file);
}

static double read_quota(const char *root, const struct cgroup *group)
{
    enum { QUOTA, PERIOD, COLUMNS };
    double microseconds[COLUMNS] = { NAN, NAN };
    char text[64];

    if (group->v2) {
        os_read(text, sizeof text, root, "%s%s%s/cpu.max", group->mount, group->above, group->path);
        procfs_numbers(text, microseconds, COLUMNS);
    } else if ((microseconds[QUOTA] = read_number(root, group, "cpu.cfs_quota_us")) > 0) {
        microseconds[PERIOD] = read_number(root, group, "cpu.cfs_period_us");
    }
    return microseconds[QUOTA] > 0 && microseconds[PERIOD] > 0 ? microseconds[QUOTA] / microseconds[PERIOD] : NAN;
}

/* At memory.high a group is reclaimed and slowed, so that limit binds as memory.max does. */
static double read_memory_limit(const char *root, const struct cgroup *group)
{
    const double limit = group->v2
                             ? fmin(read_number(root, group, "memory.max"), read_number(root, group, "memory.high"))
                             : read_number(root, group, "memory.limit_in_bytes");

    return limit > 0 && limit < NO_MEMORY_LIMIT ? limit : NAN;
}

/* Keeps the group for another tick, and tells whether it has a limit. */
static bool is_limited(struct reader *reader, struct cgroup *group)
{
    group->used_tick = reader->tick;
    if (!group->path || group->controller == CONTROLLER_UNIFIED)
        return false;
    if (reader_due(reader, &group->limit_due, reader->dumped ? 0 : LIMIT_PERIOD_S))
        group->limit = group->controller == CONTROLLER_CPU ? read_quota(reader->root, group)
                                                           : read_memory_limit(reader->root, group);
    return group->limit > 0;
}

static bool is_unread(const struct reader *reader, struct cgroup *group)
{
    const bool unread = group->read_tick != reader->tick;

    group->read_tick = reader->tick;
    return unread;
}

static const char *read_text(struct reader *reader, const struct cgroup *group, struct kept_file *file,
                             const char *name)
{
    reader_read(reader, file, reader->scratch, SCRATCH_SIZE, "%s%s%s/%s", group->mount, group->above, group->path,
                name);
    return reader->scratch;
}

static double throttled_pct(struct reader *reader, struct cgroup *group)
{
    if (is_unread(reader, group)) {
        const char *text = read_text(reader, group, &group->stat_file, "cpu.stat");

        rate_update(&group->periods, procfs_number(text, "nr_periods "), reader->now);
        rate_update(&group->throttled_periods, procfs_number(text, "nr_throttled "), reader->now);
    }

    const double periods = rate_per_second(&group->periods), throttled = rate_per_second(&group->throttled_periods);

    /* Periods are counted only while the group has work. */
    return periods == 0 ? 0 : throttled > periods ? 100 : 100 * throttled / periods;
}

/* The quota that binds is the one that throttles most, which can be a wide one that siblings share; else the tightest.
 */
static const char *measure_cpu(struct reader *reader, struct cgroup *leaf, double *value)
{
    const char *binding = NULL;

    for (struct cgroup *group = leaf; group; group = group->parent) {
        if (!is_limited(reader, group))
            continue;

        const double throttled = throttled_pct(reader, group);
        const double more_throttled = fmax(throttled, 0) - fmax(value[JOB_THROTTLED], 0);

        if (more_throttled > 0 || (more_throttled == 0 && !(group->limit >= value[JOB_CPU_QUOTA]))) {
            value[JOB_CPU_QUOTA] = group->limit;
            value[JOB_THROTTLED] = throttled;
            binding = group->name;
        }
    }
    return binding;
}

/* Version 1 counts descendants only under "total_". Kernels before 5.9 do not tell files from anonymous memory. */
static double refaulted_pages(const char *stat, bool v2)
{
    double pages = procfs_number(stat, v2 ? "workingset_refault " : "total_workingset_refault ");

    sum_known(&pages, procfs_number(stat, v2 ? "workingset_refault_anon " : "total_workingset_refault_anon "));
    sum_known(&pages, procfs_number(stat, v2 ? "workingset_refault_file " : "total_workingset_refault_file "));
    return pages;
}

static void read_memory(struct reader *reader, struct cgroup *group)
{
    const char *usage =
        read_text(reader, group, &group->usage_file, group->v2 ? "memory.current" : "memory.usage_in_bytes");

    procfs_numbers(usage, &group->memory_used, 1);
    rate_update(&group->refaults,
                refaulted_pages(read_text(reader, group, &group->stat_file, "memory.stat"), group->v2), reader->now);
}

static void measure_memory(struct reader *reader, struct cgroup *leaf, double *value)
{
    struct cgroup *tightest = NULL;

    /* Of equal limits the outermost fills first. */
    for (struct cgroup *group = leaf; group; group = group->parent)
        if (is_limited(reader, group) && (!tightest || group->limit <= tightest->limit))
            tightest = group;
    if (!tightest)
        return;
    if (is_unread(reader, tightest))
        read_memory(reader, tightest);
    if (tightest->limit >= value[JOB_MEM_LIMIT])
        return;
    value[JOB_MEM_LIMIT] = tightest->limit;
    value[JOB_MEM_USED] = tightest->memory_used;
    value[JOB_REFAULTS] = rate_per_second(&tightest->refaults) * reader->page_bytes;
}

/* The root's pressure is the whole machine's. Only a container's root has a memory limit in the same hierarchy. */
static bool is_machines_root(const struct cgroup *group, const struct cgroup *memory)
{
    return !group->name[1] && !(memory && memory->v2 && memory->limit > 0);
}

static void measure_pressure(struct reader *reader, struct cgroup *leaf, const struct cgroup *memory, double *value)
{
    for (struct cgroup *group = leaf; group; group = group->parent)
        group->used_tick = reader->tick;
    if (!leaf || !leaf->path || is_machines_root(leaf, memory))
        return;
    if (is_unread(reader, leaf))
        rate_update(&leaf->stalls,
                    procfs_stalled_seconds(read_text(reader, leaf, &leaf->pressure_file, "memory.pressure")),
                    reader->now);
    value[JOB_MEM_PRESSURE] = fmax(value[JOB_MEM_PRESSURE], 100 * rate_per_second(&leaf->stalls));
}

const char *cgroups_measure(struct cgroups *cgroups, struct reader *reader, struct process *process, double *value)
{
    struct cgroup *const *groups = groups_of(cgroups, reader, process);

    measure_memory(reader, groups[CONTROLLER_MEMORY], value);
    measure_pressure(reader, groups[CONTROLLER_UNIFIED], groups[CONTROLLER_MEMORY], value);
    return measure_cpu(reader, groups[CONTROLLER_CPU], value);
}

double cgroups_io_stall_pct(struct cgroups *cgroups, struct reader *reader, struct process *process)
{
    struct cgroup *leaf = groups_of(cgroups, reader, process)[CONTROLLER_UNIFIED];

    if (!leaf || !leaf->path || !text_equal(owner_of_path(leaf->name).job_id, process->identity.owner.job_id))
        return NAN;
    rate_update(&leaf->io_stalls,
                procfs_stalled_seconds(read_text(reader, leaf, &leaf->io_pressure_file, "io.pressure")), reader->now);
    return 100 * rate_per_second(&leaf->io_stalls);
}

static void list_pids(struct reader *reader, const char *directory, int depth, int **pids, size_t *count)
{
    struct os_dir *dir = os_dir_open(reader->root, "%s", directory);
    const char *list = reader->scratch;
    char child[OS_PATH_SIZE];

    if (!dir)
        return;
    os_read(reader->scratch, SCRATCH_SIZE, reader->root, "%s/cgroup.procs", directory);
    for (int pid = 0; (pid = procfs_next_pid(&list));)
        *APPEND(*pids, *count) = pid;
    for (const char *name = NULL; depth > 0 && (name = os_dir_next_folder(dir));)
        if ((size_t)snprintf(child, sizeof child, "%s/%s", directory, name) < sizeof child)
            list_pids(reader, child, depth - 1, pids, count);
    os_dir_close(dir);
}

void cgroups_list_pids(const struct cgroups *cgroups, struct reader *reader, const char *path, int **pids,
                       size_t *count)
{
    const size_t before = *count;
    char directory[OS_PATH_SIZE];

    for (size_t i = 0; i < CONTROLLER_COUNT && *count == before; i++) {
        const char *mount = cgroups->mounts[i], *rest = path;
        const char *above = mount ? find_shared_ancestor(reader->root, mount, &rest) : NULL;

        if (above && (size_t)snprintf(directory, sizeof directory, "%s%s%s", mount, above, rest) < sizeof directory)
            list_pids(reader, directory, DEEPEST_LISTING, pids, count);
    }
    pulse_beat(reader->pulse);
}

static void cgroup_free(struct cgroup *group, struct reader *reader)
{
    reader_release(reader, &group->stat_file);
    reader_release(reader, &group->usage_file);
    reader_release(reader, &group->pressure_file);
    reader_release(reader, &group->io_pressure_file);
    free(group->name);
    free(group);
}

void cgroups_prune(struct cgroups *cgroups, struct reader *reader)
{
    size_t kept = 0;

    for (size_t i = 0; i < cgroups->count; i++) {
        if (cgroups->known[i]->used_tick == reader->tick)
            cgroups->known[kept++] = cgroups->known[i];
        else
            cgroup_free(cgroups->known[i], reader);
    }
    cgroups->count = kept;
}

void cgroups_free(struct cgroups *cgroups, struct reader *reader)
{
    for (size_t i = 0; i < cgroups->count; i++)
        cgroup_free(cgroups->known[i], reader);
    free(cgroups->known);
}
