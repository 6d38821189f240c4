/* From nodes' reports to the fleet's: comparisons, the order of nodes, their causes and the verdict. */
#pragma once

#include "diagnose/settings.h"
#include "model/fleet.h"

/* Judges it as of fleet->ts. A report older than oldest_s says nothing of the present. It may be called again. */
void fleet_judge(struct fleet *fleet, const struct settings *settings, double oldest_s);
