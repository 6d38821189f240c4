/* The fleet's screen: its verdict, its nodes under their causes, and the evidence on the chosen one. */
#pragma once

#include "model/fleet.h"
#include "tui/ui.h"

/* No call may block. */
struct fleet_feed {
    void *context;
    const struct os_bell *bell;
    /* Judges anew, which ends the previous fleet. NULL until there is one. */
    const struct fleet *(*update)(void *context);
    void (*hurry)(void *context);
};

/* A row of the list. */
struct fleet_row {
    const struct fleet_node *node;
    size_t group_size; /* 0, unless it is the heading of the group that this node begins */
};

/* Start from zeros, and the first two members. It keeps the user's place between runs. */
struct fleet_view {
    char origin[ADDRESS_SIZE]; /* Prometheus's address, or empty */
    bool is_past;
    const struct fleet_node *opened; /* after a run: the node that the user chose to open, or NULL */

    struct screen screen;
    const struct fleet *fleet;
    struct fleet_row *rows;
    size_t row_count;
    struct cursor cursor; /* over the rows */
    struct rect list;     /* where they were drawn */
    char chosen_host[HOST_SIZE], chosen_address[ADDRESS_SIZE];
    char filter[FILTER_SIZE];
    bool is_filtering, wants_quit;
};

/* Runs until the user quits or opens a node. Returns as tui_run does. */
int fleet_view_run(struct fleet_view *view, const struct fleet_feed *feed, const struct tui_settings *settings);
void fleet_view_free(struct fleet_view *view);

/* NULL when the list is empty. */
const struct fleet_node *fleet_view_chosen(const struct fleet_view *view);
void fleet_view_draw(struct fleet_view *view);
