/* Rules that compare like with like across nodes. Each looks at the fresh nodes only. */
#pragma once

#include "diagnose/rules.h"
#include "model/alloc.h"
#include "model/fleet.h"
#include "model/text.h"

#include <math.h>

void compare_heat(struct fleet *fleet, const struct settings *settings);
void compare_jobs(struct fleet *fleet, const struct settings *settings);
/* After those two, whose word on a card is more exact. */
void compare_clocks(struct fleet *fleet, const struct settings *settings);
void compare_drivers(struct fleet *fleet, const struct settings *settings);

/* A hint of the rule on the node, with its words and evidence yet to be written. */
struct hint comparison_hint(const struct rule *rule, const struct fleet_node *node, enum severity severity);
/* Adds evidence from a GPU's reading, unless that is unknown. */
void comparison_cite(struct hint *hint, int gpu_index, enum gpu_metric metric, double value, double threshold,
                     const char *format, ...) PRINTF_LIKE(6, 7);
/* Writes the advice for a clock that is low for no known reason. */
void comparison_blame_clock(struct hint *hint, const struct gpu *gpu);
/* Enters the hint in the node's judged report, behind its own hints of that severity, unless the user left it out. */
void comparison_raise(struct fleet_node *node, const struct rule *rule, const struct hint *hint,
                      const struct settings *settings);
/* The same, whatever the settings. */
void comparison_enter(struct fleet_node *node, const struct hint *hint);
/* Brings the verdicts into line with a hint that was entered, and has since changed. */
void comparison_restate(struct fleet_node *node, const struct hint *hint);
