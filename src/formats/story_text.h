/* A period's story for a person, and for a program. */
#pragma once

#include "formats/buffer.h"
#include "model/story.h"

/* The verdict, the timeline, where the GPU time went, the hints and the notes. */
void story_text(struct buffer *out, const struct report *report, const struct story *story);
/* The report, with the story as one more member; and a newline. */
void story_json(struct buffer *out, const struct report *report, const struct story *story);
/* The members alone, for a caller that adds its own. */
void story_json_members(struct buffer *out, const struct report *report, const struct story *story);

/* Two units, where one would hide too much: "45s", "12m 5s", "3h 20m", "2d 4h". */
struct words story_length_words(double seconds);
/* "0.25 Wh", "3.1 kWh". */
struct words story_energy_words(double joules);
