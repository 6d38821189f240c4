/* The hints that came and went: their episodes, and each at its worst for a report on the whole period. */
#pragma once

#include "diagnose/ranking.h"

struct chronicle {
    struct episode *episodes;
    struct hint_key *episode_keys;
    size_t episode_count;
    struct hint_list worst;
};

void chronicle_free(struct chronicle *chronicle);
void chronicle_note(struct chronicle *chronicle, const struct hint_list *current, const struct scene *scene);
/* Replaces the list with every hint of the period, ranked. */
void chronicle_sum_up(const struct chronicle *chronicle, struct hint_list *list);
