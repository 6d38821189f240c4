#include "cli/fleet_watch.h"

#include "diagnose/fleet_judge.h"
#include "model/alloc.h"
#include "model/text.h"
#include "os/clock.h"

#include <math.h>
#include <stdlib.h>

/* A large fleet is asked less often, and Prometheus rests for several times as long as it worked. */
enum { AGENTS_PER_S = 200, PROMETHEUS_INTERVAL_S = 5, PROMETHEUS_REST = 5 };

struct mailbox {
    struct answer answer;
    bool is_new;
    bool being_asked;
};

struct fleet_watch {
    struct fleet_source source;
    double interval;
    struct os_bell bell;

    struct os_mutex *mutex;
    struct os_condition *changed;
    unsigned users, hurries;
    bool stopping;
    struct mailbox *mailboxes; /* one for each agent */
    struct fleet arrived;      /* from Prometheus */
    double arrived_at;         /* NaN while there is none */

    /* The caller's. */
    struct fleet fleet;
    bool has_fleet;
    double clock_offset; /* from os_monotonic to Prometheus's time */
};

/* Called with the lock held, which it gives up. A thread may be in mid-request, so the last user frees it all. */
static void leave(struct fleet_watch *watch)
{
    const bool is_last = --watch->users == 0;

    os_unlock(watch->mutex);
    if (!is_last)
        return;
    for (size_t i = 0; i < watch->source.hosts.count; i++)
        held_report_free(watch->mailboxes[i].answer.held);
    free(watch->mailboxes);
    fleet_free(&watch->arrived);
    fleet_source_free(&watch->source);
    os_bell_close(&watch->bell);
    os_condition_free(watch->changed);
    os_mutex_free(watch->mutex);
    free(watch);
}

static void rest(struct fleet_watch *watch, double seconds)
{
    const double deadline = os_monotonic() + seconds;

    for (const unsigned hurries = watch->hurries;
         !watch->stopping && hurries == watch->hurries && os_monotonic() < deadline;)
        os_condition_wait(watch->changed, watch->mutex, deadline);
}

static void post_answer(void *context, size_t position, struct answer answer)
{
    struct fleet_watch *watch = context;

    os_lock(watch->mutex);
    held_report_free(watch->mailboxes[position].answer.held);
    watch->mailboxes[position] = (struct mailbox){ .answer = answer, .is_new = true };
    os_unlock(watch->mutex);
    os_bell_ring(&watch->bell);
}

/* Called with the lock held. The thread is to leave. */
static bool start_thread(struct fleet_watch *watch, void (*run)(void *))
{
    const bool started = os_thread_start(run, watch);

    watch->users += started;
    return started;
}

/* Asks those for which no earlier round still waits. */
static void ask_round(void *argument)
{
    struct fleet_watch *watch = argument;
    bool *wanted = alloc_zeroed(watch->source.hosts.count, sizeof *wanted);

    os_lock(watch->mutex);
    for (size_t i = 0; i < watch->source.hosts.count; i++) {
        wanted[i] = !watch->mailboxes[i].being_asked;
        watch->mailboxes[i].being_asked = true;
    }
    os_unlock(watch->mutex);
    fleet_source_ask_agents(&watch->source, wanted, post_answer, watch);
    free(wanted);
    os_lock(watch->mutex);
    leave(watch);
}

/* Each round has a thread, so that waiting for one agent never puts off asking the others again. */
static void follow_agents(void *argument)
{
    struct fleet_watch *watch = argument;

    os_lock(watch->mutex);
    while (!watch->stopping) {
        start_thread(watch, ask_round);
        rest(watch, fmax(watch->interval, (double)watch->source.hosts.count / AGENTS_PER_S));
    }
    leave(watch);
}

static void follow_prometheus(void *argument)
{
    struct fleet_watch *watch = argument;

    os_lock(watch->mutex);
    while (!watch->stopping) {
        const double began = os_monotonic();
        struct fleet fleet = { 0 };

        os_unlock(watch->mutex);
        fleet_source_ask_prometheus(&watch->source, &fleet);

        const bool is_final = !isnan(watch->source.at) && !watch->source.is_one_node && !fleet.trouble[0];
        const double worked = fleet.trouble[0] ? 0 : os_monotonic() - began;

        os_lock(watch->mutex);
        fleet_free(&watch->arrived);
        watch->arrived = fleet;
        watch->arrived_at = began;
        os_bell_ring(&watch->bell);
        rest(watch, is_final ? INFINITY : fmax(fmax(watch->interval, PROMETHEUS_INTERVAL_S), PROMETHEUS_REST * worked));
    }
    leave(watch);
}

struct fleet_watch *fleet_watch_start(const struct fleet_source *source, double interval)
{
    struct fleet_watch *watch = alloc_zeroed(1, sizeof *watch);

    *watch = (struct fleet_watch){ .source = *source,
                                   .interval = interval,
                                   .bell = { -1, -1 },
                                   .mutex = os_mutex_new(),
                                   .changed = os_condition_new(),
                                   .users = 1,
                                   .mailboxes = alloc_zeroed(source->hosts.count, sizeof(struct mailbox)),
                                   .arrived_at = NAN,
                                   .has_fleet = !source->prometheus };
    fleet_source_list_agents(source, &watch->fleet);
    os_lock(watch->mutex);

    const bool started =
        os_bell_open(&watch->bell) && start_thread(watch, source->prometheus ? follow_prometheus : follow_agents);

    os_unlock(watch->mutex);
    if (started)
        return watch;
    fleet_watch_stop(watch);
    return NULL;
}

void fleet_watch_stop(struct fleet_watch *watch)
{
    fleet_free(&watch->fleet);
    os_lock(watch->mutex);
    watch->stopping = true;
    os_condition_broadcast(watch->changed);
    leave(watch);
}

const struct os_bell *fleet_watch_bell(const struct fleet_watch *watch)
{
    return &watch->bell;
}

/* While Prometheus fails, the nodes that it last gave stay, and grow old. */
static void take_arrival(struct fleet_watch *watch)
{
    if (watch->arrived.trouble[0] && watch->fleet.node_count > 0) {
        TEXT_COPY(watch->fleet.trouble, watch->arrived.trouble);
        fleet_free(&watch->arrived);
    } else {
        fleet_free(&watch->fleet);
        watch->fleet = watch->arrived;
        watch->arrived = (struct fleet){ 0 };
        watch->clock_offset = watch->fleet.ts - watch->arrived_at;
    }
    watch->arrived_at = NAN;
    watch->has_fleet = true;
}

bool fleet_watch_update(struct fleet_watch *watch)
{
    const struct fleet_source *source = &watch->source;

    os_lock(watch->mutex);

    bool has_news = !isnan(watch->arrived_at);

    if (has_news)
        take_arrival(watch);
    for (size_t i = 0; i < source->hosts.count; i++) {
        struct mailbox *mailbox = &watch->mailboxes[i];

        if (mailbox->is_new)
            fleet_node_take_answer(&watch->fleet.nodes[i], mailbox->answer);
        has_news |= mailbox->is_new;
        mailbox->answer.held = NULL;
        mailbox->is_new = false;
    }
    os_unlock(watch->mutex);
    if (isnan(source->at))
        watch->fleet.ts = source->prometheus ? os_monotonic() + watch->clock_offset : os_wall_time();
    fleet_judge(&watch->fleet, &source->settings, source->oldest_s);
    return has_news;
}

const struct fleet *fleet_watch_fleet(const struct fleet_watch *watch)
{
    return watch->has_fleet ? &watch->fleet : NULL;
}

void fleet_watch_hurry(struct fleet_watch *watch)
{
    os_lock(watch->mutex);
    watch->hurries++;
    os_condition_broadcast(watch->changed);
    os_unlock(watch->mutex);
}
