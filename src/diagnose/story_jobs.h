/* Whose time a GPU's time was. */
#pragma once

#include "model/story.h"

/* Shares what a GPU did since the previous snapshot among the jobs that hold it, or else the one that was given it. */
void story_charge_jobs(struct story *story, const struct snapshot *snapshot, const struct gpu *gpu,
                       const struct usage *usage);
