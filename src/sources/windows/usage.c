#include "sources/windows/usage.h"

#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>

struct engine_sum {
    const struct instance *first;
    double percent;
};

/* Unknown only while both are. */
static double add_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static struct use unknown_use(void)
{
    struct use use = { .busiest_pct = NAN, .dedicated_bytes = NAN, .shared_bytes = NAN };

    metric_set_unknown(use.kind_pct, KIND_COUNT);
    return use;
}

/* Engines run side by side, so the busiest counts and not their sum. */
static void note_engine(struct use *use, enum engine_kind kind, double percent)
{
    if (isnan(percent))
        return;
    use->busiest_pct = fmax(use->busiest_pct, fmin(percent, 100));
    use->kind_pct[kind] = fmax(use->kind_pct[kind], fmin(percent, 100));
}

static void note(struct use *use, const struct instance *instance)
{
    const bool dedicated =
        instance->counter == COUNTER_PROCESS_DEDICATED || instance->counter == COUNTER_ADAPTER_DEDICATED;
    double *bytes = dedicated ? &use->dedicated_bytes : &use->shared_bytes;

    if (instance->counter == COUNTER_ENGINE)
        note_engine(use, instance->kind, instance->value);
    else
        *bytes = add_known(*bytes, instance->value);
}

/* Processes take turns on an engine, so there they add up. Their memory does not: they share surfaces. */
static struct use sum_adapter(const struct instance *first, const struct instance *end)
{
    struct use use = unknown_use();
    struct engine_sum *sums = NULL;
    size_t count = 0;

    for (const struct instance *at = first; at < end; at++) {
        size_t i = 0;

        if (at->counter == COUNTER_ADAPTER_DEDICATED || at->counter == COUNTER_ADAPTER_SHARED)
            note(&use, at);
        if (at->counter != COUNTER_ENGINE)
            continue;
        while (i < count && (sums[i].first->chip != at->chip || sums[i].first->engine != at->engine))
            i++;
        if (i == count)
            *APPEND(sums, count) = (struct engine_sum){ at, NAN };
        sums[i].percent = add_known(sums[i].percent, at->value);
    }
    for (size_t i = 0; i < count; i++)
        note_engine(&use, sums[i].first->kind, sums[i].percent);
    free(sums);
    return use;
}

static double lean_of(const struct usage *before, const struct client *client)
{
    const double *pct = client->use.kind_pct;
    double lean =
        fmax(pct[KIND_COMPUTE], 0) - fmax(fmax(pct[KIND_DRAWING], 0), fmax(pct[KIND_ENCODE], pct[KIND_DECODE]));

    for (size_t i = 0; i < before->count; i++)
        lean += before->clients[i].pid == client->pid ? before->clients[i].lean : 0;
    return lean;
}

/* Takes the instances of one process, and returns what follows them. */
static const struct instance *sum_client(struct client *client, const struct use *whole, const struct instance *at,
                                         const struct instance *end)
{
    bool has_engine = false;

    *client = (struct client){ .pid = (int)at->pid, .use = unknown_use() };
    for (; at < end && (int)at->pid == client->pid; at++) {
        note(&client->use, at);
        has_engine |= at->counter == COUNTER_ENGINE;
    }
    if (!has_engine && !isnan(whole->busiest_pct))
        client->use.busiest_pct = 0;
    return at;
}

void usage_sum(struct usage *usage, const struct counters *counters, uint64_t luid)
{
    struct usage fresh = { .whole = unknown_use() };
    size_t first = 0, end = 0;

    while (first < counters->count && counters->instances[first].luid != luid)
        first++;
    for (end = first; end < counters->count && counters->instances[end].luid == luid;)
        end++;
    if (first < end) {
        const struct instance *at = &counters->instances[first], *stop = at + (end - first);

        fresh.whole = sum_adapter(at, stop);
        while (at < stop) {
            struct client client;

            at = sum_client(&client, &fresh.whole, at, stop);
            client.lean = lean_of(usage, &client);
            /* Many a process opens every adapter, and uses one. */
            if (client.pid > 0 &&
                (client.use.busiest_pct > 0 || client.use.dedicated_bytes > 0 || client.use.shared_bytes >= MIB))
                *APPEND(fresh.clients, fresh.count) = client;
        }
    }
    usage_free(usage);
    *usage = fresh;
}

/* Windows is known to overstate a process's memory. */
static double mib_at_most(double bytes, double limit)
{
    return (bytes > limit ? limit : bytes) / MIB;
}

void usage_write(const struct usage *usage, struct snapshot *out)
{
    const struct use *whole = &usage->whole;
    double *value = out->gpus[0].value;
    const bool all_shared = value[GPU_UNIFIED_MEMORY] == 1 && isnan(value[GPU_VRAM_TOTAL]);

    value[GPU_UTIL] = whole->busiest_pct;
    value[GPU_ENCODER] = whole->kind_pct[KIND_ENCODE];
    value[GPU_DECODER] = whole->kind_pct[KIND_DECODE];
    value[GPU_VRAM_USED] = all_shared ? NAN : whole->dedicated_bytes / MIB;
    value[GPU_SHARED_USED] = whole->shared_bytes / MIB;
    for (size_t i = 0; i < usage->count; i++) {
        const struct client *client = &usage->clients[i];
        struct proc *proc = snapshot_add_proc(out, client->pid, 0);

        /* The desktop alone has dozens of clients, and none of them should pass for a job. */
        proc->kind = client->lean > 0 ? PROC_COMPUTE : PROC_GRAPHICS;
        proc->value[PROC_UTIL] = client->use.busiest_pct;
        proc->value[PROC_ENCODER] = client->use.kind_pct[KIND_ENCODE];
        proc->value[PROC_DECODER] = client->use.kind_pct[KIND_DECODE];
        proc->value[PROC_SHARED] = mib_at_most(client->use.shared_bytes, whole->shared_bytes);
        proc->value[PROC_VRAM] =
            all_shared ? proc->value[PROC_SHARED] : mib_at_most(client->use.dedicated_bytes, whole->dedicated_bytes);
    }
}

void usage_free(struct usage *usage)
{
    free(usage->clients);
}
