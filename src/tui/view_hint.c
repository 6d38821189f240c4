/* One hint: what to do about it, and each piece of evidence graphed against its threshold. */
#include "tui/charts.h"
#include "tui/figures.h"
#include "tui/page.h"
#include "tui/panel.h"

#include <math.h>

/* False when history has nothing for it. */
static bool chart_evidence(const struct ui *ui, const struct evidence *evidence, struct chart *chart)
{
    const struct gpu *gpu = snapshot_gpu(ui->report->snapshot, evidence->gpu_index);
    const unsigned column = (unsigned)evidence->column;

    if (evidence->scope == SCOPE_GPU && gpu && column < GPU_METRIC_COUNT && column != GPU_THROTTLE)
        *chart = gpu_chart(ui, gpu, column);
    else if (evidence->scope == SCOPE_JOB && column < JOB_METRIC_COUNT)
        *chart = job_chart(ui, ui->hint.job_id, column);
    else if (evidence->scope == SCOPE_NODE && column < NODE_METRIC_COUNT)
        *chart = node_chart(ui, column);
    else
        return false;
    /* A threshold on a rate says nothing about the counter that the rate comes from. */
    if (!isnan(evidence->threshold) && text_equal(evidence->unit, chart->metric->unit) &&
        chart->metric->kind != COUNTER) {
        chart->line = evidence->threshold;
        chart->line_label = "threshold";
        chart->line_ink = INK_WARNING;
    }
    return chart->track != NULL;
}

static void add_evidence(struct page *page, const struct hint *hint)
{
    struct chart charts[MAX_EVIDENCE];
    int count = 0;

    if (hint->evidence_count > 0)
        page_heading(page, "Evidence", "");
    for (size_t i = 0; i < hint->evidence_count; i++) {
        const struct evidence *evidence = &hint->evidence[i];
        char text[sizeof evidence->msg + 128];

        TEXT_COPY(text, evidence->msg);
        if (!text[0])
            TEXT_FORMAT(text, "%s is %s", evidence->metric, figure_in(evidence->value, evidence->unit).text);
        if (!isnan(evidence->threshold))
            TEXT_APPEND(text, " (threshold %s)", figure_in(evidence->threshold, evidence->unit).text);
        page_signed(page, (struct look){ "·", INK_DIM }, INK_TEXT, text);
        count += chart_evidence(page->ui, evidence, &charts[count]);
    }
    if (count > 0)
        page_heading(page, "History", charts_span(page->ui).text);
    page_charts(page, charts, count);
}

static void add_particulars(struct page *page, const struct hint *hint)
{
    const struct snapshot *snapshot = page->ui->report->snapshot;
    const struct job *job = snapshot_job(snapshot, hint->job_id);
    char pids[MAX_HINT_PIDS * 16] = "";

    for (size_t i = 0; i < hint->pid_count; i++)
        TEXT_APPEND(pids, "%s%d", i ? ", " : "", hint->pids[i]);
    page_heading(page, "About", "");
    page_fact(page, "Since", "%s, %s ago", figure_date(hint->since, snapshot->ts).text,
              words_for_span(snapshot->ts - hint->since).text);
    if (hint->last_seen > hint->since && hint->last_seen < snapshot->ts)
        page_fact(page, "Last seen", "%s ago", words_for_span(snapshot->ts - hint->last_seen).text);
    page_fact(page, "GPUs", "%s", gpu_set_count(&hint->gpus) ? figure_gpus(&hint->gpus).text : "");
    page_fact(page, "Job", "%s", job ? job->name : "");
    page_fact(page, "Processes", "%s", pids);
    page_fact(page, "More", "gpuwhy rules %s", hint->name);
}

static void draw(struct ui *ui, struct rect body)
{
    const int position = hint_position(ui->report, &ui->hint);
    const struct hint *hint = &ui->hint;
    struct page page = page_begin(ui, body, ui_scroll(ui));
    char aside[96];

    /* History has a hint's words but not its evidence, so the copy that has both is kept. */
    if (position >= 0 && !ui->past)
        ui->hint = ui->report->hints[position];

    const struct look look = severity_looks[hint->severity];

    TEXT_FORMAT(aside, "%s · confidence %s", severity_names[hint->severity], figure(hint->confidence * 100, "%").text);
    page_heading(&page, hint->name, aside);
    if (position < 0)
        page_signed(&page, status_looks[STATUS_UNKNOWN], BOLD,
                    ui->past ? "This hint was not raised at that time."
                             : "This hint has cleared. Below is what it last said.");
    else if (ui->past && hint->evidence_count > 0)
        page_signed(&page, status_looks[STATUS_UNKNOWN], BOLD,
                    "The graphs end at that time; the words are the latest.");
    page_signed(&page, look, look.ink | BOLD, hint->summary);
    if (hint->advice[0])
        page_heading(&page, "What to do", "");
    page_text(&page, 2, INK_TEXT, hint->advice);
    add_evidence(&page, hint);
    add_particulars(&page, hint);
    page_end(&page);
}

static void open_subject(struct ui *ui)
{
    const struct gpu *gpu = snapshot_gpu(ui->report->snapshot, gpu_set_next(&ui->hint.gpus, -1));

    if (snapshot_job(ui->report->snapshot, ui->hint.job_id)) {
        TEXT_COPY(ui->job_id, ui->hint.job_id);
        ui_open(ui, &job_view);
    } else if (gpu) {
        ui->gpu = *gpu;
        ui->gpu_is_chosen = true;
        ui_open(ui, &gpu_view);
    }
}

static bool press(struct ui *ui, int key)
{
    const int count = (int)ui->report->hint_count;

    if (key == KEY_ENTER) {
        open_subject(ui);
    } else if ((key == KEY_TAB || key == KEY_BACK_TAB) && count > 0) {
        ui->hint =
            ui->report
                ->hints[(hint_position(ui->report, &ui->hint) + count + (key == KEY_TAB ? 1 : count - 1)) % count];
        ui_open(ui, &hint_view);
    } else {
        return false;
    }
    return true;
}

const struct view hint_view = {
    .draw = draw,
    .press = press,
    .tips = (const struct key_tip[]){ { "Esc", "back", KEY_ESCAPE },
                                      { "Tab", "next hint", KEY_TAB },
                                      { "Enter", "its job or GPU", KEY_ENTER },
                                      { "z", "zoom", 'z' },
                                      { "↑↓", "scroll", KEY_DOWN },
                                      { "←→", "history", KEY_LEFT },
                                      { 0 } },
};
