/* From findings to hints: symptoms give way to their causes, like findings merge, and the root cause comes first. */
#pragma once

#include "diagnose/ledger.h"

/* What makes a hint the same one from snapshot to snapshot. */
struct hint_key {
    int rule, variant;
    enum scope scope;
    char subject[SUBJECT_SIZE]; /* empty for GPUs, whose findings merge */
};

struct hint_list {
    struct hint *hints;
    struct hint_key *keys;
    size_t count;
};

void hint_list_add(struct hint_list *list, const struct hint *hint, const struct hint_key *key);
void hint_list_free(struct hint_list *list);
bool hint_key_equal(const struct hint_key *a, const struct hint_key *b);
/* By severity, then by the rule table's order. */
void hint_list_sort(struct hint_list *list);

/* Replaces the list with the ledger's shown findings. */
void rank_findings(const struct ledger *ledger, struct hint_list *list);

bool rule_absorbs(const struct rule *cause, const struct rule *symptom);
/* An aside is worth knowing, but says nothing about how a GPU is doing now. */
bool hint_is_aside(const struct hint *hint);
