/* A run for a person, and for a program. docs/run.md describes the keys. */
#pragma once

#include "formats/buffer.h"
#include "model/run.h"

/* The figures, the verdict, the idle time by cause, the hints and the notes. */
void run_text(struct buffer *out, const struct run *run, const struct report *report);
/* The command, its end and the figures, for a page. */
void run_html_section(struct buffer *out, const struct run *run);
/* The member "run". */
void run_json(struct buffer *out, const struct run *run);
/* "0.25s", "12.3s", "12m 5s". */
struct words run_time_words(double seconds);
