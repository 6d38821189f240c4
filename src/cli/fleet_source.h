/* Where a fleet is read from: agents, or a Prometheus. It owns all of its text, so a thread may outlive the options. */
#pragma once

#include "cli/remote.h"
#include "formats/host_list.h"

struct fleet_source {
    struct host_list hosts; /* empty for a Prometheus */
    char *prometheus, *ca_file;
    char authorization[AUTHORIZATION_SIZE];
    char instance[ADDRESS_SIZE];
    bool is_one_node; /* of a Prometheus: that instance alone */
    double at;        /* NaN for now */
    double patience;
    double oldest_s; /* the age past which readings are stale */
    struct settings settings;
};

/* On failure it says why on stderr, and leaves nothing to free. */
bool fleet_source_open(struct fleet_source *source, const struct options *options);
/* Makes source a Prometheus's one node. */
void fleet_source_narrow(struct fleet_source *source, const struct fleet_source *whole, const char *instance);
void fleet_source_free(struct fleet_source *source);

/* Fills an empty fleet. */
void fleet_source_ask_prometheus(const struct fleet_source *source, struct fleet *fleet);

/* An agent's report, or why there is none. */
struct answer {
    struct held_report *held;
    char silence[200];
};

/* position is the host's. The report is the listener's to free. */
typedef void answer_listener(void *context, size_t position, struct answer answer);

/* Adds an awaited node for each host, in their order. */
void fleet_source_list_agents(const struct fleet_source *source, struct fleet *fleet);
/* Asks the hosts for which wanted is true, or all when it is NULL, side by side. */
void fleet_source_ask_agents(const struct fleet_source *source, const bool *wanted, answer_listener *heard,
                             void *context);
/* Frees the answer's report. */
void fleet_node_take_answer(struct fleet_node *node, struct answer answer);
