/* A simulated node. It makes readings and nothing else: the hints on it come from the real rules. */
#pragma once

#include "sources/feed.h"

struct demo;

/* "" tours several scenarios. NULL when there is none of that name. */
struct demo *demo_open(const char *scenario);
/* The ten minutes before now, one snapshot a call, and then NULL. */
struct snapshot *demo_next_past(struct demo *demo);
/* From now on. The producer owns the demo. */
struct producer demo_producer(struct demo *demo);

/* NULL past the last. */
const char *demo_scenario_name(size_t position);
