#include "sources/apple/clients.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/apple.h"
#include "os/file.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct walk {
    const struct frameworks *api;
    const struct apple_clients *before;
    struct apple_clients now;
    struct pulse *pulse;
};

/* "pid 404, WindowServer". The name is cut short and is not unique, so only the pid counts. 0 when there is none. */
static int creator_of(const struct frameworks *api, io_object entry)
{
    char creator[IO_NAME_SIZE], *end = NULL;

    io_text(api, entry, "IOUserClientCreator", creator, sizeof creator);

    const char *digits = text_after(creator, "pid ");
    const long long pid = digits ? strtoll(digits, &end, 10) : 0;

    return pid > 0 && pid <= INT_MAX && (*end == ',' || !*end) ? (int)pid : 0;
}

/*
 * Metal serves drawing and computing alike, and every window's owner is a client. Those must not be taken for jobs
 * that starve the GPU, so all that belongs to the system or to an application counts as graphics.
 */
static enum proc_kind kind_of(int pid)
{
    static const char *const system_folders[] = { "/System/", "/usr/libexec/", "/usr/sbin/", "/Library/Apple/" };
    char path[OS_PATH_SIZE];

    if (!os_apple.program_path(pid, path, sizeof path))
        return PROC_GRAPHICS;
    /* A framework build of Python runs as an application. */
    if (strstr(path, "/Python.app/"))
        return PROC_KIND_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        if (text_after(path, system_folders[i]))
            return PROC_GRAPHICS;
    return strstr(path, "/Contents/MacOS/") ? PROC_GRAPHICS : PROC_KIND_UNKNOWN;
}

/* AppUsage has an entry for each of the client's command queues. */
static void read_usage(const struct frameworks *api, io_object entry, struct apple_client *client)
{
    cf_object usage = io_copy_property(api, entry, "AppUsage");

    client->has_usage = usage != NULL;
    client->total_ns = !usage || cf_is_array(api, usage) ? 0 : NAN;
    for (cf_index i = 0; i < cf_count(api, usage); i++)
        client->total_ns += cf_number(api, cf_member(api, api->CFArrayGetValueAtIndex(usage, i), "accumulatedGPUTime"));
    cf_release(api, usage);
}

static const struct apple_client *find_client(const struct apple_clients *clients, uint64_t id)
{
    for (size_t i = 0; i < clients->count; i++)
        if (clients->all[i].id == id)
            return &clients->all[i];
    return NULL;
}

/* All the time of a client that has just opened is new, but not that of an old one that a walk missed. */
static double earlier_total(const struct apple_clients *before, const struct apple_client *known, uint64_t id)
{
    if (known)
        return known->has_usage ? known->total_ns : NAN;
    return id > before->newest_id && !before->missed_some ? 0 : NAN;
}

/* Gains are taken client by client, as a process's sum falls whenever one of its clients closes. */
static bool add_client(void *context, io_object entry)
{
    struct walk *walk = context;
    uint64_t id = 0;

    if (walk->api->IORegistryEntryGetRegistryEntryID(entry, &id) != 0) {
        walk->now.missed_some = true;
        return false;
    }

    const struct apple_client *known = find_client(walk->before, id);
    struct apple_client client =
        known ? *known : (struct apple_client){ .id = id, .pid = creator_of(walk->api, entry) };

    walk->now.newest_id = id > walk->now.newest_id ? id : walk->now.newest_id;
    if (client.pid == 0)
        return false;
    if (!known)
        client.kind = kind_of(client.pid);
    read_usage(walk->api, entry, &client);

    const double earlier = earlier_total(walk->before, known, id);

    client.gained_ns = client.total_ns >= earlier ? client.total_ns - earlier : NAN;
    *APPEND(walk->now.all, walk->now.count) = client;
    pulse_beat(walk->pulse);
    return false;
}

static struct proc *proc_of(struct snapshot *out, const struct apple_client *client)
{
    for (size_t i = 0; i < out->proc_count; i++)
        if (out->procs[i].pid == client->pid)
            return &out->procs[i];

    struct proc *proc = snapshot_add_proc(out, client->pid, 0);

    proc->kind = client->kind;
    proc->value[PROC_UTIL] = 0;
    return proc;
}

/* Rules take a GPU's first process for its owner where none has memory to show. */
static int busiest_first(const void *a, const void *b)
{
    const struct proc *left = a, *right = b;
    const double lead = fmax(-1, right->value[PROC_UTIL]) - fmax(-1, left->value[PROC_UTIL]);

    if (lead != 0)
        return lead > 0 ? 1 : -1;
    return left->kind != right->kind ? (int)left->kind - (int)right->kind : left->pid - right->pid;
}

static void add_procs(const struct apple_clients *clients, double seconds, struct snapshot *out)
{
    bool accounted = false;

    for (size_t i = 0; i < clients->count; i++)
        accounted |= clients->all[i].has_usage;
    for (const struct apple_client *client = clients->all; client < clients->all + clients->count; client++) {
        /* Opening the device is no use of it: a data loader does so by importing its framework. */
        if (accounted && client->total_ns == 0)
            continue;

        double *util = &proc_of(out, client)->value[PROC_UTIL];

        *util += accounted && seconds > 0 ? 100 * client->gained_ns / 1e9 / seconds : NAN;
        /* Queues run side by side. */
        *util = *util > 100 ? 100 : *util;
    }
    if (out->proc_count > 1)
        qsort(out->procs, out->proc_count, sizeof *out->procs, busiest_first);
    if (!accounted && clients->count > 0)
        TEXT_COPY(out->gpus->detail, "its driver does not say how much each process uses it");
}

void apple_clients_read(struct apple_clients *clients, const struct frameworks *api, io_object accelerator,
                        struct snapshot *out, struct pulse *pulse)
{
    struct walk walk = { .api = api, .before = clients, .now.newest_id = clients->newest_id, .pulse = pulse };

    if (io_visit_children(api, accelerator, add_client, &walk))
        walk.now.walked_at = os_apple.monotonic();
    else
        TEXT_COPY(out->gpus->detail, "its processes cannot be listed");
    add_procs(&walk.now, clients->walked_at > 0 ? walk.now.walked_at - clients->walked_at : NAN, out);
    apple_clients_free(clients);
    *clients = walk.now;
}

void apple_clients_free(struct apple_clients *clients)
{
    free(clients->all);
    *clients = (struct apple_clients){ 0 };
}
