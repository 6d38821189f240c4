/* Reads back the summary that `run` wrote. Any member may be missing, or be of another type. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

#include <jansson.h>

/* NULL unless the text is one summary. The caller releases it. */
json_t *saved_run_parse(const char *text);
/* As `run` printed it. */
void saved_run_text(struct buffer *out, const json_t *summary);
/* A page. It has no charts, as a summary keeps no readings but the last. */
void saved_run_html(struct buffer *out, const json_t *summary);
/* On one line. */
void saved_run_json(struct buffer *out, const json_t *summary);

/* These take a path of keys, such as "run.wall_s", in a summary or any other report. */
const json_t *saved_value(const json_t *object, const char *path);
/* NaN when unknown. */
double saved_number(const json_t *object, const char *path);
/* Not yet clean; empty when unknown. */
const char *saved_text(const json_t *object, const char *path);
enum status saved_status(const json_t *report);
/* The median step of its trace, or NaN. */
double saved_step_s(const json_t *report);
