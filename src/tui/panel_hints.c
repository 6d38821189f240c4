/* The hints, root cause first, one a row. */
#include "tui/figures.h"
#include "tui/panel.h"

#include <string.h>

int hint_position(const struct report *report, const struct hint *hint)
{
    int found = -1;

    for (size_t i = 0; hint->name && i < report->hint_count; i++) {
        const struct hint *other = &report->hints[i];
        const bool same_gpus =
            gpu_set_meets(&other->gpus, &hint->gpus) || gpu_set_count(&other->gpus) + gpu_set_count(&hint->gpus) == 0;
        const bool same_job = !other->job_id[0] || !hint->job_id[0] || text_equal(other->job_id, hint->job_id);

        /* One rule can have several findings on one GPU, such as two Xids. */
        if (text_equal(other->name, hint->name) && same_gpus && same_job && (found < 0 || other->since == hint->since))
            found = (int)i;
    }
    return found;
}

int hint_panel_prepare(struct ui *ui)
{
    struct cursor *cursor = &ui->cursors[PANEL_HINTS];

    panel_follow(cursor, ui->report->hint_count, ui->focus == PANEL_HINTS ? hint_position(ui->report, &ui->hint) : 0);
    if (cursor->count > 0)
        ui->hint = ui->report->hints[cursor->at];
    return cursor->count;
}

static bool is_the_verdict(const struct ui *ui, const struct hint *hint)
{
    return strstr(ui->report->headline, hint->summary) != NULL;
}

/* Returns the room that is left for its summary. */
static struct rect draw_margins(struct ui *ui, struct rect line, const struct hint *hint, const char *text)
{
    enum { NARROWEST_WITH_GPUS = 50, NARROWEST_WITH_NAME = 130, AGE_WIDTH = 5 };
    struct screen *screen = &ui->screen;
    const int width = line.w;
    char gpus[64] = "";

    if (gpu_set_count(&hint->gpus) > 0 && !text_after(text, "GPU"))
        TEXT_FORMAT(gpus, "  GPU %s", figure_gpus(&hint->gpus).text);
    draw_sign(screen, &line, severity_looks[hint->severity]);
    if (width >= NARROWEST_WITH_GPUS) {
        draw_flush_right(screen, cut_right(&line, AGE_WIDTH), INK_DIM,
                         figure_age(ui->report->snapshot->ts - hint->since).text);
        draw_right(screen, &line, INK_DIM, gpus);
    }
    if (width >= NARROWEST_WITH_NAME && !is_the_verdict(ui, hint)) {
        draw_right(screen, &line, INK_DIM, hint->name);
        cut_right(&line, 2);
    }
    return line;
}

/* The hint that the verdict has just spelled out gives its name and evidence, rather than the same words again. */
static void describe(const struct ui *ui, const struct hint *hint, int width, char *out, size_t size)
{
    enum { NARROWEST_WITH_EVIDENCE = 56 };

    text_copy(out, size, hint->summary);
    if (width < NARROWEST_WITH_EVIDENCE || !is_the_verdict(ui, hint))
        return;
    for (size_t i = 0, told = 0; i < hint->evidence_count; i++) {
        if (!hint->evidence[i].msg[0])
            continue;
        if (told++ == 0)
            text_format(out, size, "%s: %s", hint->name, hint->evidence[i].msg);
        else
            text_append(out, size, " · %s", hint->evidence[i].msg);
    }
}

void hint_panel_draw(struct ui *ui, struct rect place)
{
    const bool focused = ui->focus == PANEL_HINTS;
    struct frame_parts parts = panel_frame(ui, place, "Hints", false, focused);
    struct cursor *cursor = &ui->cursors[PANEL_HINTS];
    char text[512];

    cursor->shown = parts.rows.h;
    cursor_reveal(cursor, cursor->at, cursor->count);
    draw_scrollbar(&ui->screen, parts.scrollbar, cursor->first, cursor->shown, cursor->count);
    if (cursor->count == 0)
        draw_in(&ui->screen, panel_row(ui, PANEL_HINTS, cut_top(&parts.rows, 1), 0), INK_DIM,
                ui->report->pending_count > 0 ? "None so far" : "None");
    if (cursor->count > cursor->shown) {
        TEXT_FORMAT(text, "%d/%d", cursor->at + 1, cursor->count);
        panel_label(ui, parts.aside, INK_DIM, text, true);
    }
    for (int i = cursor->first; i < cursor->count && parts.rows.h > 0; i++) {
        const struct hint *hint = &ui->report->hints[i];

        describe(ui, hint, parts.rows.w, text, sizeof text);

        struct rect summary =
            draw_margins(ui, panel_row(ui, PANEL_HINTS, on_row(parts.rows, parts.rows.y), i), hint, text);
        /* It may wrap into the rows that the hints after it do not need; they have more to tell than the verdict's. */
        const int later = cursor->count - i - 1;
        const int spare = later > 0 && is_the_verdict(ui, hint) ? 1 : parts.rows.h - later;

        summary.h = clamped(draw_rows_for(&ui->screen, summary.w, text), 1, spare);
        draw_wrapped(&ui->screen, summary, INK_TEXT, text);
        panel_highlight(ui, PANEL_HINTS, cut_top(&parts.rows, summary.h), i);
    }
}
