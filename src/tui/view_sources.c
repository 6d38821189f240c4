/* What could be read here and what could not. With no GPU to show, this is the first screen. */
#include "tui/page.h"
#include "tui/panel.h"

#include <string.h>

static void add_source(struct page *page, const struct source_status *source)
{
    static const enum status statuses[SOURCE_STATE_COUNT] = {
        [SOURCE_OK] = STATUS_OK,          [SOURCE_PARTIAL] = STATUS_UNKNOWN, [SOURCE_ABSENT] = STATUS_UNKNOWN,
        [SOURCE_DENIED] = STATUS_WARNING, [SOURCE_FAILED] = STATUS_CRITICAL, [SOURCE_STARTING] = STATUS_UNKNOWN,
        [SOURCE_HUNG] = STATUS_CRITICAL,
    };
    char title[64];

    TEXT_FORMAT(title, "%s: %s", source->name, source_state_names[source->state]);
    page_signed(page, status_looks[statuses[source->state]], BOLD, title);
    page_text(page, 2, INK_TEXT, source->detail);
    if (!strstr(page->ui->report->advice, source->remedy))
        page_text(page, 2, INK_DIM, source->remedy);
}

static void add_verdict(struct page *page, const struct report *report)
{
    page_rows(page, page->frame.h > 8);
    page_signed(page, headline_look(report), headline_style(report), report->headline);
    page_text(page, 2, INK_TEXT, report->advice);
}

static void add_hints(struct page *page, const struct report *report)
{
    if (report->hint_count > 0)
        page_heading(page, "Hints", "");
    for (size_t i = 0; i < report->hint_count; i++) {
        page_hint(page, i);
        if (!text_equal(report->hints[i].advice, report->advice))
            page_text(page, 2, INK_DIM, report->hints[i].advice);
    }
}

static void draw(struct ui *ui, struct rect body)
{
    const struct report *report = ui->report;
    const struct snapshot *snapshot = report->snapshot;
    struct page page = page_begin(ui, body, ui_scroll(ui));
    char text[1024] = "";

    add_verdict(&page, report);
    if (!overview_has_panels(ui))
        add_hints(&page, report);
    page_heading(&page, "Sources", ui->past ? "not kept in history" : "");
    for (size_t i = 0; i < snapshot->source_count; i++)
        add_source(&page, &snapshot->sources[i]);
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        if (snapshot->gpus[i].detail[0]) {
            TEXT_FORMAT(text, "GPU %d: %s", snapshot->gpus[i].index, snapshot->gpus[i].detail);
            page_signed(&page, status_looks[STATUS_UNKNOWN], INK_TEXT, text);
        }
    }
    if (report->pending_count > 0 && overview_has_panels(ui)) {
        text[0] = '\0';
        for (size_t i = 0; i < report->pending_count; i++)
            TEXT_APPEND(text, "%s%s", i ? ", " : "", report->pending[i]);
        page_heading(&page, "Rules that need more time", "");
        page_text(&page, 0, INK_TEXT, text);
    }
    page_end(&page);
}

const struct view sources_view = {
    .draw = draw,
    .tips = (const struct key_tip[]){ { "Esc", "back", KEY_ESCAPE }, { "↑↓", "scroll", KEY_DOWN }, { 0 } },
};
