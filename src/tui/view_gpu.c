/* One GPU: its history, why its clocks were lowered, its links, its health and its errors. */
#include "model/alloc.h"
#include "tui/charts.h"
#include "tui/figures.h"
#include "tui/page.h"
#include "tui/panel.h"

#include <math.h>

enum { MAX_PARTS = 5 };

/* A line of facts, made of those of its readings that are known. */
static const struct fact {
    const char *label;
    struct {
        enum gpu_metric metric;
        const char *format; /* of the reading as text */
    } parts[MAX_PARTS];
} health_facts[] = {
    { "PCIe errors",
      { { GPU_PCIE_REPLAYS, "%s replays" },
        { GPU_PCIE_CORRECTED, "%s corrected" },
        { GPU_PCIE_UNCORRECTED, "%s uncorrected" } } },
    { "NVLink", { { GPU_NVLINK_ACTIVE, "%s up" }, { GPU_NVLINK_TOTAL, "%s fitted" } } },
    { "NVLink errors",
      { { GPU_NVLINK_CRC, "%s CRC" },
        { GPU_NVLINK_REPLAYS, "%s replays" },
        { GPU_NVLINK_RECOVERIES, "%s recoveries" } } },
    { "ECC since load", { { GPU_ECC_UNCORRECTED, "%s uncorrected" }, { GPU_ECC_CORRECTED, "%s corrected" } } },
    { "ECC in its life",
      { { GPU_ECC_UNCORRECTED_EVER, "%s uncorrected" }, { GPU_ECC_CORRECTED_EVER, "%s corrected" } } },
    { "Remapped rows",
      { { GPU_REMAP_UNCORRECTED, "%s uncorrected" },
        { GPU_REMAP_CORRECTED, "%s corrected" },
        { GPU_REMAP_PENDING, "pending: %s" },
        { GPU_REMAP_FAILED, "failed: %s" } } },
    { "Retired pages",
      { { GPU_RETIRED_UNCORRECTED, "%s uncorrected" },
        { GPU_RETIRED_CORRECTED, "%s corrected" },
        { GPU_RETIRED_PENDING, "pending: %s" } } },
    { "Time slowed",
      { { GPU_VIOLATION_THERMAL, "%s by heat" },
        { GPU_VIOLATION_POWER, "%s by power" },
        { GPU_VIOLATION_BOARD, "%s by the board" },
        { GPU_VIOLATION_SYNC_BOOST, "%s by sync boost" },
        { GPU_VIOLATION_RELIABILITY, "%s by voltage" } } },
    { "Heat limits",
      { { GPU_TEMP_LIMIT, "clocks ease at %s" },
        { GPU_TEMP_SLOWDOWN, "are cut at %s" },
        { GPU_TEMP_SHUTDOWN, "shuts down at %s" } } },
    { "Power", { { GPU_POWER_LIMIT, "limit %s" }, { GPU_POWER_DEFAULT, "default %s" }, { GPU_ENERGY, "%s used" } } },
    { "Last Xid", { { GPU_LAST_XID, "%s" } } },
};

static void add_fact(struct page *page, const struct gpu *gpu, const struct fact *fact)
{
    char text[256] = "";

    for (size_t i = 0; i < MAX_PARTS && fact->parts[i].format; i++) {
        const struct metric *metric = &gpu_metrics.rows[fact->parts[i].metric];
        const double value = gpu->value[fact->parts[i].metric];

        if (isnan(value))
            continue;
        TEXT_APPEND(text, "%s", text[0] ? ", " : "");
        TEXT_APPEND(text, fact->parts[i].format,
                    metric->kind != FLAG ? figure_in(value, metric->unit).text
                    : value != 0         ? "YES"
                                         : "no");
    }
    page_fact(page, fact->label, "%s", text);
}

static void add_fabric(struct page *page, const struct gpu *gpu)
{
    enum { NOT_STARTED = 1, IN_PROGRESS, COMPLETED };
    const double state = gpu->value[GPU_FABRIC_STATE], status = gpu->value[GPU_FABRIC_STATUS];

    if (state == COMPLETED && status > 0)
        page_fact(page, "NVSwitch fabric", "failed to register, with error %s", figure(status, "").text);
    else
        page_fact(page, "NVSwitch fabric", "%s",
                  state == COMPLETED     ? "registered"
                  : state == IN_PROGRESS ? "registering"
                  : state == NOT_STARTED ? "not registered"
                                         : "");
}

static void add_health(struct page *page, const struct gpu *gpu)
{
    const double *v = gpu->value;

    page_heading(page, "Links and health", "");
    if (isnan(v[GPU_PCIE_GEN]) && isnan(v[GPU_PCIE_WIDTH]))
        page_fact(page, "PCIe link", "not reported");
    else
        page_fact(page, "PCIe link", "%s now, %s at best", figure_link(v[GPU_PCIE_GEN], v[GPU_PCIE_WIDTH]).text,
                  figure_link(v[GPU_PCIE_GEN_MAX], v[GPU_PCIE_WIDTH_MAX]).text);
    add_fabric(page, gpu);
    for (size_t i = 0; i < COUNT_OF(health_facts); i++)
        add_fact(page, gpu, &health_facts[i]);
    if (isnan(v[GPU_ECC_UNCORRECTED]) && isnan(v[GPU_ECC_UNCORRECTED_EVER]))
        page_fact(page, "ECC", "not reported");
    page_fact(page, "PCI address", "%s", gpu->pci);
    page_fact(page, "NUMA node", "%s", isnan(v[GPU_NUMA_NODE]) ? "" : figure(v[GPU_NUMA_NODE], "").text);
    page_fact(page, "UUID", "%s", gpu->uuid);
    page_fact(page, "Driver", "%s%s%s", gpu->driver, gpu->driver_version[0] ? " " : "", gpu->driver_version);
}

static void add_clock_reasons(struct page *page, const struct gpu *gpu)
{
    struct ui *ui = page->ui;
    const struct track *track = timeline_gpu(ui->timeline, gpu);
    const unsigned seen = clock_reasons_seen(ui, gpu);
    double reasons[MAX_GRAPH_POINTS];

    page_heading(page, "Why its clocks were lowered", charts_span(ui).text);
    if (seen == 0)
        page_text(page, 0, INK_DIM,
                  isnan(gpu->value[GPU_THROTTLE]) ? "Not reported" : "The driver gave no reason to lower them");
    for (unsigned i = 0; i < THROTTLE_REASON_COUNT; i++) {
        if (seen & 1U << i) {
            const struct rect lane = page_labelled(page, throttle_reason_names[i]);

            window_sample(&ui->window, track, GPU_THROTTLE, BLEND_BITS, reasons, lane.w);
            graph_lane(&ui->screen, lane, reasons, 1U << i, GRAVE_CLOCK_REASONS & 1U << i ? INK_WARNING : INK_POWER);
        }
    }
}

static void add_users(struct page *page, const struct gpu *gpu)
{
    const struct snapshot *snapshot = page->ui->report->snapshot;
    bool headed = false;
    char label[48];

    for (size_t i = 0; i < snapshot->mig_count + snapshot->proc_count; i++) {
        const struct mig *mig = i < snapshot->mig_count ? &snapshot->migs[i] : NULL;
        const struct proc *proc = mig ? NULL : &snapshot->procs[i - snapshot->mig_count];

        if ((mig ? mig->gpu_index : proc->gpu_index) != gpu->index)
            continue;
        if (!headed)
            page_heading(page, mig ? "Instances and processes" : "Processes", "");
        headed = true;
        if (mig) {
            TEXT_FORMAT(label, "MIG %d  %s", mig->instance, mig->profile);
            page_fact(page, label, "%s of %s, SMs active %s", figure_in(mig->vram_used_mb, "MiB").text,
                      figure_in(mig->vram_total_mb, "MiB").text, figure(mig->sm_active_pct, "%").text);
        } else {
            TEXT_FORMAT(label, "%d %s", proc->pid, proc->user);

            struct rect line = page_labelled(page, label);

            draw_in(&page->ui->screen, cut_left(&line, 6), INK_TEXT, figure_size(proc->value[PROC_VRAM] * MIB).text);
            draw_in(&page->ui->screen, line, INK_TEXT, proc->cmd);
        }
    }
}

static void add_errors(struct page *page, const struct gpu *gpu)
{
    const struct report *report = page->ui->report;
    const struct source_status *log = snapshot_source(report->snapshot, SOURCE_NAME_KERNEL_LOG);
    bool any = false;

    page_heading(page, "Errors seen", "");
    for (size_t i = report->markers ? report->markers->count : 0; gpu->pci[0] && i-- > 0;) {
        if (text_equal(report->markers->items[i].pci, gpu->pci)) {
            page_marker(page, &report->markers->items[i]);
            any = true;
        }
    }
    if (!any)
        page_text(page, 0, INK_DIM,
                  log && log->state == SOURCE_OK ? "None in the kernel log" : "Unknown: the kernel log was not read");
}

static void add_summary(struct page *page, const struct gpu *gpu)
{
    const struct report *report = page->ui->report;
    const struct gpu_verdict *verdict = &report->verdicts[gpu - report->snapshot->gpus];
    const struct look look = gpu_look(gpu, verdict);
    char title[128];

    TEXT_FORMAT(title, "GPU %d  %s", gpu->index, gpu->name);
    page_heading(page, title, gpu->state == GPU_OK ? charts_span(page->ui).text : gpu_state_names[gpu->state]);
    if (!verdict->hint)
        page_signed(page, look, look.ink | BOLD, verdict->why);
    for (size_t i = 0; i < report->hint_count; i++)
        if (gpu_set_has(&report->hints[i].gpus, gpu->index) || gpu_set_has(&report->hints[i].waiting, gpu->index))
            page_hint(page, i);
    page_text(page, 2, INK_DIM, gpu->detail);
    page_rows(page, 1);
}

static void draw(struct ui *ui, struct rect body)
{
    const struct gpu *gpu = snapshot_same_gpu(ui->report->snapshot, &ui->gpu);
    struct page page = page_begin(ui, body, ui_scroll(ui));
    struct chart charts[GPU_METRIC_COUNT];

    if (!gpu) {
        page_heading(&page, ui->gpu.name, ui->gpu.pci);
        page_signed(&page, status_looks[STATUS_UNKNOWN], BOLD, "This GPU is no longer listed.");
        page_end(&page);
        return;
    }

    const int count = charts_of_gpu(ui, gpu, charts, GPU_METRIC_COUNT);
    const int leading = smaller(count, page_charts_across(&page) * (page_charts_across(&page) > 1 ? 2 : 4));

    add_summary(&page, gpu);
    page_charts(&page, charts, leading);
    add_clock_reasons(&page, gpu);
    add_health(&page, gpu);
    add_errors(&page, gpu);
    add_users(&page, gpu);
    if (count > leading)
        page_heading(&page, "More history", charts_span(ui).text);
    page_charts(&page, charts + leading, count - leading);
    page_end(&page);
}

static bool press(struct ui *ui, int key)
{
    const struct snapshot *snapshot = ui->report->snapshot;
    const struct gpu *gpu = snapshot_same_gpu(snapshot, &ui->gpu);
    const size_t position = gpu ? (size_t)(gpu - snapshot->gpus) : 0, count = snapshot->gpu_count;

    if (key == KEY_ENTER && gpu && ui->report->verdicts[position].hint) {
        ui->hint = *ui->report->verdicts[position].hint;
        ui_open(ui, &hint_view);
    } else if ((key == KEY_TAB || key == KEY_BACK_TAB) && count > 0) {
        ui->gpu = snapshot->gpus[(position + (key == KEY_TAB ? 1 : count - 1)) % count];
    } else {
        return false;
    }
    return true;
}

const struct view gpu_view = {
    .draw = draw,
    .press = press,
    .tips = (const struct key_tip[]){ { "Esc", "back", KEY_ESCAPE },
                                      { "Tab", "next GPU", KEY_TAB },
                                      { "Enter", "its hint", KEY_ENTER },
                                      { "↑↓", "scroll", KEY_DOWN },
                                      { "z", "zoom", 'z' },
                                      { "←→", "history", KEY_LEFT },
                                      { "Space", "pause", ' ' },
                                      { 0 } },
};
