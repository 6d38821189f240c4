/* dcgm-exporter's samples to GPUs, whether they come from a saved scrape or from a Prometheus server. */
#pragma once

#include "formats/import/sheet.h"
#include "formats/prometheus_text.h"

/* Adds a sample to the sheet's draft. One that is not about a GPU is passed over. */
void dcgm_add_sample(struct sheet *sheet, const struct prometheus_sample *sample);
/* The value alone, for a GPU whose labels have been taken. instance is its GPU_I_ID, or -1. */
void dcgm_set_value(struct snapshot *draft, struct reading *reading, int instance, const struct field *field,
                    double value);
