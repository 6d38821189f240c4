/* The command line and the configuration file, which holds the same long options, one a line. */
#pragma once

#include "diagnose/settings.h"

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

    /* The terminal UI. The table has already checked each choice. */
    const char *theme;  /* auto, dark, light, colorblind */
    const char *color;  /* auto, truecolor, 256, 16, none */
    const char *graphs; /* auto, braille, block, ascii */
    bool read_only, no_mouse;

    struct settings settings;
    char warning[400]; /* the first thing wrong with the configuration file, with its line; already on stderr */
};
