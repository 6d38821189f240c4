/* The parts of the overview. */
#pragma once

#include "tui/ui.h"

/* A panel's frame: a box on a large screen, and on a small one a band that carries its title, or a table's titles. */
struct frame_parts {
    struct rect titles; /* of a table's columns */
    struct rect rows;
    struct rect aside; /* where a few words go, flush right */
    struct rect scrollbar;
};

bool panel_is_boxed(const struct ui *ui);
/* The rows that a frame takes. */
int panel_overhead(const struct ui *ui, bool is_table);
struct frame_parts panel_frame(struct ui *ui, struct rect place, const char *title, bool is_table, bool focused);
/* Call it once the panel is drawn. */
void panel_band(struct ui *ui, struct rect place);
/* Text on a frame's line, with a space at each side. */
void panel_label(struct ui *ui, struct rect place, unsigned style, const char *text, bool flush_right);
/* Makes a row clickable, marks it when it is the selected one, and returns it without the marker's column. */
struct rect panel_row(struct ui *ui, enum panel_id panel, struct rect row, int position);
/* Call it once the row is drawn. */
void panel_highlight(struct ui *ui, enum panel_id panel, struct rect row, int position);
/* Sets a list's length, and moves its cursor to found, unless the user just moved it or found is -1. */
void panel_follow(struct cursor *cursor, size_t count, int found);

/* Each settles its selection, and returns the rows that would show everything. */
int gpu_panel_prepare(struct ui *ui);
int hint_panel_prepare(struct ui *ui);
int proc_panel_prepare(struct ui *ui);

/* The rows that gpu_panel_draw needs in a place that wide, when it may take at most limit. */
int gpu_panel_rows(struct ui *ui, int width, int limit);
void gpu_panel_draw(struct ui *ui, struct rect place);
void hint_panel_draw(struct ui *ui, struct rect place);
void proc_panel_draw(struct ui *ui, struct rect place);
bool proc_panel_press(struct ui *ui, int key);
void host_panel_draw(struct ui *ui, struct rect place);

enum { HOST_BOX_ROWS = 3 };

/* Opens the details of what is selected in the focused panel. */
void overview_open_selected(struct ui *ui);
/* Its keys, which depend on the focused panel. */
const struct key_tip *overview_tips(const struct ui *ui);
/* False while there is no GPU to show, and the overview explains why instead. */
bool overview_has_panels(const struct ui *ui);

/* The headline's sign, and the style of its words. */
struct look headline_look(const struct report *report);
unsigned headline_style(const struct report *report);
/* The sign beside a GPU. */
struct look gpu_look(const struct gpu *gpu, const struct gpu_verdict *verdict);
/* The report's position of the same finding as hint, or -1. */
int hint_position(const struct report *report, const struct hint *hint);
