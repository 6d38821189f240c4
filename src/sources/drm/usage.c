#include "sources/drm/usage.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A client that is this busy is worth a look at what it has loaded. */
static const double BUSY_PCT = 10;
/* A counter may dip a little, or be read late. One that moves further than this was reset, or is nonsense. */
static const double DEEPEST_DIP = 1e10, MOST_SHARE = 1000;

/* One open of a GPU, which dup, fork and passing over a socket can show in many descriptors. */
struct client {
    struct card_usage *card;
    uint64_t id;
    bool counted; /* in this tick */
    bool runtime_checked, has_runtime;
    double time;
    struct fdinfo info; /* with each counter at the highest that it has been */
};

static struct client *find_client(struct usage *usage, const struct card_usage *card, uint64_t id)
{
    for (size_t i = 0; i < usage->client_count; i++)
        if (usage->clients[i].id == id && usage->clients[i].card == card)
            return &usage->clients[i];
    return NULL;
}

struct process_usage *usage_of(struct card_usage *card, int pid)
{
    for (size_t i = 0; i < card->process_count; i++)
        if (card->processes[i].pid == pid)
            return &card->processes[i];

    struct process_usage *process = APPEND(card->processes, card->process_count);

    *process = (struct process_usage){
        .pid = pid, .device_bytes = NAN, .host_bytes = NAN, .evicted_bytes = NAN, .rocm_bytes = NAN
    };
    return process;
}

static void add_known(double *sum, double amount)
{
    if (!isnan(amount))
        *sum = fmax(*sum, 0) + amount;
}

static void add_share(struct engine_shares *shares, const char *name, double share)
{
    size_t at = 0;

    while (at < shares->count && !text_equal(shares->engines[at].name, name))
        at++;
    if (isnan(share) || at == MAX_ENGINES)
        return;
    if (at == shares->count) {
        TEXT_COPY(shares->engines[at].name, name);
        shares->engines[shares->count++].share = 0;
    }
    shares->engines[at].share = fmin(shares->engines[at].share + share, 100);
}

static const struct engine_counters *find_engine(const struct fdinfo *info, const char *name)
{
    for (size_t i = 0; i < info->engine_count; i++)
        if (text_equal(info->engines[i].name, name))
            return &info->engines[i];
    return NULL;
}

/* amdgpu has no line for an engine until its first use. */
static struct engine_counters engine_before(const struct client *client, const char *name)
{
    const struct engine_counters *known = find_engine(&client->info, name);
    const double start = client->card->card->driver == DRIVER_AMDGPU ? 0 : NAN;

    return known ? *known : (struct engine_counters){ .busy_ns = start, .cycles = NAN, .total_cycles = NAN };
}

/* A read that was cut short lacks engines. They stay, as unknown, or all their past would seem new on their return. */
static void keep_missing_engines(struct fdinfo *info, const struct fdinfo *before)
{
    for (size_t i = 0; i < before->engine_count && info->engine_count < MAX_ENGINES; i++) {
        struct engine_counters engine = before->engines[i];

        engine.busy_ns = engine.cycles = engine.total_cycles = NAN;
        if (!find_engine(info, engine.name))
            info->engines[info->engine_count++] = engine;
    }
}

static void hold(double *counter, double before)
{
    *counter = before > *counter && before - *counter < DEEPEST_DIP ? before : *counter;
}

/* In percent. A counter that dipped is held at its earlier value until it catches up. */
static double measure(struct engine_counters *now, const struct engine_counters *before, double span)
{
    hold(&now->busy_ns, before->busy_ns);
    hold(&now->cycles, before->cycles);

    const double cycles = now->cycles - before->cycles, all_cycles = now->total_cycles - before->total_cycles;
    double share = (now->busy_ns - before->busy_ns) / (span * 1e9);

    if (isnan(share) && !isnan(now->total_cycles))
        share = all_cycles > 0 ? cycles / all_cycles : NAN;
    else if (isnan(share) && now->max_hz > 0)
        share = cycles / (now->max_hz * span);
    return share >= 0 && share < MOST_SHARE ? 100 * share / now->capacity : NAN;
}

static void count_client(struct client *client, struct fdinfo *info, const char *root, int pid)
{
    struct process_usage *process = usage_of(client->card, pid);
    const double now = os_monotonic();
    const bool measured = client->time > 0 && now > client->time;
    bool whole = measured, renders = false;

    keep_missing_engines(info, &client->info);
    for (struct engine_counters *engine = info->engines; engine < info->engines + info->engine_count; engine++) {
        if (measured) {
            const struct engine_counters before = engine_before(client, engine->name);
            const double share = measure(engine, &before, now - client->time);

            whole &= !isnan(share);
            renders |= share >= BUSY_PCT && engine_class_of(engine->name) == ENGINE_GRAPHICS;
            add_share(&process->shares, engine->name, share);
            add_share(&client->card->shares, engine->name, share);
        }
        add_known(&process->work[engine_class_of(engine->name)],
                  isnan(engine->busy_ns) ? engine->cycles : engine->busy_ns);
    }
    if (renders && !client->runtime_checked) {
        client->has_runtime = runtime_is_loaded(root, pid);
        client->runtime_checked = true;
    }
    process->has_runtime |= client->has_runtime;
    process->measured |= whole;
    add_known(&process->device_bytes, info->device_bytes);
    add_known(&process->host_bytes, info->host_bytes);
    add_known(&process->evicted_bytes, info->evicted_bytes);
    client->info = *info;
    client->time = now;
    client->counted = true;
}

struct tick {
    struct usage *usage;
    struct card_usage *const *cards;
    size_t card_count;
};

static struct card_usage *card_with_node(const struct tick *tick, const char *node)
{
    for (size_t i = 0; node[0] && i < tick->card_count; i++) {
        const struct card *card = tick->cards[i]->card;

        if (tick->cards[i]->present && (text_equal(node, card->node) || text_equal(node, card->render_node)))
            return tick->cards[i];
    }
    return NULL;
}

/* A platform device gives no address. Its driver's name here and in sysfs can differ by a suffix: msm, msm_dpu. */
static struct card_usage *card_of(const struct tick *tick, const struct fdinfo *info, const char *node)
{
    struct card_usage *found = info->pci[0] ? NULL : card_with_node(tick, node);
    size_t matches = 0;

    if (found)
        return found;
    for (size_t i = 0; i < tick->card_count; i++) {
        const struct gpu *gpu = &tick->cards[i]->card->identity;
        const bool same_driver = text_after(gpu->driver, info->driver) || text_after(info->driver, gpu->driver);

        if (tick->cards[i]->present && (info->pci[0] ? text_equal(info->pci, gpu->pci) : same_driver)) {
            found = tick->cards[i];
            matches++;
        }
    }
    return matches == 1 ? found : NULL;
}

static bool needs_reading(const struct tick *tick, const struct descriptor *descriptor)
{
    const struct card_usage *by_node = card_with_node(tick, descriptor->node);
    const struct card_usage *card = by_node ? by_node : descriptor->card;
    const struct client *client =
        descriptor->has_client ? find_client(tick->usage, descriptor->card, descriptor->client_id) : NULL;

    return !descriptor->foreign && !(card && card->present && card->undisturbed) && !(client && client->counted);
}

static void read_descriptor(const struct tick *tick, struct descriptor *descriptor, int pid)
{
    struct usage *usage = tick->usage;
    char text[FDINFO_MOST_BYTES];
    struct fdinfo info;

    os_read(text, sizeof text, usage->scan.root, "/proc/%d/fdinfo/%d", pid, descriptor->fd);
    descriptor->has_client = false;
    if (!fdinfo_parse(&info, text))
        return;
    descriptor->card = card_of(tick, &info, descriptor->node);
    descriptor->foreign = !descriptor->card;
    if (!descriptor->card)
        return;
    /* Without an id, all that can be done is to take each descriptor for a client. */
    descriptor->client_id = info.has_id ? info.client_id : ~((uint64_t)pid << 32 | (uint64_t)descriptor->fd);
    descriptor->has_client = true;

    struct client *client = find_client(usage, descriptor->card, descriptor->client_id);

    if (!client) {
        client = APPEND(usage->clients, usage->client_count);
        *client = (struct client){ .card = descriptor->card, .id = descriptor->client_id };
    }
    if (!client->counted)
        count_client(client, &info, usage->scan.root, pid);
}

/* A shared client goes to the first process that has it, which is mostly the parent that opened it. */
static void read_processes(const struct tick *tick, bool brokers, struct pulse *pulse)
{
    const struct scan *scan = &tick->usage->scan;

    for (size_t i = 0; i < scan->count; i++) {
        const struct scanned_process *process = &scan->processes[i];

        for (size_t at = 0; process->broker == brokers && at < process->descriptor_count; at++) {
            if (needs_reading(tick, &process->descriptors[at])) {
                read_descriptor(tick, &process->descriptors[at], process->pid);
                pulse_beat(pulse);
            }
        }
    }
}

void usage_update(struct usage *usage, struct card_usage *const *cards, size_t count, struct pulse *pulse)
{
    const struct tick tick = { .usage = usage, .cards = cards, .card_count = count };
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        cards[i]->process_count = cards[i]->shares.count = 0;
    scan_step(&usage->scan, pulse);
    read_processes(&tick, false, pulse);
    read_processes(&tick, true, pulse);
    for (size_t i = 0; i < usage->client_count; i++) {
        if (usage->clients[i].counted) {
            usage->clients[i].counted = false;
            memmove(&usage->clients[kept++], &usage->clients[i], sizeof *usage->clients);
        }
    }
    usage->client_count = kept;
    kfd_update(usage, cards, count);
}

void usage_free(struct usage *usage)
{
    scan_free(&usage->scan);
    free(usage->clients);
    kfd_forget(usage);
}
