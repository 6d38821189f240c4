/* Streams JSON into a buffer. Each call takes the member's key, which is NULL inside an array and at the top. */
#pragma once

#include "formats/buffer.h"
#include "model/gpu.h"

/* bracket is '{' or '[', and then '}' or ']'. */
void put_open(struct buffer *out, const char *key, char bracket);
void put_close(struct buffer *out, char bracket);

/* Clean text. What is unknown is written as null: empty text, NaN. */
void put_text(struct buffer *out, const char *key, const char *text);
void put_number(struct buffer *out, const char *key, double value, int decimals);
void put_time(struct buffer *out, const char *key, double seconds);
void put_bool(struct buffer *out, const char *key, bool value);
void put_gpu_set(struct buffer *out, const char *key, const struct gpu_set *set);
/* A member for each row of the table whose health flag is the one given. */
void put_metrics(struct buffer *out, const struct metric_table *table, const double *values, bool health);
