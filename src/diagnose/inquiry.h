/* One rule being asked about one subject: the thresholds as they stand for it, and how it reports what it finds. */
#pragma once

#include "diagnose/rules.h"
#include "diagnose/scene.h"
#include "model/alloc.h"
#include "model/text.h"

#include <math.h>

enum { SUBJECT_SIZE = 104 };

/* What a rule found on one subject. Findings of one rule, variant and severity on several GPUs become one hint. */
struct finding {
    struct hint hint;
    enum scope scope;
    char subject[SUBJECT_SIZE];
    int variant;
    double weight;      /* of findings that are merged, the heaviest lends its words */
    bool proven;        /* one instant proves it, so it skips the rule's hold */
    bool tentative;     /* it only says that it is too early to tell, so it goes as soon as it is not found */
    bool caused_by_job; /* although the rule is about hardware */
    bool ignored;       /* the user knows of it: it makes no hint, but still explains its symptoms */
};

struct inquiry {
    const struct scene *scene;
    const struct settings *settings;
    const struct rule *rule;
    const struct hint *shown;     /* this rule's hint on this subject, while it is up */
    const enum outcome *outcomes; /* by position in the table, for the rules before this one */
    struct finding *findings;
    size_t finding_count;
};

/* The threshold as set. */
double limit_of(const struct inquiry *q, enum threshold threshold);
/* Comparisons that are false for an unknown value, and that give the threshold's slack while the hint is up. */
bool above(const struct inquiry *q, double value, enum threshold threshold);
bool below(const struct inquiry *q, double value, enum threshold threshold);
/* The same hysteresis for a fixed figure: the first to raise the hint, the second to keep it. */
double raise_or_keep(const struct inquiry *q, double to_raise, double to_keep);

/*
 * Each starts a finding, which holds until the next is started. A GPU's summary is written without its subject, which
 * is put in front later; "{gpus}" in its advice becomes the list of indexes.
 */
struct finding *found_on_gpu(struct inquiry *q, const struct card *card, enum severity severity, int variant);
struct finding *found_in_job(struct inquiry *q, const struct work *work, enum severity severity);
struct finding *found_on_node(struct inquiry *q, const char *subject, enum severity severity);

#define WHY(finding, ...) TEXT_FORMAT((finding)->hint.why, __VA_ARGS__)
#define SUMMARY(finding, ...) TEXT_FORMAT((finding)->hint.summary, __VA_ARGS__)
#define ADVICE(finding, ...) TEXT_FORMAT((finding)->hint.advice, __VA_ARGS__)

/* Each adds evidence, unless the value is unknown. The threshold may be NaN. */
void cite_gpu(struct finding *finding, const struct card *card, enum gpu_metric metric, double value, double threshold,
              const char *format, ...) PRINTF_LIKE(6, 7);
void cite_job(struct finding *finding, enum job_metric metric, double value, double threshold, const char *format, ...)
    PRINTF_LIKE(5, 6);
void cite_node(struct finding *finding, enum node_metric metric, double value, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Evidence that is no metric of ours. Here the value may be unknown. */
void cite_fact(struct hint *hint, const char *name, double value, const char *format, ...) PRINTF_LIKE(4, 5);
void hint_add_pid(struct hint *hint, int pid);

/* What a GPU's findings are kept under: its identity. */
void subject_of_gpu(char out[SUBJECT_SIZE], const struct gpu *gpu);
