/* Which files `run` may write. One that it may not is told of and left out: the job runs all the same. */
#pragma once

#include "cli/run_output.h"

/* Before the job starts. */
void run_paths_choose(struct run_output *output, const struct options *options);
/* After it, as it may have written one of the files itself. */
void run_paths_check(struct run_output *output);
/* Whether any output may go to standard output. */
bool run_paths_need_stdout(const struct run_output *output, const struct options *options);
/* Whether a trace of this name is written with gzip. */
bool run_path_is_compressed(const char *path);
