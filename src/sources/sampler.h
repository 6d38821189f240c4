/* Reads this machine: schedules the sources, outlasts those that hang, and merges what they give. */
#pragma once

#include "sources/feed.h"
#include "sources/source.h"

struct producer sampler_open(struct source_config config);
