/* The GPUs that the sources list: their numbers, their latest readings, and whether their reads still return. */
#pragma once

#include "sources/crew.h"
#include "sources/source.h"

/* How long a tick waits for its reads. */
#define READ_PATIENCE_S 0.3

struct roster;

/* root outlives the roster. */
struct roster *roster_new(const char *root);
/* No read may be under way. */
void roster_free(struct roster *roster);

/* Each tick: list every source's devices, most trusted source first, then start their reads in a shift, collect them
 * after it, and write them. */
void roster_list(struct roster *roster, const struct source *source, void *self, const struct survey *survey,
                 bool survey_is_late);
void roster_read(struct roster *roster, struct crew *crew);
void roster_collect(struct roster *roster);
void roster_write(const struct roster *roster, struct snapshot *snapshot);

/* When to tick again, so that a read that has stopped or begun to fail is judged on time; else INFINITY. */
double roster_next_verdict(const struct roster *roster);
