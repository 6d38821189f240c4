/* NVML and Windows both list an NVIDIA card, and each knows what the other does not. */
#pragma once

#include "model/snapshot.h"

/* Folds each adapter into NVML's row for the same card, and numbers the other adapters after NVML's cards. */
void join_adapters(struct snapshot *snapshot);
