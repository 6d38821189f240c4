/*
 * A look at every process, a slice in each tick, for those that no job leads to: busy outsiders, and workers where the
 * kernel does not list children. It runs only while something calls for it, and on an allowance.
 */
#pragma once

#include "sources/host/process.h"

enum census_need {
    CENSUS_NOT_NEEDED,
    CENSUS_FOR_CURIOSITY, /* CPU use that nothing explains */
    CENSUS_FOR_A_JOB,     /* a job's members or rivals are missing */
};

/* Starts zeroed. */
struct census {
    struct os_dir *listing;              /* of the round under way */
    struct sighting *previous, *current; /* the processes of the last whole round, by pid, and of this one */
    size_t previous_count, current_count;
    double spent, spent_at;                 /* of the allowance */
    unsigned curious_ticks, curious_rounds; /* in a row */
    double rest_until;
};

/*
 * Follows the processes of the next slice that are busy, and marks them as suspects. With find_children, also follows
 * those whose parent is in a job.
 */
void census_advance(struct census *census, struct process_table *table, struct reader *reader, enum census_need need,
                    bool find_children);
void census_free(struct census *census);
