#include "cli/fleet_source.h"

#include "cli/fleet_prometheus.h"
#include "model/alloc.h"
#include "model/text.h"
#include "os/clock.h"

#include <stdlib.h>

enum { PROMETHEUS_PORT = 9090, LARGEST_REPLY = 512 * 1024 * 1024 };

void fleet_source_narrow(struct fleet_source *source, const struct fleet_source *whole, const char *instance)
{
    *source = *whole;
    source->prometheus = alloc_string(whole->prometheus);
    source->ca_file = whole->ca_file ? alloc_string(whole->ca_file) : NULL;
    source->is_one_node = true;
    TEXT_COPY(source->instance, instance);
}

void fleet_source_free(struct fleet_source *source)
{
    host_list_free(&source->hosts);
    free(source->prometheus);
    free(source->ca_file);
}

void fleet_source_ask_prometheus(const struct fleet_source *source, struct fleet *fleet)
{
    const struct prometheus_survey survey = {
        .request = { .server = source->prometheus,
                     .usual_port = PROMETHEUS_PORT,
                     .authorization = source->authorization[0] ? source->authorization : NULL,
                     .ca_file = source->ca_file,
                     .patience = source->patience,
                     .most_bytes = LARGEST_REPLY },
        .settings = &source->settings,
        .at = source->at,
        .instance = source->is_one_node ? source->instance : NULL,
    };

    fleet_from_prometheus(fleet, &survey);
}

void fleet_source_list_agents(const struct fleet_source *source, struct fleet *fleet)
{
    for (size_t i = 0; i < source->hosts.count; i++) {
        char name[ADDRESS_SIZE];

        agent_name(name, sizeof name, source->hosts.servers[i]);
        fleet_add_node(fleet, name, name)->awaited = true;
    }
}

struct asking {
    const struct settings *settings;
    size_t *hosts; /* of each request */
    answer_listener *heard;
    void *context;
};

static void hear_agent(void *context, size_t position, const struct http_reply *reply)
{
    const struct asking *asking = context;
    struct answer answer = { 0 };
    char why[sizeof answer.silence];

    if (!agent_refusal(reply, why, sizeof why))
        answer.held = report_read(reply->body, reply->length, why, sizeof why);
    if (answer.held)
        remote_revise(answer.held, asking->settings);
    else
        TEXT_FORMAT(answer.silence, "No report: %s", why);
    asking->heard(asking->context, asking->hosts[position], answer);
}

void fleet_source_ask_agents(const struct fleet_source *source, const bool *wanted, answer_listener *heard,
                             void *context)
{
    struct asking asking = { &source->settings, alloc_zeroed(source->hosts.count, sizeof(size_t)), heard, context };
    struct http_request *requests = alloc_zeroed(source->hosts.count, sizeof *requests);
    size_t count = 0;

    for (size_t i = 0; i < source->hosts.count; i++) {
        if (wanted && !wanted[i])
            continue;
        requests[count] = agent_request(source->hosts.servers[i], source->authorization, source->ca_file);
        requests[count].path = "/v1/snapshot";
        requests[count].patience = source->patience;
        asking.hosts[count++] = i;
    }
    if (count > 0)
        http_ask(requests, count, hear_agent, &asking);
    free(requests);
    free(asking.hosts);
}

void fleet_node_take_answer(struct fleet_node *node, struct answer answer)
{
    if (!answer.held) {
        fleet_node_fall_silent(node, answer.silence);
        return;
    }

    struct snapshot *snapshot = answer.held->snapshot;
    const struct snapshot *last = node->own.report.snapshot;

    if (last && snapshot->ts > last->ts)
        node->renewed = node->heard;
    node->heard = os_wall_time();
    if (!snapshot->host[0])
        TEXT_COPY(snapshot->host, node->address);
    TEXT_COPY(node->host, snapshot->host);
    fleet_node_take_report(node, &answer.held->report);
    held_report_free(answer.held);
}
