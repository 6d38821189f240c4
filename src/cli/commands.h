/* One file a command. Each returns the program's exit code. */
#pragma once

#include "cli/options.h"
#include "formats/buffer.h"

enum { EXIT_USAGE = 3 };

#define NO_THREAD "cannot start a thread: this user or container is at its limit of processes or open files"

struct command {
    const char *name, *usage, *help;
    size_t most_arguments;
    enum os_system systems; /* where it works, and so is listed; 0 for all */
    bool takes_command;     /* its first argument ends the options */
    int (*run)(const struct options *options);
};

/* The first is what runs when no command is named. */
extern const struct command commands[];
extern const size_t command_count;

const struct command *command_find(const char *name);

/* Whether the terminal UI can be shown, and no option asks for one report instead. */
bool wants_screen(const struct options *options);

/* The live terminal UI. Standard input and output are terminals, and TERM is not dumb. */
int command_top(const struct options *options);
int command_report(const struct options *options);
int command_check(const struct options *options);
int command_record(const struct options *options);
int command_replay(const struct options *options);
int command_explain(const struct options *options);
int command_run(const struct options *options);
int command_agent(const struct options *options);
int command_fleet(const struct options *options);
int command_doctor(const struct options *options);
int command_rules(const struct options *options);
int command_help(const struct options *options);

/* Prints one line of clean text on stderr. */
void tell_user(const char *format, ...) PRINTF_LIKE(1, 2);
/* Says on stderr what went wrong, as clean text, and returns EXIT_USAGE. */
int fail_with(const char *format, ...) PRINTF_LIKE(1, 2);
/* Writes the buffer to stdout and frees it. Returns code, or EXIT_USAGE when the output could not be written. */
int print_and_return(struct buffer *out, int code);
