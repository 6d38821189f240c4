/* NVIDIA GPUs, through NVML. The survey tends the driver and lists the seats; all calls about one GPU are in read. */
#include "sources/source.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/system.h"
#include "sources/nvml/session.h"

#include <math.h>
#include <stdlib.h>

/* How long the read of a missing GPU waits to learn who the others are, and closing waits for the driver. */
static const double naming_wait_s = 0.3, closing_wait_s = 0.1;
/* How long a GPU may go on failing while NVML is started again for its sake. */
static const double restart_patience_s = 1.5;
static const double idle_load_pct = 1;

struct nvml {
    struct session session;
    struct os_condition *changed; /* a seat has been tried, or the driver has been shut down */
    bool closed;
};

static void *nvml_open(const struct source_config *config)
{
    struct nvml *nvml = alloc_zeroed(1, sizeof *nvml);

    nvml->session.root = config->root;
    nvml->session.lock = os_mutex_new();
    nvml->changed = os_condition_new();
    return nvml;
}

static void set_state(struct gpu *gpu, enum gpu_state state, enum gpu_fault fault, const char *detail)
{
    gpu->state = state;
    gpu->fault = fault;
    TEXT_COPY(gpu->detail, detail);
}

/* A driver that was replaced may take its time, and one that refuses to start says why itself. */
static bool is_restart_stuck(const struct session *session, const struct seat *seat)
{
    return session->failure == NV_SUCCESS && !session->ended &&
           os_monotonic() - seat->failing_since >= restart_patience_s;
}

/* Names the seat's GPU, and returns whether it can be read. If not, its state says why. Call it under the lock. */
static bool describe_seat(const struct session *session, size_t index, struct gpu *gpu)
{
    seating_identify(&session->seating, &session->bus, index, gpu);
    TEXT_COPY(gpu->driver_version, session->driver_version);

    const struct bus_card *card = bus_find(&session->bus, gpu->pci);
    const bool listed = index < session->seating.listed;

    if (card && !gpu->name[0])
        TEXT_COPY(gpu->name, card->name);
    if (card && card->asleep) {
        set_state(gpu, GPU_ASLEEP, FAULT_NONE, "it is suspended to save power, and reading it would wake it");
    } else if (listed && session->running) {
        set_state(gpu, GPU_OK, FAULT_NONE, "");
        return true;
    } else if (gpu->state == GPU_LOST) {
        return false; /* what the driver last said of it is still the best account */
    } else if (!listed) {
        set_state(gpu, GPU_LOST, FAULT_MISSING,
                  gpu->uuid[0] ? "the driver no longer lists it"
                               : "it is on the PCI bus, but the driver does not list it");
    } else if (is_restart_stuck(session, session->seating.seats[index])) {
        set_state(gpu, GPU_LOST, FAULT_FAILING,
                  "calls to the driver failed for it, and the driver does not start again");
    } else if (session->failure != NV_SUCCESS || seat_is_failing(session->seating.seats[index])) {
        set_state(gpu, GPU_STALE, FAULT_NONE, "the driver has stopped answering");
    } else {
        set_state(gpu, GPU_ASLEEP, FAULT_NONE, "it was idle, and is left unread so that it can suspend");
    }
    return false;
}

static void describe_driver(const struct session *session, size_t denied, struct source_status *status)
{
    const size_t listed = session->seating.listed;

    if (session->failure != NV_SUCCESS || listed == 0) {
        status->state = session->refusal.state;
        status->fault = session->refusal.fault;
        TEXT_COPY(status->detail, session->refusal.detail);
        TEXT_COPY(status->remedy, session->refusal.remedy);
        return;
    }
    status->state = denied == 0 ? SOURCE_OK : denied < listed ? SOURCE_PARTIAL : SOURCE_DENIED;
    TEXT_COPY(status->detail, words_for_count((double)listed, "GPU").text);
    if (session->driver_version[0])
        TEXT_APPEND(status->detail, ", driver %s", session->driver_version);
    if (!session->running)
        TEXT_APPEND(status->detail, ", left to sleep");
    if (denied > 0) {
        TEXT_APPEND(status->detail, "; this user has no permission to open %zu of them", denied);
        TEXT_COPY(status->remedy,
                  os_is(OS_WINDOWS) ? "Run gpuwhy as an administrator."
                                    : "Join the group that owns /dev/nvidia0 and its siblings, or ask for those GPUs.");
    }
}

static void nvml_survey(void *self, struct survey *out, struct pulse *pulse)
{
    struct session *session = &((struct nvml *)self)->session;
    struct seating *seating = &session->seating;
    size_t denied = 0;

    session_tend(session, pulse);
    os_lock(session->lock);

    /* A driver that does not start says nothing about which GPUs it would list. */
    const size_t missing = session->has_run ? seating_missing(seating, &session->bus) : 0;
    const bool settled = seating_is_settled(seating) || os_monotonic() - session->started > naming_wait_s;

    for (size_t i = 0; i < seating->listed + missing && i < MAX_GPUS; i++) {
        struct seat *seat = seating_seat(seating, i, session->root);

        denied += seat->denied;
        if (seat->denied)
            continue;

        struct device *device = APPEND(out->devices, out->device_count);

        if (describe_seat(session, i, &device->identity) || (i >= seating->listed && !settled))
            device->handle = seat;
    }
    describe_driver(session, denied, &out->status);
    os_unlock(session->lock);
}

/* Enters the driver, unless gpu says why not. */
static bool begin_read(struct nvml *nvml, struct seat *seat, struct gpu *gpu)
{
    struct session *session = &nvml->session;
    const size_t index = (size_t)seat->index;

    os_lock(session->lock);
    if (index >= session->seating.listed) {
        /* Which GPU is missing follows from which are not, and their reads are under way. */
        const double deadline = session->started + naming_wait_s;

        while (!seating_is_settled(&session->seating) && os_monotonic() < deadline)
            os_condition_wait(nvml->changed, session->lock, deadline);
    }

    const bool readable = describe_seat(session, index, gpu);

    session->readers += readable;
    if (readable && !seat->card.at.device)
        seat->card.is_started = bus_is_started(&session->bus);
    if (readable)
        TEXT_COPY(seat->card.gpu.driver_version, session->driver_version);
    os_unlock(session->lock);
    return readable;
}

/* Tells the others who the card is, before a reading has the chance to hang. */
static void note_attached(struct nvml *nvml, struct seat *seat, nv_result result)
{
    os_lock(nvml->session.lock);
    seat->tried = true;
    seat->denied = result_denied(result) && !seat->card.has_worked;
    if (result == NV_SUCCESS)
        seating_remember(&nvml->session.seating, seat, &seat->card.gpu);
    os_condition_broadcast(nvml->changed);
    os_unlock(nvml->session.lock);
}

static void end_read(struct session *session, struct seat *seat, struct gpu *gpu)
{
    const struct card *card = &seat->card;
    const bool idle = gpu->state == GPU_OK && gpu_load(gpu) <= idle_load_pct && !processes_compute(card);

    os_lock(session->lock);
    if (gpu->state != GPU_OK || seat_is_failing(seat))
        seating_remember(&session->seating, seat, gpu);
    if (gpu->state != GPU_OK && seat->member < 0) {
        const struct gpu found = *gpu;

        seating_identify(&session->seating, &session->bus, (size_t)seat->index, gpu);
        set_state(gpu, found.state, found.fault, found.detail);
    }
    seat->failing_since = card->failing_since;
    seat->worked |= gpu->state == GPU_OK;
    seat->idle_since = idle ? fmin(seat->idle_since, card->now) : NAN;
    session->ended |= result_ends_session(card->failure);
    session->readers--;
    os_unlock(session->lock);
}

static void nvml_read(void *self, void *handle, struct snapshot *out, struct pulse *pulse)
{
    struct nvml *nvml = self;
    struct seat *seat = handle;

    if (!begin_read(nvml, seat, &out->gpus[0]))
        return;

    const bool was_known = card_is_known(&seat->card);
    const nv_result attached = card_attach(&seat->card, &nvml->session.api, pulse);

    if (!was_known)
        note_attached(nvml, seat, attached);
    card_read(&seat->card, attached, out);
    end_read(&nvml->session, seat, &out->gpus[0]);
}

static void stop_driver(void *self)
{
    struct nvml *nvml = self;
    struct pulse pulse = { 0 };

    session_stop(&nvml->session, &pulse);
    os_lock(nvml->session.lock);
    nvml->closed = true;
    os_condition_broadcast(nvml->changed);
    os_unlock(nvml->session.lock);
}

/* Shutting NVML down can hang like any other call. Then the thread that tries keeps the memory. */
static void nvml_close(void *self)
{
    struct nvml *nvml = self;
    struct session *session = &nvml->session;
    const double deadline = os_monotonic() + closing_wait_s;

    nvml->closed = !session->running;
    if (session->running && !os_thread_start(stop_driver, nvml))
        return;
    os_lock(session->lock);
    while (!nvml->closed && os_monotonic() < deadline)
        os_condition_wait(nvml->changed, session->lock, deadline);

    const bool closed = nvml->closed;

    os_unlock(session->lock);
    if (!closed)
        return;
    seating_free(&session->seating);
    bus_free(&session->bus);
    os_condition_free(nvml->changed);
    os_mutex_free(session->lock);
    free(nvml);
}

const struct source nvml_source = {
    .name = "nvml",
    .open = nvml_open,
    .survey = nvml_survey,
    .read = nvml_read,
    .close = nvml_close,
};
