/* Many nodes at about one moment: what each said of itself, and what they come to together. */
#pragma once

#include "model/report.h"
#include "model/timeline.h"

enum { MAX_NODES = 20000, HOST_SIZE = 128, ADDRESS_SIZE = 256, MOST_LOOKS = 5 };

/* The readings of a GPU that nodes are compared by. */
struct pace {
    double load, power, temp, clock;
};

/* A report whose arrays are its own. Its snapshot is retained, and keeps any text that is not static. */
struct kept_report {
    struct report report;
    struct gpu_verdict *verdicts;
    struct hint *hints;
    struct marker_list *markers;
    const char **pending;
};

struct fleet_node {
    char host[HOST_SIZE];
    char address[ADDRESS_SIZE]; /* an agent's, without a password; or Prometheus's instance label */
    char silence[200];          /* why there is no report, or empty */
    bool awaited;               /* it has not had its time to answer yet */
    struct kept_report own;     /* its snapshot is NULL while it is silent */
    struct pace *paces;         /* for each of that snapshot's GPUs: the median of its latest looks */
    struct pace *looks;         /* MOST_LOOKS for each GPU, newest first */
    size_t look_count, pace_count;
    double heard;              /* when it last answered, by our clock */
    double renewed;            /* by our clock, a moment at which it still gave an older report; or 0 */
    struct timeline *timeline; /* or NULL */

    /* Set by fleet_judge. */
    char name[HOST_SIZE];      /* its host's, with its address where two hosts are called alike */
    struct kept_report judged; /* own, with what comparison adds. Without a snapshot it has only a verdict */
    double age_s;
    bool fresh;
};

/* The nodes that have one rule's hint at one severity; or, with no name, those whose state is unknown. */
struct cause {
    const char *name;
    enum status status;
    const struct hint *hint; /* the first node's */
    const struct fleet_node **nodes;
    size_t node_count;
};

struct fleet {
    struct fleet_node *nodes;
    size_t node_count;
    double ts;         /* the moment that it is judged at */
    char trouble[600]; /* why the source as a whole could not be read */
    char (*warnings)[400];
    size_t warning_count;

    /* Set by fleet_judge. */
    enum status status;
    char headline[600];
    size_t tally[STATUS_COUNT], gpu_count;
    const struct fleet_node **ranked; /* worst first */
    struct cause *causes;             /* likewise */
    size_t cause_count;
};

/* Replaces what was kept. report may be NULL, which leaves nothing. */
void report_keep(struct kept_report *kept, const struct report *report);

/* Its address holds until the next is added. It is silent until it takes a report. */
struct fleet_node *fleet_add_node(struct fleet *fleet, const char *host, const char *address);
/* Takes the snapshot's readings into the paces. */
void fleet_node_look(struct fleet_node *node, const struct snapshot *snapshot);
/* Copies the report, and looks at its snapshot unless it is the same as the last. */
void fleet_node_take_report(struct fleet_node *node, const struct report *report);
/* It also forgets its looks. */
void fleet_node_fall_silent(struct fleet_node *node, const char *why);
void fleet_node_free(struct fleet_node *node);
/* Each distinct warning is kept once, and only the first few. */
void fleet_warn(struct fleet *fleet, const char *warning);
void fleet_forget_judgement(struct fleet *fleet);
/* Leaves it empty, and ready for use. */
void fleet_free(struct fleet *fleet);

/* The mean over the GPUs for which it is known, and the highest; else NaN. */
double fleet_node_load(const struct fleet_node *node);
double fleet_node_hottest(const struct fleet_node *node);
/* The order of people: node2 comes before node10. */
int host_compare(const char *a, const char *b);
