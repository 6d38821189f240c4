/* Each exchange has a thread, since looking a name up and libcurl both block. One that overstays is left behind. */
#include "os/clock.h"
#include "os/connection.h"
#include "os/http/exchange.h"
#include "os/thread.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_AT_ONCE = 2048 };
static const double grace_s = 0.2;

struct errand {
    struct round *round;
    struct exchange exchange;
    enum { WAITING, UNDER_WAY, DONE, TOLD } state; /* its thread has the exchange while it is under way */
};

struct round {
    struct os_mutex *mutex;
    struct os_condition *changed;
    size_t holders; /* the asker, and each thread */
    size_t count;
    struct errand errands[];
};

/* Unlocks it too. */
static void let_go(struct round *round)
{
    const bool is_last = --round->holders == 0;

    os_unlock(round->mutex);
    if (!is_last)
        return;
    for (size_t i = 0; i < round->count; i++)
        exchange_free(&round->errands[i].exchange);
    os_condition_free(round->changed);
    os_mutex_free(round->mutex);
    free(round);
}

static void run_errand(void *argument)
{
    struct errand *errand = argument;
    struct round *round = errand->round;

    (errand->exchange.transport == OVER_TLS ? exchange_over_tls : exchange_in_plain)(&errand->exchange);
    os_lock(round->mutex);
    if (errand->state == UNDER_WAY)
        errand->state = DONE;
    os_condition_signal(round->changed);
    let_go(round);
}

/* False when it has to wait for a thread. */
static bool start(struct round *round, struct errand *errand, const struct http_request *request, bool can_wait)
{
    exchange_free(&errand->exchange);
    *errand = (struct errand){ .round = round, .state = DONE };
    if (!exchange_prepare(&errand->exchange, request))
        return true;
    if (errand->exchange.transport == OVER_TLS)
        tls_prepare();
    if (os_thread_start(run_errand, errand)) {
        errand->state = UNDER_WAY;
        round->holders++;
        return true;
    }
    exchange_fail(&errand->exchange, "no thread could be started to ask it");
    errand->state = can_wait ? WAITING : DONE;
    return !can_wait;
}

static void tell(struct round *round, struct errand *errand, http_listener *heard, void *context)
{
    struct exchange *exchange = &errand->exchange;
    struct http_reply reply = { .body = "", .error = "no answer in time" };
    const bool is_done = errand->state == DONE;

    errand->state = TOLD;
    os_unlock(round->mutex);
    if (is_done) {
        reply.status = exchange->status;
        reply.age = exchange->age;
        reply.length = exchange->status ? exchange->body.length : 0;
        reply.body = reply.length ? exchange->body.at : "";
        snprintf(reply.error, sizeof reply.error, "%s", exchange->error);
    }
    heard(context, (size_t)(errand - round->errands), &reply);
    if (is_done) {
        free(exchange->body.at);
        exchange->body = (struct bytes){ 0 };
    }
    os_lock(round->mutex);
}

/* An errand that is done or overdue; else NULL, and *next is when one will be. */
static struct errand *find_finished(struct round *round, size_t started, double *next)
{
    const double now = os_monotonic();

    *next = INFINITY;
    for (struct errand *errand = round->errands; errand < round->errands + started; errand++) {
        const double limit = errand->state == UNDER_WAY ? errand->exchange.deadline + grace_s : INFINITY;

        if (errand->state == DONE || limit <= now)
            return errand;
        *next = fmin(*next, limit);
    }
    return NULL;
}

void http_ask(const struct http_request *requests, size_t count, http_listener *heard, void *context)
{
    http_ask_in_turn(requests, count, MOST_AT_ONCE, heard, context);
}

void http_ask_in_turn(const struct http_request *requests, size_t count, size_t at_once, http_listener *heard,
                      void *context)
{
    const size_t most = os_connections_allowed(count < at_once ? count : at_once);
    struct round *round = calloc(1, sizeof *round + count * sizeof(struct errand));

    if (!round)
        abort();
    *round = (struct round){ .mutex = os_mutex_new(), .changed = os_condition_new(), .holders = 1, .count = count };
    os_lock(round->mutex);
    for (size_t started = 0, told = 0; told < count;) {
        double next = INFINITY;
        struct errand *finished = find_finished(round, started, &next);

        if (finished) {
            tell(round, finished, heard, context);
            told++;
        } else if (started < count && started - told < most &&
                   start(round, &round->errands[started], &requests[started], started > told)) {
            started++;
            /* Lets the threads that have finished say so. */
            os_unlock(round->mutex);
            os_lock(round->mutex);
        } else {
            os_condition_wait(round->changed, round->mutex, next);
        }
    }
    let_go(round);
}
