/* What happened, newest first: the kernel's messages, and hints as they came and went. */
#include "model/alloc.h"
#include "tui/figures.h"
#include "tui/page.h"
#include "tui/travel.h"

#include <math.h>
#include <stdlib.h>

/* One of the two pointers is set. */
struct entry {
    double ts;
    size_t order;
    const struct marker *marker;
    const struct episode *episode;
};

static int newest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    const double first = isnan(a->ts) ? -INFINITY : a->ts, second = isnan(b->ts) ? -INFINITY : b->ts;

    return first != second ? (first < second) - (first > second) : (a->order < b->order) - (a->order > b->order);
}

static void add_entry(struct page *page, double ts, struct look look, const char *title, const char *aside,
                      const char *text)
{
    struct screen *screen = &page->ui->screen;
    struct rect line = page_rows(page, 1);

    draw_sign(screen, &line, look);
    draw_left(screen, &line, INK_DIM, isnan(ts) ? "undated" : figure_date(ts, page->ui->report->snapshot->ts).text);
    cut_left(&line, 2);
    draw_left(screen, &line, look.ink | BOLD, title);
    cut_left(&line, 2);
    draw_left(screen, &line, INK_DIM, aside);
    page_text(page, 2, INK_TEXT, text);
}

static void add_marker(struct page *page, const struct marker *marker)
{
    static const char *const titles[MARKER_KIND_COUNT] = {
        [MARKER_XID] = "Xid", [MARKER_SXID] = "SXid", [MARKER_OOM] = "OOM kill"
    };
    const struct gpu *gpu = snapshot_gpu_at(page->ui->report->snapshot, marker->pci);
    char title[64], aside[128] = "kernel log";

    TEXT_COPY(title, titles[marker->kind] ? titles[marker->kind] : marker_kind_names[marker->kind]);
    if (marker->code)
        TEXT_APPEND(title, " %d", marker->code);
    if (gpu)
        TEXT_APPEND(aside, " · GPU %d", gpu->index);
    if (marker->count > 1)
        TEXT_APPEND(aside, " · %u times", marker->count);
    /* How grave it is, is for the rules to say. */
    add_entry(page, marker->ts, (struct look){ "·", INK_TEXT }, title, aside, marker->msg);
}

static void add_episode(struct page *page, const struct episode *episode)
{
    char aside[128] = "";

    if (gpu_set_count(&episode->gpus) > 0)
        TEXT_FORMAT(aside, "GPU %s · ", figure_gpus(&episode->gpus).text);
    if (isnan(episode->until))
        TEXT_APPEND(aside, "goes on");
    else
        TEXT_APPEND(aside, "cleared after %s", words_for_span(episode->until - episode->since).text);
    add_entry(page, episode->since, severity_looks[episode->severity], episode->name, aside, episode->summary);
}

static void draw(struct ui *ui, struct rect body)
{
    const struct report *report = ui->report;
    const struct source_status *log = snapshot_source(report->snapshot, SOURCE_NAME_KERNEL_LOG);
    const size_t markers = report->markers ? report->markers->count : 0, count = markers + report->episode_count;
    struct entry *entries = alloc_zeroed(count, sizeof *entries);
    struct page page = page_begin(ui, body, ui_scroll(ui));
    char text[600];

    for (size_t i = 0; i < markers; i++)
        entries[i] = (struct entry){ report->markers->items[i].ts, i, .marker = &report->markers->items[i] };
    for (size_t i = 0; i < report->episode_count; i++)
        entries[markers + i] =
            (struct entry){ report->episodes[i].since, markers + i, .episode = &report->episodes[i] };
    qsort(entries, count, sizeof *entries, newest_first);

    page_heading(&page, "Events", "newest first");
    if (log && log->state != SOURCE_OK) {
        TEXT_FORMAT(text, "Xids and OOM kills may be missing: %s. %s", log->detail, log->remedy);
        page_signed(&page, status_looks[STATUS_UNKNOWN], INK_DIM, text);
    }
    if (count == 0)
        page_text(&page, 0, INK_DIM, "None so far");
    for (size_t i = 0; i < count; i++) {
        if (entries[i].marker)
            add_marker(&page, entries[i].marker);
        else
            add_episode(&page, entries[i].episode);
    }
    page_end(&page);
    free(entries);
}

/* This list looks the same at any time, so going to a hint also goes to the screen that shows it. */
static bool press(struct ui *ui, int key)
{
    if (key != 'N' && key != 'n')
        return false;
    ui->depth = 0;
    travel_to_hint(ui, key == 'N' ? -1 : 1);
    return true;
}

const struct view events_view = {
    .draw = draw,
    .press = press,
    .tips = (const struct key_tip[]){ { "Esc", "back", KEY_ESCAPE },
                                      { "↑↓", "scroll", KEY_DOWN },
                                      { "N", "go to the previous hint", 'N' },
                                      { 0 } },
};
