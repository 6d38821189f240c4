#include "sources/nvml/session.h"

#include "model/text.h"
#include "sources/nvml/refusal.h"

#include <limits.h>
#include <math.h>

static const double scan_period_s = 60, count_period_s = 10;
/* A failed start may write to the kernel log, so tries grow rare. */
static const double first_retry_s = 0.5, longest_retry_s = 30;
static const double restart_period_s = 5;
/*
 * An open NVML keeps a laptop's GPU awake. So once it has been idle for longer than a `check` lasts, NVML is shut down
 * for long enough that it can suspend. If it does not, something else holds it, and we watch for longer.
 */
static const double idle_before_rest_s = 5, idle_before_next_rest_s = 60, rest_s = 20;

static void scan(struct session *session)
{
    struct bus bus = { 0 };

    bus_scan(&bus, session->root);
    bus_name_cards(&bus, &session->bus, session->root);
    os_lock(session->lock);
    bus_free(&session->bus);
    session->bus = bus;
    session->scanned = os_monotonic();
    seating_drop_taken(&session->seating, session->root);
    os_unlock(session->lock);
}

static nv_result count_gpus(struct caller *caller, unsigned *count)
{
    nv_result result;

    CALL_EITHER(result, caller, nvmlDeviceGetCount_v2, nvmlDeviceGetCount, count);
    if (result == NV_SUCCESS && *count > INT_MAX)
        return NV_ERROR_UNKNOWN;
    *count = *count < MAX_GPUS ? *count : MAX_GPUS;
    return result;
}

static nv_result initialize(const struct session *session, struct pulse *pulse)
{
    const struct api *api = &session->api;
    nv_result result = NV_ERROR_FUNCTION_NOT_FOUND;

    /* A plain start attaches every GPU, and would wake those that sleep. */
    if (bus_count_asleep(&session->bus) > 0 && api->nvmlInitWithFlags)
        result = api->nvmlInitWithFlags(NV_INIT_FLAG_NO_ATTACH);
    else if (api->nvmlInit_v2 || api->nvmlInit)
        result = api->nvmlInit_v2 ? api->nvmlInit_v2() : api->nvmlInit();
    else if (api->nvmlInitWithFlags)
        result = api->nvmlInitWithFlags(0);
    pulse_beat(pulse);
    return result;
}

static void shut_down(const struct api *api, struct pulse *pulse)
{
    if (api->nvmlShutdown)
        api->nvmlShutdown();
    pulse_beat(pulse);
}

static void read_version(struct caller *caller, char *version, size_t size)
{
    if (CALL(caller, nvmlSystemGetDriverVersion, version, (unsigned)size - 1) != NV_SUCCESS)
        version[0] = '\0';
}

static nv_result open_driver(struct session *session, struct pulse *pulse, unsigned *count, char *version, size_t size)
{
    struct caller caller = { .api = &session->api, .pulse = pulse };

    if (!api_load(&session->api))
        return NV_ERROR_LIBRARY_NOT_FOUND;

    nv_result result = initialize(session, pulse);

    if (result != NV_SUCCESS)
        return result;
    result = count_gpus(&caller, count);
    if (result != NV_SUCCESS)
        shut_down(&session->api, pulse);
    else
        read_version(&caller, version, size);
    return result;
}

static void start(struct session *session, struct pulse *pulse)
{
    char version[NV_SYSTEM_DRIVER_VERSION_BUFFER_SIZE + 1] = "";
    unsigned count = 0;
    nv_result result = open_driver(session, pulse, &count, version, sizeof version);

    /* After an upgrade it is our copy of the library that is out of date. */
    if (result == NV_ERROR_LIB_RM_VERSION_MISMATCH && session->has_run) {
        api_unload(&session->api);
        result = open_driver(session, pulse, &count, version, sizeof version);
    }
    if (result != NV_SUCCESS || count == 0)
        refusal_explain(&session->refusal, result ? result : NV_ERROR_GPU_NOT_FOUND, &session->api, &session->bus,
                        session->root);

    os_lock(session->lock);
    session->failure = result;
    session->running = result == NV_SUCCESS;
    session->started = session->counted = os_monotonic();
    session->retry_s = session->running ? 0 : fmin(fmax(2 * session->retry_s, first_retry_s), longest_retry_s);
    session->next_start = session->started + session->retry_s;
    if (session->running) {
        session->has_run = true;
        session->ended = false;
        TEXT_COPY(session->driver_version, version);
        seating_set_listed(&session->seating, count, session->root);
        seating_drop_taken(&session->seating, session->root);
    }
    os_unlock(session->lock);
}

bool session_stop(struct session *session, struct pulse *pulse)
{
    os_lock(session->lock);

    const bool stopping = session->running && session->readers == 0;
    const size_t listed = session->seating.listed;

    session->running &= !stopping;
    for (size_t i = 0; stopping && i < listed; i++) {
        session->seating.seats[i]->idle_since = NAN;
        session->seating.seats[i]->worked = false;
    }
    os_unlock(session->lock);
    if (!stopping)
        return false;
    for (size_t i = 0; i < listed; i++)
        card_detach(&session->seating.seats[i]->card, &session->api, pulse);
    shut_down(&session->api, pulse);
    return true;
}

/* Whether only NVML keeps any of the cards awake. */
static bool should_rest(const struct session *session, double now)
{
    const double idle_s = session->has_rested ? idle_before_next_rest_s : idle_before_rest_s;

    if (session->bus.count == 0)
        return false;
    for (size_t i = 0; i < session->seating.listed; i++) {
        const struct seat *seat = session->seating.seats[i];
        struct gpu gpu;

        seating_identify(&session->seating, &session->bus, i, &gpu);

        const struct bus_card *card = bus_find(&session->bus, gpu.pci);

        if (!card || !(card->asleep || (card->may_sleep && now - seat->idle_since >= idle_s)))
            return false;
    }
    return session->seating.listed > 0;
}

/* While any GPU works, NVML is left running: with a lost GPU beside it, it might not start again. */
static bool should_restart(const struct session *session, double now)
{
    const bool may_retry = now - session->started >= restart_period_s;
    bool all_fail = true, just_began = false, any_allowed = session->seating.listed == 0;

    for (size_t i = 0; i < session->seating.listed; i++) {
        const struct seat *seat = session->seating.seats[i];

        all_fail &= seat_is_failing(seat);
        just_began |= seat->worked;
        any_allowed |= !seat->denied;
    }
    return (session->ended || (all_fail && any_allowed)) && (just_began || may_retry);
}

static void ask_version_again(struct session *session, struct caller *caller)
{
    char version[NV_SYSTEM_DRIVER_VERSION_BUFFER_SIZE + 1] = "";

    read_version(caller, version, sizeof version);
    os_lock(session->lock);
    TEXT_COPY(session->driver_version, version);
    os_unlock(session->lock);
}

static bool has_count_changed(struct session *session, struct pulse *pulse, double now)
{
    struct caller caller = { .api = &session->api, .pulse = pulse };
    unsigned count = 0;

    if (now - session->counted < count_period_s)
        return false;
    session->counted = now;
    if (!session->driver_version[0])
        ask_version_again(session, &caller);
    return count_gpus(&caller, &count) == NV_SUCCESS && count != session->seating.listed;
}

static void tend_running(struct session *session, struct pulse *pulse, double now)
{
    os_lock(session->lock);

    const bool rest = should_rest(session, now), restart = should_restart(session, now);

    os_unlock(session->lock);
    if (rest && session_stop(session, pulse)) {
        session->has_rested = true;
        session->next_start = now + rest_s;
    } else if ((restart || has_count_changed(session, pulse, now)) && session_stop(session, pulse)) {
        session->next_start = now;
    }
}

/* Starting NVML would wake them, so the cards are listed from the bus. */
static void leave_asleep(struct session *session)
{
    os_lock(session->lock);
    session->failure = NV_SUCCESS;
    if (!session->has_run)
        seating_set_listed(&session->seating, session->bus.count, session->root);
    os_unlock(session->lock);
}

void session_tend(struct session *session, struct pulse *pulse)
{
    const double now = os_monotonic();
    const size_t were_asleep = bus_count_asleep(&session->bus);
    const bool scanning = session->scanned == 0 || now - session->scanned >= scan_period_s;

    if (scanning) {
        scan(session);
    } else {
        os_lock(session->lock);
        bus_check_sleep(&session->bus, session->root);
        os_unlock(session->lock);
    }
    pulse_beat(pulse);
    /* Somebody has woken a card, to use it. */
    if (bus_count_asleep(&session->bus) < were_asleep) {
        session->has_rested = false;
        session->next_start = now;
    }
    if (session->running)
        tend_running(session, pulse, now);
    if (session->running || now < session->next_start)
        return;
    if (session->bus.count > 0 && bus_count_asleep(&session->bus) == session->bus.count) {
        leave_asleep(session);
        return;
    }
    if (!scanning)
        scan(session);
    start(session, pulse);
}
