/* --ignore and --only, applied to a report that was made elsewhere. */
#pragma once

#include "diagnose/settings.h"
#include "model/report.h"

/* Leaves out hints, and gives the verdict anew if that changed anything. hints and verdicts are the report's own. */
void report_revise(struct report *report, struct hint *hints, struct gpu_verdict *verdicts,
                   const struct settings *settings);
/* Gives the verdict anew from the report's hints, which the caller has changed. */
void report_rejudge(struct report *report, struct gpu_verdict *verdicts, const struct settings *settings);
