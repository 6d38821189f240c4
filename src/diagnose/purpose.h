/* What a job is for, as far as its GPU processes show. Only batch work is meant to fill a GPU. */
#pragma once

#include "diagnose/scene.h"

enum purpose {
    PURPOSE_BATCH,
    PURPOSE_SERVING, /* requests set its pace */
    PURPOSE_FRAMES,  /* a game, a player or a live encoder: a frame rate sets its pace */
};

enum purpose work_purpose(const struct scene *scene, const struct work *work);
/* Of the job that holds most of it. */
enum purpose card_purpose(const struct scene *scene, const struct card *card);
/* One of the language-model servers that put on the CPU whatever does not fit the GPU. */
bool work_runs_a_model_server(const struct scene *scene, const struct work *work);
