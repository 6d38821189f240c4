/* What the rules make of a node: the thing that every view shows. */
#pragma once

#include "model/snapshot.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITY_COUNT };
/* The values are the exit codes of `check`. */
enum status { STATUS_OK, STATUS_WARNING, STATUS_CRITICAL, STATUS_UNKNOWN, STATUS_COUNT };

extern const char *const severity_names[SEVERITY_COUNT];
extern const char *const status_names[STATUS_COUNT];

enum { MAX_EVIDENCE = 8, MAX_HINT_PIDS = 16, JOB_ID_SIZE = 96, WHY_SIZE = 48 };

/* Whose track in the history an evidence's metric can be graphed from. */
enum scope { SCOPE_NONE, SCOPE_GPU, SCOPE_JOB, SCOPE_NODE, SCOPE_COUNT };

extern const char *const scope_names[SCOPE_COUNT];

struct evidence {
    const char *metric; /* static text, as is the unit */
    const char *unit;
    double value;
    double threshold; /* NaN when there is none */
    enum scope scope;
    int column;    /* the metric's id in that scope */
    int gpu_index; /* for SCOPE_GPU; a SCOPE_JOB metric is that of the hint's job */
    char msg[336];
};

struct hint {
    const char *name; /* the rule's; static text, as is the category */
    const char *category;
    enum severity severity;
    bool hardware; /* a fault of the node, which no job caused */
    double confidence;
    double since;       /* wall time */
    double raised;      /* wall time at which it was first shown */
    double last_seen;   /* wall time at which its cause was last seen; an event's is when it last happened */
    char why[WHY_SIZE]; /* a few words for a GPU's row, best within 24 columns */
    char summary[320];
    char advice[480];
    char job_id[JOB_ID_SIZE];
    struct gpu_set gpus;
    struct gpu_set waiting; /* other GPUs that it holds up */
    int pids[MAX_HINT_PIDS];
    size_t pid_count;
    struct evidence evidence[MAX_EVIDENCE];
    size_t evidence_count;
};

/* A hint's stay, from when it came to when it went. */
struct episode {
    const char *name;
    enum severity severity; /* the worst that it reached */
    double since, until;    /* wall time; until is NaN while it lasts */
    double last_seen;
    struct gpu_set gpus;
    char why[WHY_SIZE];
    char summary[320];
};

/* The few words on one GPU, also when all is well. */
struct gpu_verdict {
    enum status status;
    char why[WHY_SIZE];
    const struct hint *hint; /* the one that the words come from, or NULL */
};

/* A view of its maker's memory: it holds until the next snapshot is diagnosed. */
struct report {
    const struct snapshot *snapshot;
    enum status status;
    char headline[400];
    char advice[480];                   /* what to do about the headline; may be empty */
    const struct gpu_verdict *verdicts; /* one for each of the snapshot's GPUs, in order */
    const struct hint *hints;           /* root cause first */
    size_t hint_count;
    const struct episode *episodes; /* the latest few hundred, oldest first */
    size_t episode_count;
    const struct marker_list *markers; /* all so far */
    const char *const *pending;        /* the rules that need more time to tell */
    size_t pending_count;
    double watched_s;
};
