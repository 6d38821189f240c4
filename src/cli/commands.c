#include "cli/commands.h"

#include "model/alloc.h"
#include "os/stream.h"

#include <math.h>
#include <stdlib.h>

bool wants_screen(const struct options *options)
{
    const char *term = getenv("TERM");
    const bool one_report = options->plain || options->json || options->once || !isnan(options->duration);

    return !one_report && os_is_terminal(OS_STDIN) && os_is_terminal(OS_STDOUT) && !(term && text_equal(term, "dumb"));
}

static int command_default(const struct options *options)
{
    struct options replaying = *options;

    if (!options->replay)
        return wants_screen(options) ? command_top(options) : command_report(options);
    if (options->log)
        return fail_with("--log records this machine, so it does not go with --replay");
    replaying.arguments = &replaying.replay;
    replaying.argument_count = 1;
    return command_replay(&replaying);
}

/* clang-format off */
const struct command commands[] = {
    { .name = "gpuwhy", .usage = "", .run = command_default,
      .help = "The live screen; one report with --plain or --json, or in a pipe" },
    { .name = "check", .usage = "check", .run = command_check,
      .help = "Watch, then exit 0 (ok), 1 (warning), 2 (critical) or 3 (unknown)" },
    { .name = "record", .usage = "record FILE", .most_arguments = 1, .run = command_record,
      .help = "Write a recording: zstd if FILE ends in .zst, rotated if it is a directory" },
    { .name = "replay", .usage = "replay FILE...", .most_arguments = SIZE_MAX, .run = command_replay,
      .help = "The screen, over a recording" },
    { .name = "explain", .usage = "explain FILE...", .most_arguments = SIZE_MAX, .run = command_explain,
      .help = "Tell what happened in recordings, nvidia-smi output or kernel logs; exits as check does" },
    { .name = "run", .usage = "run -- CMD...", .most_arguments = SIZE_MAX, .takes_command = true, .run = command_run,
      .systems = OS_UNIX, .help = "Run a job, and say where its GPU time went; exits as the job does" },
    { .name = "agent", .usage = "agent", .run = command_agent,
      .help = "Serve reports, Prometheus metrics and a web page, on a socket or over TCP" },
    { .name = "fleet", .usage = "fleet", .run = command_fleet,
      .help = "Many nodes, worst first, from --hosts or --prometheus; exits as check does" },
    { .name = "doctor", .usage = "doctor", .run = command_doctor, .help = "What can be read here, and why not" },
    { .name = "rules", .usage = "rules [NAME]", .most_arguments = 1, .run = command_rules,
      .help = "List the rules, or explain one" },
    { .name = "help", .usage = "help", .most_arguments = 1, .run = command_help, .help = "Show this help" },
};
/* clang-format on */
const size_t command_count = COUNT_OF(commands);

const struct command *command_find(const char *name)
{
    for (size_t i = 1; i < command_count; i++)
        if (text_equal(commands[i].name, name))
            return &commands[i];
    return NULL;
}
