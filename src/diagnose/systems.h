/* The rules that an operating system leaves without their signals, whatever the GPU and its jobs do. */
#pragma once

#include "diagnose/rules.h"

/* It goes by the snapshot's sources, so it holds for a recording on any machine. */
bool system_lacks(const struct snapshot *snapshot, const struct rule *rule);
