/* Takes the place of cli/run.c, which keeps its job with fork and signals. */
#include "cli/commands.h"

int command_run(const struct options *options)
{
    (void)options;
    return fail_with(
        "run does not work on Windows; use `gpuwhy record FILE` beside the job, then `gpuwhy explain FILE`");
}
