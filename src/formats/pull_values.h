/* Values of the model, pulled out of JSON that is not trusted. */
#pragma once

#include "formats/json_reader.h"
#include "model/gpu.h"

/* Runs the statement that follows once for each member, or item. The statement consumes the value. */
#define EACH_MEMBER(reader, key) \
    for (bool in_object = pull_enter((reader), '{'); in_object && pull_member((reader), (key));)
#define EACH_ITEM(reader) for (bool in_array = pull_enter((reader), '['); in_array && pull_item(reader);)
#define PULL_CLEAN(reader, array) pull_clean((reader), (array), sizeof(array))

bool key_equals(struct json_key key, const char *name);

void pull_clean(struct json_reader *reader, char *out, size_t size);
/* A short name, as clean text that lasts as long as the program. Past some thousands of them, each new one is "". */
const char *pull_lasting(struct json_reader *reader);
/* The position of a name among names, else fallback. */
int pull_choice(struct json_reader *reader, const char *const *names, size_t count, int fallback);
/* null leaves *out as it is. */
void pull_integer(struct json_reader *reader, int *out);
/* NaN also for a number past any 64-bit counter. */
double pull_reading(struct json_reader *reader);
double pull_time(struct json_reader *reader);
void pull_gpu_set(struct json_reader *reader, struct gpu_set *set);
