#include "sources/host/surroundings.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double RESTING_PERIOD_S = 2.5;

/* One network namespace, or one mount namespace. */
struct namespace_use {
    char name[NAMESPACE_SIZE];
    unsigned used_tick, readings;
    double read_at;
    struct kept_file network_file;
    struct rate received, sent, loopback;
    double shm_used, shm_total;
};

/* Another user's links cannot be read. Each container then counts as a namespace, and all other processes as one. */
static void name_namespace(char name[NAMESPACE_SIZE], const char *root, const struct process *process, const char *kind)
{
    if (!os_read_link(name, NAMESPACE_SIZE, root, "/proc/%d/ns/%s", process->pid, kind))
        text_format(name, NAMESPACE_SIZE, "%s of %s", kind, process->identity.owner.job_id);
}

static struct namespace_use *find_or_add(struct surroundings *all, const char name[NAMESPACE_SIZE])
{
    for (size_t i = 0; i < all->count; i++)
        if (text_equal(all->known[i].name, name))
            return &all->known[i];

    struct namespace_use *use = APPEND(all->known, all->count);

    memcpy(use->name, name, NAMESPACE_SIZE);
    return use;
}

static void read_network(struct namespace_use *use, struct reader *reader, const struct process *process)
{
    if (reader_read(reader, &use->network_file, reader->scratch, SCRATCH_SIZE, "/proc/%d/net/dev", process->pid) < 0 &&
        !process->identity.owner.container[0])
        os_read(reader->scratch, SCRATCH_SIZE, reader->root, "/proc/net/dev");

    const struct network_bytes bytes = procfs_network_bytes(reader->scratch);

    rate_update(&use->received, bytes.received, reader->now);
    rate_update(&use->sent, bytes.sent, reader->now);
    rate_update(&use->loopback, bytes.loopback, reader->now);
}

static void read_shm(struct namespace_use *use, const char *root, const struct process *process)
{
    int shm = os_open(root, "/proc/%d/root/dev/shm", process->pid);

    /* Containers have a /dev/shm of their own, and Slurm can give each job one. */
    if (shm < 0 && process->identity.owner.kind == JOB_PROCESS_TREE)
        shm = os_open(root, "/dev/shm");
    /* A dumped tree's folder would give the size of the disk that it lies on. */
    if (!os_is_mount_point(shm) || !os_file_system_bytes(shm, &use->shm_used, &use->shm_total))
        use->shm_used = use->shm_total = NAN;
    os_close(&shm);
}

/* In each tick in which a job that sees it has run, and else now and then. */
static bool is_due(struct namespace_use *use, const struct reader *reader, const struct process *process)
{
    const double age = reader->now - use->read_at;

    if (age == 0 || (!process->ran && use->readings >= 2 && age < RESTING_PERIOD_S))
        return false;
    use->read_at = reader->now;
    use->readings++;
    return true;
}

void surroundings_measure(struct surroundings *all, struct reader *reader, struct process *process, double *value)
{
    struct identity *identity = &process->identity;

    if (!identity->network_namespace[0]) {
        name_namespace(identity->network_namespace, reader->root, process, "net");
        name_namespace(identity->mount_namespace, reader->root, process, "mnt");
    }

    struct namespace_use *use = find_or_add(all, identity->network_namespace);

    if (is_due(use, reader, process))
        read_network(use, reader, process);
    use->used_tick = reader->tick;
    value[JOB_NET_SENT] = rate_per_second(&use->sent);
    value[JOB_NET] = value[JOB_NET_SENT] + rate_per_second(&use->received);
    value[JOB_LOOPBACK] = rate_per_second(&use->loopback);

    use = find_or_add(all, identity->mount_namespace);
    if (is_due(use, reader, process) || reader->dumped)
        read_shm(use, reader->root, process);
    use->used_tick = reader->tick;
    value[JOB_SHM_USED] = use->shm_used;
    value[JOB_SHM_TOTAL] = use->shm_total;
}

void surroundings_prune(struct surroundings *all, struct reader *reader)
{
    size_t kept = 0;

    for (size_t i = 0; i < all->count; i++) {
        if (all->known[i].used_tick == reader->tick)
            all->known[kept++] = all->known[i];
        else
            reader_release(reader, &all->known[i].network_file);
    }
    all->count = kept;
}

void surroundings_free(struct surroundings *all, struct reader *reader)
{
    for (size_t i = 0; i < all->count; i++)
        reader_release(reader, &all->known[i].network_file);
    free(all->known);
}
