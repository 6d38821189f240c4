/* --out DIR: snapshots.jsonl and hints.jsonl, as gputui's agent writes them. Trouble is told on stderr. */
#pragma once

#include "model/report.h"

struct agent_out;

/* NULL on failure. folder outlives it. */
struct agent_out *agent_out_open(const char *folder);
void agent_out_add(struct agent_out *out, const struct report *report);
/* Returns whether the last lines arrived. */
bool agent_out_close(struct agent_out *out);
