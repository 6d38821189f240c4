/* A period's story for a person, and for a program. */
#pragma once

#include "formats/buffer.h"
#include "model/story.h"

/* The verdict, the timeline, where the GPU time went, the hints and the notes. */
void story_text(struct buffer *out, const struct report *report, const struct story *story);
/* The report, with the story as one more member; and a newline. */
void story_json(struct buffer *out, const struct report *report, const struct story *story);
