#include "tui/page.h"

#include "tui/charts.h"
#include "tui/figures.h"
#include "tui/panel.h"

#include <stdarg.h>
#include <stdio.h>

enum { ENDLESS = 1 << 24, LABEL_WIDTH = 20, LONGEST_LINE = 160 };

struct page page_begin(struct ui *ui, struct rect frame, struct cursor *scroll)
{
    const int margin = panel_is_boxed(ui) ? 2 : 1;

    screen_clip(&ui->screen, frame);
    return (struct page){
        ui, scroll, frame, { frame.x + margin, frame.y - scroll->at, larger(1, frame.w - margin - 2), ENDLESS }
    };
}

void page_end(struct page *page)
{
    struct cursor *scroll = page->scroll;
    const int length = ENDLESS - page->rest.h;

    scroll->shown = page->frame.h;
    scroll->count = larger(1, length - scroll->shown + 1);
    /* It is drawn too far down when the page has just grown shorter. */
    page->ui->must_redraw |= scroll->at >= scroll->count;
    scroll->at = smaller(scroll->at, scroll->count - 1);
    draw_scrollbar(&page->ui->screen, cut_right(&page->frame, 1), scroll->at, scroll->shown, length);
}

struct rect page_rows(struct page *page, int rows)
{
    return cut_top(&page->rest, rows);
}

void page_heading(struct page *page, const char *title, const char *aside)
{
    page_rows(page, page->rest.h < ENDLESS || panel_is_boxed(page->ui));

    struct rect line = page_rows(page, 1);

    screen_fill(&page->ui->screen, line, U'─', INK_LINE);
    panel_label(page->ui, line, INK_ACCENT | BOLD, title, false);
    cut_left(&line, draw_measure(&page->ui->screen, title) + 3);
    panel_label(page->ui, line, INK_DIM, aside, true);
}

/* Returns the first row, whole. */
static struct rect add_paragraph(struct page *page, int indent, unsigned style, const char *text)
{
    struct screen *screen = &page->ui->screen;
    const int width = clamped(page->rest.w - indent, 2, LONGEST_LINE);
    const struct rect rows = page_rows(page, draw_rows_for(screen, width, text));

    if (rows.y < page->frame.y + page->frame.h && rows.y + rows.h > page->frame.y)
        draw_wrapped(screen, (struct rect){ rows.x + indent, rows.y, width, rows.h }, style, text);
    return (struct rect){ rows.x, rows.y, rows.w, smaller(rows.h, 1) };
}

void page_text(struct page *page, int indent, unsigned style, const char *text)
{
    add_paragraph(page, indent, style, text);
}

void page_signed(struct page *page, struct look look, unsigned style, const char *text)
{
    draw_in(&page->ui->screen, add_paragraph(page, 2, style, text), look.ink, look.sign);
}

static int label_width(const struct page *page)
{
    return smaller(LABEL_WIDTH, page->rest.w / 2);
}

void page_fact(struct page *page, const char *label, const char *format, ...)
{
    char text[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct rect line = add_paragraph(page, label_width(page), INK_TEXT, text);

    draw_in(&page->ui->screen, cut_left(&line, label_width(page) - 1), INK_DIM, label);
}

struct rect page_labelled(struct page *page, const char *label)
{
    struct rect line = page_rows(page, 1);

    draw_in(&page->ui->screen, cut_left(&line, label_width(page) - 1), INK_DIM, label);
    cut_left(&line, 1);
    return line;
}

int page_charts_across(const struct page *page)
{
    enum { NARROWEST_CHART = 36, MOST_ACROSS = 4 };

    return clamped(page->rest.w / NARROWEST_CHART, 1, MOST_ACROSS);
}

void page_charts(struct page *page, const struct chart *charts, int count)
{
    enum { SHORTEST = 7, TALLEST = 13 };
    const int across = clamped(count, 1, page_charts_across(page));
    const int height = clamped(page->frame.h / (count > across ? 5 : 3), SHORTEST, TALLEST);

    if (count > 0)
        charts_draw(page->ui, page_rows(page, (count + across - 1) / across * height - 1), charts, count, across);
}

static void open_hint(struct ui *ui, int position)
{
    ui->hint = ui->report->hints[position];
    ui_open(ui, &hint_view);
}

void page_hint(struct page *page, size_t position)
{
    const struct hint *hint = &page->ui->report->hints[position];
    const struct look look = severity_looks[hint->severity];

    ui_add_spot(page->ui, on_row(page->rest, page->rest.y), open_hint, (int)position);
    page_signed(page, look, look.ink | BOLD, hint->summary);
}

void page_marker(struct page *page, const struct marker *marker)
{
    char repeats[32] = "";

    if (marker->count > 1)
        TEXT_FORMAT(repeats, " (%u times)", marker->count);
    page_fact(page, figure_date(marker->ts, page->ui->report->snapshot->ts).text, "%s%s", marker->msg, repeats);
}
