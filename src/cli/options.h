/* The command line and the configuration file, which holds the same long options, one a line. */
#pragma once

#include "diagnose/settings.h"
#include "os/system.h"

#include <stdbool.h>
#include <stddef.h>

/* Text points into argv or into the loaded configuration; it is NULL when not given. */
struct options {
    const struct command *command;
    const char **arguments; /* what follows the command, other than options */
    size_t argument_count;

    double interval;
    double duration; /* --for; NaN when not given */
    bool plain, json, once;
    bool help, version;
    const char *demo; /* the scenario; "" for the whole tour */
    const char *sysroot;
    const char *kernel_log;
    const char *config;
    const char *dump;

    /* Agents, and their clients. */
    const char *agent, *token_file, *ca_file;

    /* The fleet. */
    const char *hosts, *prometheus, *at;
    double timeout; /* 0 when not given */

    /* Recordings. */
    const char *log, *replay;
    const char *html, *csv; /* "-" for standard output */
    const char *from, *to;
    double rotate_bytes, rotate_s, most_bytes;

    /* Runs. --record is kept in log. */
    const char *summary, *stacks, *trace;
    bool compare;

    /* The agent. */
    const char *socket, *socket_group, *listen, *host_name, *out;
    unsigned socket_mode; /* 0 when not given */
    bool no_auth, dcgm_names, api;
    const char *unused_text; /* of options that are accepted and have no effect */
    bool as_gputui_agent;    /* the program was run under that name */

    /* The terminal UI. The table has already checked each choice. */
    const char *theme;  /* auto, dark, light, colorblind */
    const char *color;  /* auto, truecolor, 256, 16, none */
    const char *graphs; /* auto, braille, block, ascii */
    bool read_only, no_mouse;

    char *config_text;
    struct settings settings;
    char warning[400]; /* the first thing wrong with the configuration file, with its line; already on stderr */
};

enum option_type {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_OPTIONAL_TEXT,
    OPTION_OUTPUT, /* a path, which is "-" when no word follows */
    OPTION_CHOICE,
    OPTION_SECONDS,
    OPTION_CUSTOM
};

struct option_row {
    const char *name;
    const char *alias; /* what gputui or gpur call it */
    size_t offset;     /* of its member in struct options */
    bool (*apply)(struct options *options, const char *value, char *error, size_t size); /* for OPTION_CUSTOM */
    const char *value; /* its value in the help; for a choice, the choices between bars */
    double least;      /* for OPTION_SECONDS */
    const char *only;  /* the commands that take it, between spaces; NULL for all */
    const char *help;
    enum os_system systems; /* where it works, and so is listed; 0 for all */
    enum option_type type;
    char letter;
    bool not_in_file;
};

extern const struct option_row option_rows[];
extern const size_t option_row_count;

/* Reads the configuration file, then the command line, which wins. On failure it says why in error. */
bool options_parse(struct options *options, int argc, char **argv, char *error, size_t size);
void options_free(struct options *options);

/* The row with that name or alias, or NULL. */
const struct option_row *option_find(const char *name);
bool option_goes_with(const struct option_row *row, const struct command *command);
/* The commands that a row is `only` for, in words: "gpuwhy itself, check, record". */
void option_name_commands(const struct option_row *row, char *out, size_t size);
/* What follows its name in the help: " FILE", "[=SCENARIO]" or nothing. */
void option_spell_value(const struct option_row *row, char *out, size_t size);
/* value is NULL when none was given. Text is not copied. */
bool option_apply(struct options *options, const struct option_row *row, const char *value, char *error, size_t size);
/* "500ms", "4s", "1h30m" or bare seconds; NaN for anything else. */
double parse_seconds(const char *text);
