/* Text, boxes and columns. Text must be clean; what does not fit ends in an ellipsis. */
#pragma once

#include "tui/screen.h"

/* The columns that text takes on this screen. */
int draw_measure(const struct screen *screen, const char *text);
/* Each draws on the first row of line, and cuts what it drew off that end of it. */
void draw_left(struct screen *screen, struct rect *line, unsigned style, const char *text);
void draw_right(struct screen *screen, struct rect *line, unsigned style, const char *text);
/* The same, for one text in a place of its own. */
void draw_in(struct screen *screen, struct rect place, unsigned style, const char *text);
void draw_flush_right(struct screen *screen, struct rect place, unsigned style, const char *text);
/* A sign and the space after it. */
void draw_sign(struct screen *screen, struct rect *line, struct look look);

/* The rows that text takes when broken at spaces. */
int draw_rows_for(const struct screen *screen, int width, const char *text);
void draw_wrapped(struct screen *screen, struct rect place, unsigned style, const char *text);

/* Returns its inside. */
struct rect draw_box(struct screen *screen, struct rect box, unsigned style);
/* Nothing, when all total rows are shown. */
void draw_scrollbar(struct screen *screen, struct rect track, int first, int shown, int total);

struct column {
    const char *title;
    int width;  /* the least that it needs; 0 leaves it out */
    int widest; /* what it grows to, given room */
    int rank;   /* when room is short, the highest goes first */
    bool right; /* flush right */
};

/* From this width on, columns are always two spaces apart. */
enum { NARROWEST_AIRY = 96 };

/* Gives each column its place in line. One that does not fit gets no width. */
void columns_fit(const struct column *columns, size_t count, struct rect line, struct rect *places);
/* place, moved to row y. */
struct rect on_row(struct rect place, int y);
