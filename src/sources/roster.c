#include "sources/roster.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"

#include <math.h>
#include <stdlib.h>

/* A reading that was already shown may be shown again only while it is this young, */
static const double fresh_for_s = 0.6;
/* or this young, while the driver is slow but keeps answering the next read's calls. */
static const double renewing_for_s = 2.5;
/* With a tick each second, a GPU is then named lost within 3 s of its last answer. */
static const double lost_after_s = 1.7;
/* Starting a GPU can take seconds, in which the driver may keep every other call waiting. */
static const double prompt_start_s = 1, start_patience_s = 6;
/* What a read had gathered before a call that hung for this long is too old to show. */
static const double outdated_after_s = 4;
static const double recheck_after_s = 0.1;

struct seat {
    struct task task; /* first, so that a task is its seat */
    const struct source *source;
    void *self;
    void *read_handle;        /* the running read's; the rest of a busy seat is the sampler's */
    struct snapshot *reading; /* being filled */

    struct device device;
    struct snapshot *latest;
    struct snapshot *last_good; /* the reading before the GPU began to fail, for who was on it */
    bool late_reading_is_unshown;
    double silent_since; /* the last beat, as seen at the previous tick */
    double stale_since;  /* when its reads began to return without readings */
    enum gpu_state answering;
    int index;
    bool listed, survey_is_late;
};

struct roster {
    const char *root;
    struct seat **seats;
    size_t count;
    const struct source *leader; /* its devices keep their own numbers, to match the vendor's tools */
};

static bool is_named(const struct gpu *gpu)
{
    return gpu->uuid[0] || gpu->pci[0];
}

static const struct gpu *best_identity(const struct seat *seat)
{
    return seat->latest && is_named(seat->latest->gpus) ? seat->latest->gpus : &seat->device.identity;
}

static bool holds(const struct seat *seat, const struct device *device)
{
    if (device->handle && seat->device.handle)
        return device->handle == seat->device.handle;
    if (is_named(best_identity(seat)) && is_named(&device->identity))
        return gpu_same(best_identity(seat), &device->identity);
    return seat->device.identity.index == device->identity.index;
}

static void run_read(struct task *task)
{
    struct seat *seat = (struct seat *)task;

    seat->source->read(seat->self, seat->read_handle, seat->reading, &task->pulse);
    seat->reading->clock = os_monotonic();
}

/* Gives NULL for a card that another source has already listed. */
static struct seat *seat_for(struct roster *roster, const struct source *source, const struct device *device)
{
    struct seat *found = NULL;

    for (size_t i = 0; i < roster->count; i++) {
        struct seat *seat = roster->seats[i];

        if (seat->source == source && !seat->listed && !found && holds(seat, device))
            found = seat;
        if (seat->source != source && !source->join && seat->listed && device->identity.pci[0] &&
            text_equal(best_identity(seat)->pci, device->identity.pci))
            return NULL;
    }
    if (!found && roster->count < MAX_GPUS) {
        found = *APPEND(roster->seats, roster->count) = alloc_zeroed(1, sizeof *found);
        found->task.run = run_read;
        found->source = source;
        found->index = -1;
    }
    return found;
}

void roster_list(struct roster *roster, const struct source *source, void *self, const struct survey *survey,
                 bool survey_is_late)
{
    roster->leader = roster->leader ? roster->leader : source;
    for (size_t i = 0; source == roster->leader && i < roster->count; i++)
        roster->seats[i]->listed = false;

    for (size_t i = 0; i < survey->device_count; i++) {
        struct seat *seat = seat_for(roster, source, &survey->devices[i]);

        if (!seat)
            continue;
        if (seat->task.state == TASK_IDLE)
            seat->self = self;
        seat->device = survey->devices[i];
        seat->listed = true;
        seat->survey_is_late = survey_is_late;
    }
}

static void free_seat(struct seat *seat)
{
    snapshot_release(seat->reading);
    snapshot_release(seat->latest);
    snapshot_release(seat->last_good);
    free(seat);
}

static void drop_unlisted(struct roster *roster)
{
    size_t kept = 0;

    for (size_t i = 0; i < roster->count; i++) {
        if (roster->seats[i]->listed || roster->seats[i]->task.state == TASK_BUSY)
            roster->seats[kept++] = roster->seats[i];
        else
            free_seat(roster->seats[i]);
    }
    roster->count = kept;
}

static void claim(struct seat *seat, int index, struct gpu_set *taken)
{
    seat->index = index >= 0 && index < MAX_GPUS && !gpu_set_has(taken, index) ? index : -1;
    gpu_set_add(taken, seat->index);
}

static int by_index(const void *a, const void *b)
{
    return (*(struct seat *const *)a)->index - (*(struct seat *const *)b)->index;
}

/* The leader's cards take their own numbers, the others keep theirs, and newcomers fill the gaps. */
static void number_seats(struct roster *roster)
{
    struct gpu_set taken = { 0 };

    for (size_t i = 0; i < roster->count; i++)
        if (roster->seats[i]->listed && roster->seats[i]->source == roster->leader)
            claim(roster->seats[i], roster->seats[i]->device.identity.index, &taken);
    for (size_t i = 0; i < roster->count; i++)
        if (roster->seats[i]->listed && roster->seats[i]->source != roster->leader)
            claim(roster->seats[i], roster->seats[i]->index, &taken);
    for (size_t i = 0; i < roster->count; i++)
        for (int index = 0; roster->seats[i]->listed && roster->seats[i]->index < 0; index++)
            claim(roster->seats[i], index, &taken);
    if (roster->count > 1)
        qsort(roster->seats, roster->count, sizeof *roster->seats, by_index);
}

static bool is_failing(const struct gpu *gpu)
{
    return gpu->state == GPU_LOST || gpu->state == GPU_STALE;
}

static bool collect(struct seat *seat)
{
    if (!task_collect(&seat->task))
        return false;
    if (!is_failing(seat->reading->gpus) && seat->answering == GPU_LOST &&
        seat->reading->clock - seat->silent_since > outdated_after_s) {
        snapshot_release(seat->reading);
        seat->reading = NULL;
        seat->answering = GPU_STALE;
        return false;
    }
    if (!is_failing(seat->reading->gpus)) {
        snapshot_release(seat->last_good);
        seat->last_good = snapshot_retain(seat->reading);
    }
    if (seat->reading->gpus->state == GPU_STALE && !(seat->latest && seat->latest->gpus->state == GPU_STALE))
        seat->stale_since = seat->reading->clock;
    snapshot_release(seat->latest);
    seat->latest = seat->reading;
    seat->reading = NULL;
    seat->answering = GPU_OK;
    return true;
}

static void start_read(struct seat *seat, struct crew *crew)
{
    seat->reading = snapshot_new();
    *snapshot_add_gpu(seat->reading) = seat->device.identity;
    seat->read_handle = seat->device.handle;
    crew_submit(crew, &seat->task);
}

/* How long a call may take. One GPU that started promptly shows that the driver has no such excuse. */
static double patience_of(const struct roster *roster)
{
    double slowest = 0;
    bool starting = false;

    for (size_t i = 0; i < roster->count; i++) {
        const struct seat *seat = roster->seats[i];
        const double start_s = seat->task.pulse.start_s;

        if (start_s > 0 && start_s < prompt_start_s)
            return lost_after_s;
        starting |= start_s > 0 && !seat->latest && seat->answering != GPU_LOST;
        slowest = isinf(start_s) ? slowest : fmax(slowest, start_s);
    }
    return starting ? slowest + start_patience_s : lost_after_s;
}

static void judge_silence(struct seat *seat, double now, double patience)
{
    const double last_beat = seat->task.pulse.last_beat;
    const double young_s = now - last_beat < READ_PATIENCE_S / 2 ? renewing_for_s : fresh_for_s;
    /* Seen silent twice, since all our threads fall silent while gpuwhy itself is stopped. */
    const bool hung = last_beat == seat->silent_since && now - last_beat >= patience;
    const bool young = seat->latest && (seat->late_reading_is_unshown || now - seat->latest->clock < young_s);

    seat->silent_since = last_beat;
    seat->answering = hung ? GPU_LOST : young ? GPU_OK : GPU_STALE;
}

void roster_read(struct roster *roster, struct crew *crew)
{
    drop_unlisted(roster);
    number_seats(roster);
    for (size_t i = 0; i < roster->count; i++) {
        struct seat *seat = roster->seats[i];

        seat->late_reading_is_unshown = collect(seat);
        if (seat->listed && seat->device.handle && seat->task.state == TASK_IDLE)
            start_read(seat, crew);
    }
}

void roster_collect(struct roster *roster)
{
    const double now = os_monotonic(), patience = patience_of(roster);

    for (size_t i = 0; i < roster->count; i++)
        if (!collect(roster->seats[i]) && roster->seats[i]->task.state != TASK_IDLE)
            judge_silence(roster->seats[i], now, patience);
}

/* When several hang and none answers, they may all be waiting for a lock that the first one's call holds. */
static const struct seat *first_of_all_to_hang(const struct roster *roster, const struct source *source)
{
    const struct seat *first = NULL;

    for (size_t i = 0; i < roster->count; i++) {
        const struct seat *seat = roster->seats[i];

        if (!seat->listed || seat->source != source || !seat->device.handle)
            continue;
        if (seat->answering == GPU_OK)
            return NULL;
        first = first && first->silent_since <= seat->silent_since ? first : seat;
    }
    return first;
}

static void write_silence(const struct roster *roster, const struct seat *seat, struct gpu *gpu, enum gpu_state state)
{
    metric_set_unknown(gpu->value, GPU_METRIC_COUNT);
    gpu->state = state;
    gpu->fault = state == GPU_LOST ? FAULT_HUNG : FAULT_NONE;
    if (state != GPU_LOST) {
        TEXT_COPY(gpu->detail, "waiting for the driver to answer");
        return;
    }

    const struct seat *first = first_of_all_to_hang(roster, seat->source);

    TEXT_FORMAT(gpu->detail, "a driver call has not returned for %s",
                words_for_span(os_monotonic() - seat->silent_since).text);
    if (first && first != seat)
        TEXT_APPEND(gpu->detail, "; GPU %d hung first, and may be holding up the driver", first->index);
}

/* Who was on a GPU that failed is worth knowing, for as long as they live; what they are doing is no longer known. */
static void write_stranded(const struct roster *roster, const struct seat *seat, struct snapshot *snapshot)
{
    const struct snapshot *before = seat->last_good;

    /* When the driver drops a GPU, those after it move up a seat. */
    if (!before || (is_named(before->gpus) && !gpu_same(before->gpus, &snapshot->gpus[snapshot->gpu_count - 1])))
        return;
    for (size_t i = 0; i < before->proc_count; i++) {
        if (!os_exists(roster->root, "/proc/%d", before->procs[i].pid))
            continue;

        struct proc *proc = snapshot_copy_proc(snapshot, &before->procs[i]);

        proc->gpu_index = seat->index;
        metric_set_unknown(proc->value, PROC_METRIC_COUNT);
    }
}

static void write_seat(const struct roster *roster, const struct seat *seat, struct snapshot *snapshot)
{
    const struct snapshot *latest = seat->device.handle ? seat->latest : NULL;
    struct gpu *gpu = snapshot_add_gpu(snapshot);
    const enum gpu_state answering = seat->device.handle ? seat->answering : seat->survey_is_late ? GPU_STALE : GPU_OK;

    *gpu = latest ? latest->gpus[0] : seat->device.identity;
    gpu->index = seat->index;
    if (answering != GPU_OK && gpu->state != GPU_LOST)
        write_silence(roster, seat, gpu, answering);
    if (is_failing(gpu) && !(latest && answering == GPU_OK && latest->proc_count > 0)) {
        write_stranded(roster, seat, snapshot);
        return;
    }
    for (size_t i = 0; latest && i < latest->proc_count; i++)
        snapshot_copy_proc(snapshot, &latest->procs[i])->gpu_index = seat->index;
    for (size_t i = 0; latest && i < latest->mig_count; i++) {
        struct mig *mig = snapshot_add_mig(snapshot, 0);

        *mig = latest->migs[i];
        mig->gpu_index = seat->index;
    }
}

void roster_write(const struct roster *roster, struct snapshot *snapshot)
{
    for (size_t i = 0; i < roster->count; i++)
        if (roster->seats[i]->listed)
            write_seat(roster, roster->seats[i], snapshot);
}

double roster_next_verdict(const struct roster *roster)
{
    const double now = os_monotonic();
    double next = INFINITY;

    for (size_t i = 0; i < roster->count; i++) {
        const struct seat *seat = roster->seats[i];

        if (seat->listed && seat->task.state != TASK_IDLE && seat->answering != GPU_LOST)
            next = fmin(next, seat->silent_since + lost_after_s);
        if (seat->listed && seat->latest && seat->latest->gpus->state == GPU_STALE &&
            now < seat->stale_since + lost_after_s)
            next = fmin(next, seat->stale_since + lost_after_s);
    }
    return fmax(next, now + recheck_after_s);
}

struct roster *roster_new(const char *root)
{
    struct roster *roster = alloc_zeroed(1, sizeof *roster);

    roster->root = root;
    return roster;
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        free_seat(roster->seats[i]);
    free(roster->seats);
    free(roster);
}
