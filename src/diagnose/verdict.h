/* One line for the node and a few words for each GPU, also when all is well. */
#pragma once

#include "diagnose/scene.h"
#include "diagnose/settings.h"
#include "model/report.h"

/* Fills the report's status, headline and advice, and one verdict for each card, from the report's hints. */
void verdict_give(struct report *report, struct gpu_verdict *verdicts, const struct scene *scene,
                  const struct settings *settings, bool jobs_pending);
/* A driver that may have GPUs that we cannot see, or NULL. */
const struct source_status *unreadable_driver(const struct snapshot *snapshot);
