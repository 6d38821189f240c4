/* A view that is written from top to bottom and scrolls: headings, paragraphs, facts and charts. */
#pragma once

#include "tui/graph.h"
#include "tui/ui.h"

struct page {
    struct ui *ui;
    struct cursor *scroll;
    struct rect frame;
    struct rect rest; /* from the next row down; it has no bottom */
};

struct page page_begin(struct ui *ui, struct rect frame, struct cursor *scroll);
void page_end(struct page *page);

struct rect page_rows(struct page *page, int rows);
/* A rule with a title, after a blank row. aside may be empty. */
void page_heading(struct page *page, const char *title, const char *aside);
/* Each of these wraps, and adds nothing for empty text. */
void page_text(struct page *page, int indent, unsigned style, const char *text);
void page_signed(struct page *page, struct look look, unsigned style, const char *text);
void page_fact(struct page *page, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);
/* Adds a row for a label, and returns the room beside it. */
struct rect page_labelled(struct page *page, const char *label);
/* How many charts go side by side. */
int page_charts_across(const struct page *page);
void page_charts(struct page *page, const struct chart *charts, int count);
/* A hint's summary, which a click opens. */
void page_hint(struct page *page, size_t position);
void page_marker(struct page *page, const struct marker *marker);
