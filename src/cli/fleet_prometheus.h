/* A fleet as a Prometheus knows it, from agents' series or from dcgm-exporter's. */
#pragma once

#include "diagnose/settings.h"
#include "os/http.h"
#include "sources/prometheus/harvest.h"

struct prometheus_survey {
    struct http_request request; /* the server, and how to ask it */
    const struct settings *settings;
    double at;            /* NaN for its present */
    const char *instance; /* NULL for all. One node alone gets an hour of history, and a timeline */
};

/* Fills an empty fleet, which is yet to be judged. When Prometheus cannot be read, it has only its trouble. */
void fleet_from_prometheus(struct fleet *fleet, const struct prometheus_survey *survey);

/* Gives the node the report that its series come to; or leaves it silent, when they have stopped. */
void fleet_node_from_plot(struct fleet_node *node, const struct harvest *harvest, const struct plot *plot,
                          const struct prometheus_survey *survey);
/* Keeps the best account of each machine. Each node must stand where its plot does. */
void fleet_drop_repeats(struct fleet *fleet, const struct harvest *harvest);
