/* AMD, Intel and every other GPU or accelerator with a DRM driver. The survey finds cards and their processes. */
#include "model/alloc.h"
#include "model/text.h"
#include "os/thread.h"
#include "sources/drm/names.h"
#include "sources/drm/rest.h"
#include "sources/drm/sensors.h"
#include "sources/drm/summary.h"
#include "sources/source.h"

#include <stdlib.h>
#include <string.h>

/* A card can be swapped for another under the same name, which the fingerprint does not show. */
static const double REDISCOVERY_S = 10;
static const double IDLE_PCT = 1;
/* While a survey takes longer than this, what the one before it found of the clients is not shown. */
static const double LATE_SURVEY_S = 1.5;
/* A desktop's small jobs keep a GPU powered up for much of the time, but not for all of it. */
static const double ALWAYS_AWAKE_PCT = 90, HARDLY_USED_PCT = 5;
/* More than this that no known process accounts for is a reason to look for one, but not more often than this. */
static const double UNEXPLAINED_PCT = 30, UNEXPLAINED_MB = 256, HURRY_PAUSE_S = 60;

/* A card that has been seen. It is kept when it goes, since a stuck read may still hold it, and it may come back. */
struct slot {
    struct card card;
    struct card_usage usage; /* the survey's */
    struct gpu listed;       /* the survey's: the card's identity, with what the latest discovery read */
    struct sensors *sensors; /* the read's */

    /* Under the lock */
    struct summary summary;
    struct rest rest;
    bool slept; /* since the previous read */
    bool unexplained;
    double unowned_mb;
    char note[80];
};

struct drm {
    const char *root;
    struct slot **slots, **present; /* the latter in their order */
    struct card_usage **usages;     /* of all slots */
    size_t slot_count, present_count;
    uint64_t fingerprint;
    double next_discovery, next_hurry;
    struct usage usage;

    _Atomic double survey_began; /* 0 between surveys */

    struct os_mutex *lock;
    bool processes_hidden, wants_hurry; /* under the lock */
};

static void *open_drm(const struct source_config *config)
{
    struct drm *drm = alloc_zeroed(1, sizeof *drm);

    drm->root = drm->usage.scan.root = config->root;
    drm->lock = os_mutex_new();
    return drm;
}

static void close_drm(void *self)
{
    struct drm *drm = self;

    for (size_t i = 0; i < drm->slot_count; i++) {
        sensors_free(drm->slots[i]->sensors);
        free(drm->slots[i]->usage.processes);
        free(drm->slots[i]->summary.processes);
        free(drm->slots[i]);
    }
    usage_free(&drm->usage);
    os_mutex_free(drm->lock);
    free(drm->slots);
    free(drm->present);
    free(drm->usages);
    free(drm);
}

static bool is_same_binding(const struct card *a, const struct card *b)
{
    return card_is_same(a, b) && text_equal(a->identity.driver, b->identity.driver) && a->device_id == b->device_id &&
           text_equal(a->node, b->node) && text_equal(a->render_node, b->render_node);
}

static struct slot *slot_for(struct drm *drm, const struct card *card)
{
    for (size_t i = 0; i < drm->slot_count; i++)
        if (is_same_binding(&drm->slots[i]->card, card))
            return drm->slots[i];

    struct slot *slot = alloc_zeroed(1, sizeof *slot);

    slot->card = *card;
    card_name(&slot->card);
    slot->listed = slot->card.identity;
    slot->usage.card = &slot->card;
    slot->sensors = sensors_new(&slot->card);
    slot->unowned_mb = NAN;
    drm->usages = alloc_resized(drm->usages, drm->slot_count + 1, sizeof *drm->usages);
    drm->usages[drm->slot_count] = &slot->usage;
    *APPEND(drm->slots, drm->slot_count) = slot;
    return slot;
}

static void discover(struct drm *drm)
{
    const uint64_t fingerprint = cards_fingerprint(drm->root);
    const double now = os_monotonic();
    const bool changed = fingerprint != drm->fingerprint;
    struct card *cards = NULL;
    size_t count = 0;

    if (!changed && now < drm->next_discovery)
        return;
    /* A new card's files do not all appear at once, so a change is looked at twice. */
    drm->next_discovery = changed && drm->next_discovery > 0 ? now : now + REDISCOVERY_S;
    drm->fingerprint = fingerprint;
    cards_find(drm->root, &cards, &count);
    for (size_t i = 0; i < drm->slot_count; i++)
        drm->slots[i]->usage.present = false;
    drm->present_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct slot *slot = slot_for(drm, &cards[i]);

        slot->usage.present = true;
        slot->listed.value[GPU_NUMA_NODE] = cards[i].identity.value[GPU_NUMA_NODE];
        TEXT_COPY(slot->listed.driver_version, cards[i].identity.driver_version);
        *APPEND(drm->present, drm->present_count) = slot;
    }
    kfd_forget(&drm->usage);
    free(cards);
}

static void list_device(struct drm *drm, struct slot *slot, struct survey *out)
{
    struct device *device = APPEND(out->devices, out->device_count);
    const bool asleep = card_is_asleep(&slot->card);

    device->identity = slot->listed;
    device->identity.index = (int)out->device_count - 1;
    device->handle = asleep ? NULL : slot;
    if (asleep) {
        device->identity.state = GPU_ASLEEP;
        TEXT_COPY(device->identity.detail, "powered down while idle, and not woken for readings");
    }

    os_lock(drm->lock);
    if (asleep) {
        slot->rest = (struct rest){ 0 };
        slot->slept = true;
    }
    slot->usage.undisturbed = asleep || (slot->card.driver == DRIVER_XE && os_monotonic() < slot->rest.until);
    os_unlock(drm->lock);
}

static void publish(struct drm *drm, struct source_status *status)
{
    const struct scan *scan = &drm->usage.scan;

    status->state = scan->denied ? SOURCE_PARTIAL : SOURCE_OK;
    TEXT_COPY(status->detail, words_for_count((double)drm->present_count, "card").text);

    os_lock(drm->lock);
    drm->survey_began = 0;
    drm->processes_hidden = scan->denied > 0;
    for (size_t i = 0; i < drm->present_count; i++) {
        struct slot *slot = drm->present[i];
        const char *driver = slot->card.identity.driver;

        if (slot->usage.undisturbed)
            summary_blank(&slot->summary);
        else
            summary_fill(&slot->summary, &slot->usage);
        if (i == 0 || !text_equal(driver, drm->present[i - 1]->card.identity.driver))
            TEXT_APPEND(status->detail, "%s %s", i == 0 ? ":" : ",", driver);
        if (slot->note[0] && !strstr(status->detail, slot->note))
            TEXT_APPEND(status->detail, " (%s)", slot->note);
    }
    if (drm->wants_hurry && os_monotonic() >= drm->next_hurry) {
        scan_hurry(&drm->usage.scan);
        drm->wants_hurry = false;
        drm->next_hurry = os_monotonic() + HURRY_PAUSE_S;
    }
    os_unlock(drm->lock);

    if (scan->denied) {
        TEXT_APPEND(status->detail, "; other users' processes may be unseen");
        TEXT_COPY(status->remedy, "To see them, run as root or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.");
    } else if (!scan->swept) {
        TEXT_APPEND(status->detail, "; still looking for their processes");
    }
}

static void survey_drm(void *self, struct survey *out, struct pulse *pulse)
{
    struct drm *drm = self;

    drm->survey_began = os_monotonic();
    discover(drm);
    pulse_beat(pulse);
    if (drm->present_count == 0) {
        out->status.state = SOURCE_ABSENT;
        TEXT_COPY(out->status.detail, "no AMD, Intel or other GPU in /sys/class/drm");
        return;
    }
    for (size_t i = 0; i < drm->present_count; i++)
        list_device(drm, drm->present[i], out);
    usage_update(&drm->usage, drm->usages, drm->slot_count, pulse);
    publish(drm, &out->status);
}

/* It never powers down, and the clients that can be seen do not explain that. */
static bool works_unseen(const struct slot *slot)
{
    const struct summary *clients = &slot->summary;

    return slot->sensors->awake_pct >= ALWAYS_AWAKE_PCT && !(fmax(clients->util, clients->decoder) >= HARDLY_USED_PCT);
}

/* Where the card does not say, its clients' sum stands in. Under the lock. */
static void complete(struct gpu *gpu, const struct slot *slot, bool hidden)
{
    const struct summary *clients = &slot->summary;
    double *value = gpu->value;

    if (isnan(value[GPU_UTIL]) && hidden && works_unseen(slot)) {
        TEXT_COPY(gpu->detail, "it never powers down, so it may be working for another user, whose use cannot be seen");
        return;
    }
    if (isnan(value[GPU_UTIL]) && hidden && !gpu->detail[0])
        TEXT_COPY(gpu->detail, "its use is the sum over the processes that can be seen; other users' may be unseen");
    if (!clients->has_rocm)
        fill(&value[GPU_UTIL], clients->util);
    fill(&value[GPU_UTIL], slot->sensors->awake_pct <= IDLE_PCT ? 0 : NAN);
    fill(&value[GPU_ENCODER], clients->encoder);
    fill(&value[GPU_DECODER], clients->decoder);
    if (card_is_intel(&slot->card) && !isnan(value[GPU_VRAM_TOTAL]) && !hidden) {
        fill(&value[GPU_VRAM_USED], clients->vram_mb);
        fill(&value[GPU_SHARED_USED], clients->shared_mb);
    }
}

/* Under the lock. */
static void look_for_owner(struct drm *drm, struct slot *slot, const struct gpu *gpu)
{
    const struct summary *clients = &slot->summary;
    const double awake = slot->sensors->awake_pct >= ALWAYS_AWAKE_PCT ? slot->sensors->awake_pct : NAN;
    const double own = clients->has_rocm ? NAN : gpu->value[GPU_UTIL];
    const bool unexplained = fmax(own, awake) - fmax(clients->util, 0) > UNEXPLAINED_PCT;
    const double unowned_mb = gpu->value[GPU_VRAM_USED] - fmax(clients->vram_mb, 0);
    const bool first = isnan(slot->unowned_mb);

    drm->wants_hurry |=
        !first && ((unexplained && !slot->unexplained) || unowned_mb - slot->unowned_mb > UNEXPLAINED_MB);
    slot->unexplained = unexplained;
    slot->unowned_mb = isnan(unowned_mb) ? 0 : unowned_mb;
}

/* A ROCm process holds its card awake even when it does nothing. */
static bool is_in_use(const struct slot *slot)
{
    const struct summary *clients = &slot->summary;

    return fmax(clients->util, fmax(clients->encoder, clients->decoder)) > IDLE_PCT || clients->has_rocm;
}

/* Returns whether its pause goes on, and then gives what can be known without disturbing it. */
static bool keeps_resting(struct drm *drm, struct slot *slot, struct gpu *gpu)
{
    os_lock(drm->lock);
    const struct rest rest = slot->rest;
    const bool resting = os_monotonic() < rest.until && !is_in_use(slot);
    os_unlock(drm->lock);

    if (!resting)
        return false;
    sensors_peek(slot->sensors, gpu->value);
    return !rest_is_broken(&rest, &slot->card, gpu->value[GPU_VRAM_USED]);
}

static void consider_rest(struct drm *drm, struct slot *slot, const struct gpu *gpu)
{
    const double now = os_monotonic();

    os_lock(drm->lock);
    const bool cut_short = now < slot->rest.until;
    const bool works = gpu_load(gpu) > IDLE_PCT || is_in_use(slot) || (drm->processes_hidden && works_unseen(slot));
    const bool due = rest_is_due(&slot->rest, !works && !cut_short && !sensors_off_bus(slot->sensors), now);
    os_unlock(drm->lock);

    if (due) {
        const double needed = rest_needed(&slot->card);

        os_lock(drm->lock);
        rest_begin(&slot->rest, needed, gpu->value[GPU_VRAM_USED], os_monotonic());
        os_unlock(drm->lock);
    }
}

static void read_sensors(struct drm *drm, struct slot *slot, struct gpu *gpu)
{
    os_lock(drm->lock);
    if (slot->slept)
        sensors_interrupt(slot->sensors);
    slot->slept = false;
    os_unlock(drm->lock);

    sensors_read(slot->sensors, gpu->value);
    TEXT_COPY(gpu->detail, slot->sensors->note);

    os_lock(drm->lock);
    TEXT_COPY(slot->note, slot->sensors->note);
    complete(gpu, slot, drm->processes_hidden);
    look_for_owner(drm, slot, gpu);
    os_unlock(drm->lock);
    consider_rest(drm, slot, gpu);
}

static void forget_late_clients(struct drm *drm, struct slot *slot)
{
    const double began = drm->survey_began;

    if (began == 0 || os_monotonic() - began < LATE_SURVEY_S)
        return;
    os_lock(drm->lock);
    summary_blank(&slot->summary);
    os_unlock(drm->lock);
}

static void read_card(void *self, void *handle, struct snapshot *out, struct pulse *pulse)
{
    struct drm *drm = self;
    struct slot *slot = handle;
    struct gpu *gpu = &out->gpus[0];

    forget_late_clients(drm, slot);
    if (keeps_resting(drm, slot, gpu)) {
        sensors_interrupt(slot->sensors);
        TEXT_COPY(gpu->detail, "it seemed idle, and is left unread for a moment so that it can fall asleep");
    } else {
        read_sensors(drm, slot, gpu);
    }
    if (sensors_off_bus(slot->sensors)) {
        memcpy(gpu->value, slot->card.identity.value, sizeof gpu->value);
        gpu->state = GPU_LOST;
        gpu->fault = FAULT_OFF_BUS;
        TEXT_COPY(gpu->detail, "it has stopped answering on the PCIe bus");
    }
    pulse_beat(pulse);

    os_lock(drm->lock);
    summary_add_processes(&slot->summary, out);
    os_unlock(drm->lock);
}

const struct source drm_source = {
    .name = "drm",
    .open = open_drm,
    .survey = survey_drm,
    .read = read_card,
    .close = close_drm,
};
