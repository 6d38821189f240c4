/* Two descriptions of one machine into one, in which each card appears once. */
#pragma once

#include "model/snapshot.h"

/* Within this, two files may describe the same moment. */
enum { SAME_MOMENT_S = 30 };

/* Adds a GPU under its own index, or else the lowest free one. Returns the index, or -1 when there is no room. */
int combine_add_gpu(struct snapshot *snapshot, const struct gpu *gpu);
/*
 * Fills in what `into` does not know. Names, limits and the card's health are always taken. Changing readings,
 * processes and further cards are taken only from the same moment, and not where the two differ on the load.
 */
void combine(struct snapshot *into, const struct snapshot *from, double apart_s);
/* A copy of what an import can hold. */
struct snapshot *combine_copy(const struct snapshot *from);
