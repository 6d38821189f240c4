/* The files that a command was given, diagnosed in order over the span that --from and --to choose. */
#pragma once

#include "cli/options.h"
#include "diagnose/review.h"
#include "formats/importer.h"

struct period;

/* On failure it says why on stderr and returns NULL. Long reading shows its progress there. */
struct period *period_open(const struct options *options);
/* The same; but when the files are traces it says nothing, returns NULL, and gives their importer to the caller. */
struct period *period_open_unless_traces(const struct options *options, struct importer **traces);
void period_close(struct period *period);
/* From now on, nothing is printed unasked. */
void period_hush(struct period *period);

/* The next report, which ends the previous one; NULL at the end, or when a file is refused. */
const struct report *period_next(struct period *period);
/* Whether the latest report is in the span. Those before it are there for the rules to look back on. */
bool period_has_begun(const struct period *period);
/* The latest report's time on a clock that runs through all sessions. */
double period_clock(const struct period *period);
/* After the last report: when a file was refused or the span is empty, says so on stderr and returns true. */
bool period_tell_failure(const struct period *period);
/* Sentences on the files so far. The first *losses of them say what was skipped. They hold until the next call. */
const char *const *period_notes(struct period *period, size_t *count, size_t *losses);

struct importer *period_importer(const struct period *period);
struct review *period_review(const struct period *period);
