#include "cli/remote.h"

#include "cli/commands.h"
#include "cli/token.h"
#include "diagnose/revision.h"
#include "model/alloc.h"
#include "os/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* In an agent's first seconds a warning may yet turn out to be info. */
enum { SETTLED_S = 5 };
enum { START_PATIENCE_S = 10, MOST_PAST_ALARMS = 48 };

struct remote {
    const struct options *options;
    struct link *link;
    struct held_report *held;
    struct hint *alarms; /* the warnings and worse that have been up */
    size_t alarm_count;
    char name[160], notice[480];
};

bool remote_authorization(const struct options *options, char out[AUTHORIZATION_SIZE])
{
    char token[TOKEN_SIZE];

    out[0] = '\0';
    if (!options->token_file)
        return true;
    if (!token_read(token, options->token_file))
        return false;
    snprintf(out, AUTHORIZATION_SIZE, "Bearer %s", token);
    return true;
}

void remote_revise(struct held_report *held, const struct settings *settings)
{
    report_revise(&held->report, held->hints, held->verdicts, settings);
}

struct remote *remote_open(const struct options *options)
{
    char authorization[AUTHORIZATION_SIZE];

    if (options->demo || options->sysroot || options->kernel_log) {
        fail_with("--agent shows what the agent reads, so it does not go with --demo, --sysroot or --kernel-log");
        return NULL;
    }
    if (!remote_authorization(options, authorization))
        return NULL;

    const struct http_request request = agent_request(options->agent, authorization, options->ca_file);
    struct link *link = link_open(request, options->interval, wants_screen(options));

    if (!link) {
        fail_with(NO_THREAD);
        return NULL;
    }

    struct remote *remote = alloc_zeroed(1, sizeof *remote);

    *remote = (struct remote){ .options = options, .link = link };
    agent_name(remote->name, sizeof remote->name, options->agent);
    return remote;
}

void remote_close(struct remote *remote)
{
    link_close(remote->link);
    held_report_free(remote->held);
    free(remote->alarms);
    free(remote);
}

struct link *remote_link(const struct remote *remote)
{
    return remote->link;
}

static bool has_marker(const struct marker_list *list, const struct marker *marker)
{
    for (size_t i = 0; i < list->count; i++)
        if (!(fabs(list->items[i].ts - marker->ts) > 0) && text_equal(list->items[i].msg, marker->msg))
            return true;
    return false;
}

/* A report lists every marker so far, and its snapshot, which is what gets recorded, only the new ones. */
static void find_new_markers(struct held_report *held, const struct held_report *previous)
{
    for (size_t i = 0; i < held->markers.count; i++)
        if (!previous || !has_marker(&previous->markers, &held->markers.items[i]))
            marker_list_add(&held->snapshot->markers, &held->markers.items[i]);
}

static struct hint *same_trouble(struct hint *hints, size_t count, const struct hint *hint)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(hints[i].name, hint->name) && text_equal(hints[i].job_id, hint->job_id))
            return &hints[i];
    return NULL;
}

static void keep_alarms(struct remote *remote, const struct report *report)
{
    for (const struct hint *hint = report->hints; hint < report->hints + report->hint_count; hint++) {
        struct hint *kept = same_trouble(remote->alarms, remote->alarm_count, hint);

        if (!kept && hint->severity > SEVERITY_INFO && remote->alarm_count < MOST_PAST_ALARMS)
            kept = APPEND(remote->alarms, remote->alarm_count);
        if (kept && hint->severity >= kept->severity)
            *kept = *hint;
    }
}

const struct report *remote_update(struct remote *remote)
{
    struct held_report *held = link_update(remote->link);

    if (!held)
        return NULL;
    find_new_markers(held, remote->held);
    remote_revise(held, &remote->options->settings);
    if (held->report.watched_s >= SETTLED_S)
        keep_alarms(remote, &held->report);
    held_report_free(remote->held);
    remote->held = held;
    return &held->report;
}

const char *remote_notice(struct remote *remote)
{
    const struct link_state *state = link_state(remote->link);

    if (state->phase == LINK_CONNECTING)
        TEXT_FORMAT(remote->notice, "Connecting to the agent at %s", remote->name);
    else
        TEXT_FORMAT(remote->notice, "No readings from the agent at %s: %s. Trying again.", remote->name,
                    state->problem);
    return state->phase == LINK_LIVE ? "" : remote->notice;
}

bool remote_has_watched(const struct remote *remote, double began, double seconds)
{
    const enum link_phase phase = link_state(remote->link)->phase;
    const double elapsed = os_monotonic() - began;

    if (phase != LINK_LIVE)
        return phase != LINK_CONNECTING && (phase != LINK_STARTING || elapsed >= START_PATIENCE_S);
    if (!isnan(remote->options->duration))
        return elapsed >= seconds;
    /* What the agent has watched counts, unless the user asked for a watch. */
    return elapsed >= START_PATIENCE_S ||
           (snapshot_is_settled(remote->held->snapshot) && remote->held->report.watched_s >= seconds);
}

static struct held_report *report_of_silence(const struct remote *remote)
{
    struct held_report *held = alloc_zeroed(1, sizeof *held);
    struct snapshot *snapshot = held->snapshot = snapshot_new();
    struct source_status *source = snapshot_add_source(snapshot, "agent");

    snapshot->ts = os_wall_time();
    snapshot->origin = ORIGIN_REMOTE;
    TEXT_COPY(snapshot->host, remote->held ? remote->held->snapshot->host : remote->name);
    source->state = SOURCE_FAILED;
    TEXT_COPY(source->detail, link_state(remote->link)->problem);
    held->report = (struct report){ .snapshot = snapshot, .status = STATUS_UNKNOWN, .markers = &held->markers };
    TEXT_FORMAT(held->report.headline, "No readings from the agent at %s: %s", remote->name, source->detail);
    return held;
}

/* Puts each alarm that has passed before the hints that are less severe. */
static bool add_past_alarms(const struct remote *remote, struct held_report *held)
{
    const size_t before = held->report.hint_count;

    for (const struct hint *alarm = remote->alarms; alarm < remote->alarms + remote->alarm_count; alarm++) {
        const struct hint *now = same_trouble(held->hints, before, alarm);

        if (now && now->severity >= alarm->severity)
            continue;

        struct hint *place = APPEND(held->hints, held->report.hint_count);

        for (; place > held->hints && place[-1].severity < alarm->severity; place--)
            *place = place[-1];
        *place = *alarm;
    }
    held->report.hints = held->hints;
    return held->report.hint_count > before;
}

const struct report *remote_conclude(struct remote *remote)
{
    struct held_report *held = remote->held;
    const enum link_phase phase = link_state(remote->link)->phase;

    if (phase != LINK_LIVE && !(phase == LINK_STALLED && held->report.status == STATUS_UNKNOWN)) {
        remote->held = report_of_silence(remote);
        held_report_free(held);
    } else if (add_past_alarms(remote, held)) {
        report_rejudge(&held->report, held->verdicts, &remote->options->settings);
    }
    return &remote->held->report;
}
