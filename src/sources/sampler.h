/* Reads this machine: schedules the sources, outlasts those that hang, and merges what they give. */
#pragma once

#include "sources/feed.h"
#include "sources/source.h"

/* Whether the sources heed a root and a kernel log. Only those of Linux read files. */
bool sampler_reads_files(void);
struct producer sampler_open(struct source_config config);
/* Whether this system never has the readings that the rule of that name needs. */
bool sampler_never_serves(const char *rule);
