/* How things look on this terminal: its colours, and the characters that it can show. */
#pragma once

#include "tui/tui.h"

/* A style is one ink and any of the flags. */
enum ink {
    INK_TEXT,
    INK_DIM,
    INK_LINE,
    INK_ACCENT,
    INK_OK,
    INK_INFO,
    INK_WARNING,
    INK_CRITICAL,
    INK_WORK,
    INK_MEMORY,
    INK_POWER,
    INK_HEAT,
    INK_CLOCK,
    INK_COUNT
};
enum {
    INK_BITS = 0x1f,
    FADED = 0x20, /* halfway to the background */
    BOLD = 0x40,
    BADGE = 0x80, /* reversed */
    SELECTED = 0x100,
    TITLES = 0x200, /* a table's, on a band; underlined where there are too few colours for one */
    HAS_BACKGROUND = BADGE | SELECTED | TITLES,
};

enum depth { DEPTH_NONE, DEPTH_16, DEPTH_256, DEPTH_TRUE, DEPTH_COUNT };
enum graphs { GRAPHS_BRAILLE, GRAPHS_BLOCK, GRAPHS_ASCII, GRAPHS_COUNT };

struct theme {
    enum depth depth;
    enum graphs graphs;
    bool utf8;
    bool light, colorblind;
    bool slides;          /* it can delete and insert rows */
    bool asks_background; /* light is a guess, until the terminal says */
};

/* Settles each "auto" from the environment. */
struct theme theme_choose(const struct tui_settings *settings);

enum { STYLE_SEQUENCE_SIZE = 64 };
/* Writes the sequence that changes the terminal's style, and returns its length. */
size_t theme_switch(const struct theme *theme, unsigned from, unsigned to, char out[STYLE_SEQUENCE_SIZE]);
/* The character to show in place of code: itself, unless only ASCII is wanted. */
uint32_t theme_character(const struct theme *theme, uint32_t code);

/* How a state is shown. Its sign differs as well as its ink, so nothing rests on colour. */
struct look {
    const char *sign;
    enum ink ink;
};

extern const struct look status_looks[STATUS_COUNT], severity_looks[SEVERITY_COUNT];
