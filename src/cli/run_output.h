/* What `run` leaves behind: the summary on standard error, and the files that were asked for. */
#pragma once

#include "cli/export.h"
#include "model/run.h"

struct run_output {
    struct export summary, html, stacks, trace;
    bool json; /* on standard error, in place of text */
};

/* What --trace and --stacks add: paragraphs, JSON members without a comma in front, and sections of the page. */
struct run_extras {
    struct buffer text, members, sections;
};

void run_output_write(struct run_output *output, const struct run *run, const struct report *report,
                      const struct story *story, const struct run_extras *extras);
void run_output_close(struct run_output *output);
void run_extras_free(struct run_extras *extras);
/* Whether a trace by this name is written with gzip. */
bool run_output_is_compressed(const char *path);
