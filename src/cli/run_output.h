/* What `run` leaves behind: the summary on standard error, and the files that were asked for. */
#pragma once

#include "cli/export.h"
#include "model/run.h"

struct run_output {
    struct export summary, html, stacks;
    bool json; /* on standard error, in place of text */
};

/* Before the job starts. A file that cannot be written is told of now, and left out: the job runs all the same. */
void run_output_prepare(struct run_output *output, const struct options *options);
/* Whether any of it may go to standard output. */
bool run_output_needs_stdout(const struct options *options);
/* text and members are more for the summary: paragraphs, and JSON members without a comma in front. */
void run_output_write(struct run_output *output, const struct run *run, const struct report *report,
                      const struct story *story, const struct buffer *text, const struct buffer *members);
void run_output_close(struct run_output *output);
