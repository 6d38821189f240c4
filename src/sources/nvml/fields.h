/* Field values: many readings in one call. */
#pragma once

#include "sources/nvml/schedule.h"

enum { MAX_FIELDS = 48 };

struct field_log {
    unsigned refused;  /* a bit for each scope that is not asked again */
    unsigned answered; /* and for each that has ever had a value */
};

/* The previous value of a counter whose rate is the reading. */
struct traffic {
    double bytes, when;
    bool wide; /* it has been seen above 32 bits */
};

struct fields {
    struct field_log log[MAX_FIELDS];
    struct traffic traffic[4]; /* from GPU_PCIE_RX on */
    double slow_step;          /* when the slow ones were last read */
    bool links_changed;
};

nv_result fields_read(struct card *card, const struct query *query);
/* Asks for up to 8 fields just once. Those without an answer are NaN. */
void fields_ask(struct card *card, const unsigned *ids, double *values, size_t count);
