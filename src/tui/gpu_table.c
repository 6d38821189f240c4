#include "tui/gpu_table.h"

#include "model/alloc.h"
#include "tui/charts.h"
#include "tui/figures.h"
#include "tui/graph.h"
#include "tui/panel.h"

#include <math.h>
#include <string.h>

enum { WHY_WIDTH = 24, NARROWEST_DETAIL = 8 };
/* In a narrow table, readings take the room that short whys leave. */
enum { NARROWEST_WHOLE = 70, SHORT_WHY_WIDTH = 12 };
/* GPUs that differ need their names; the header names those that are all alike. */
enum { NAME_RANK_IF_MIXED = 3, NAME_RANK_IF_ALIKE = 13 };

static const struct column all_columns[GPU_COLUMN_COUNT] = {
    [COLUMN_INDEX] = { "GPU", 3, .right = true },
    [COLUMN_NAME] = { "NAME", 12, 24, .rank = NAME_RANK_IF_ALIKE },
    [COLUMN_BUSY] = { "BUSY", 4, .right = true },
    [COLUMN_HISTORY] = { "", 7, 100, .rank = 4 },
    [COLUMN_SM] = { "SM", 4, .right = true },
    [COLUMN_TENSOR] = { "TENSOR", 6, .right = true },
    [COLUMN_MEM_BUSY] = { "MEM BW", 6, .right = true },
    [COLUMN_MEMORY] = { "MEMORY", 7, .rank = 1, .right = true },
    [COLUMN_MEM_METER] = { "", 5, 20, .rank = 7 },
    [COLUMN_TEMP] = { "°C", 3, .rank = 2, .right = true },
    [COLUMN_FAN] = { "FAN", 4, .rank = 10, .right = true },
    [COLUMN_POWER] = { "POWER", 6, .rank = 3, .right = true },
    [COLUMN_POWER_METER] = { "", 6, 20, .rank = 10 },
    [COLUMN_CLOCK] = { "MHz", 4, .rank = 5, .right = true },
    [COLUMN_PCIE] = { "PCIE", 8, .rank = 12 },
    [COLUMN_WHY] = { "WHY", WHY_WIDTH, 36, .rank = 0 },
};

/* Columns that are left out when no GPU has their reading. */
static const struct {
    enum gpu_column column;
    enum gpu_metric metric;
} optional[] = {
    { COLUMN_SM, GPU_SM_ACTIVE }, { COLUMN_TENSOR, GPU_TENSOR_ACTIVE },    { COLUMN_MEM_BUSY, GPU_DRAM_ACTIVE },
    { COLUMN_FAN, GPU_FAN },      { COLUMN_POWER_METER, GPU_POWER_LIMIT }, { COLUMN_PCIE, GPU_PCIE_WIDTH },
};

static enum gpu_metric busy_metric(const struct gpu *gpu)
{
    return isnan(gpu->value[GPU_UTIL]) && !isnan(gpu->value[GPU_SM_ACTIVE]) ? GPU_SM_ACTIVE : GPU_UTIL;
}

static struct words power_words(double watts, double limit)
{
    return isnan(limit) ? figure(watts, "W") : figure_ratio(figure(watts, ""), figure(limit, "W"));
}

static void widen(struct column *column, struct words words)
{
    column->width = larger(column->width, (int)strlen(words.text));
}

/* Rates come a reading later than the rest. They take their room from the history, so that no other column moves. */
static void fit_with_rates(struct gpu_table *table, struct rect line)
{
    enum { SHORTEST_HISTORY = 7, SHORTEST_AIRY_HISTORY = 14 };
    const bool airy = line.w >= NARROWEST_AIRY;
    struct rect *history = &table->places[COLUMN_HISTORY];
    struct column others[GPU_COLUMN_COUNT];

    memcpy(others, table->columns, sizeof others);
    others[COLUMN_SM].width = others[COLUMN_TENSOR].width = others[COLUMN_MEM_BUSY].width = 0;
    others[COLUMN_HISTORY].width = airy ? line.w / 4 : larger(SHORTEST_HISTORY, line.w / 6);
    columns_fit(others, GPU_COLUMN_COUNT, line, table->places);

    int room = history->w - (airy ? SHORTEST_AIRY_HISTORY : SHORTEST_HISTORY), taken = 0;

    for (enum gpu_column rate = COLUMN_SM; rate <= COLUMN_MEM_BUSY; rate++) {
        const int needed = table->columns[rate].width + 1 + airy;

        if (table->columns[rate].width > 0 && taken + needed <= room) {
            taken += needed;
            table->places[rate] = (struct rect){ taken - table->columns[rate].width, 0, table->columns[rate].width, 1 };
        }
    }
    history->w -= taken;
    for (enum gpu_column rate = COLUMN_SM; rate <= COLUMN_MEM_BUSY; rate++)
        table->places[rate].x += history->x + history->w;
}

void gpu_table_fit(struct gpu_table *table, const struct report *report, struct rect line)
{
    const struct snapshot *snapshot = report->snapshot;
    struct column *columns = table->columns;
    int longest_name = 0, longest_why = 0;

    memcpy(columns, all_columns, sizeof all_columns);
    for (size_t at = 0; at < COUNT_OF(optional); at++) {
        bool known = false;

        for (size_t i = 0; i < snapshot->gpu_count && !known; i++)
            known = !isnan(snapshot->gpus[i].value[optional[at].metric]);
        columns[optional[at].column].width *= known;
    }
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];

        /* By the limits and not the readings, so that columns stay put. */
        widen(&columns[COLUMN_MEMORY], figure_memory(gpu->value[GPU_VRAM_TOTAL], gpu->value[GPU_VRAM_TOTAL]));
        widen(&columns[COLUMN_POWER], power_words(gpu->value[GPU_POWER_LIMIT], gpu->value[GPU_POWER_LIMIT]));
        columns[COLUMN_INDEX].width = larger(columns[COLUMN_INDEX].width, 2 + (int)strlen(figure(gpu->index, "").text));
        longest_name = larger(longest_name, (int)strlen(gpu_short_name(gpu)));
        longest_why = larger(longest_why, (int)strlen(report->verdicts[i].why));
        if (!text_equal(gpu->name, snapshot->gpus[0].name))
            columns[COLUMN_NAME].rank = NAME_RANK_IF_MIXED;
    }
    columns[COLUMN_NAME].widest = smaller(columns[COLUMN_NAME].widest, longest_name);
    if (columns[COLUMN_NAME].rank == NAME_RANK_IF_ALIKE)
        columns[COLUMN_NAME].width = columns[COLUMN_NAME].widest ? larger(4, columns[COLUMN_NAME].widest) : 0;

    if (line.w < NARROWEST_WHOLE && longest_why <= SHORT_WHY_WIDTH)
        columns[COLUMN_WHY].width = SHORT_WHY_WIDTH;
    fit_with_rates(table, line);
}

void gpu_table_draw_titles(struct ui *ui, const struct gpu_table *table, int y, unsigned style)
{
    for (size_t i = 0; i < GPU_COLUMN_COUNT; i++)
        panel_label(ui, on_row(table->places[i], y), style, table->columns[i].title, table->columns[i].right);

    const struct rect history = on_row(table->places[COLUMN_HISTORY], y);
    const struct words span = charts_span(ui);

    draw_in(&ui->screen, history, INK_DIM,
            draw_measure(&ui->screen, span.text) <= history.w ? span.text : charts_length(ui).text);
}

struct row {
    struct screen *screen;
    const struct gpu_table *table;
    int y;
};

static struct rect place_of(const struct row *row, enum gpu_column column)
{
    return on_row(row->table->places[column], row->y);
}

static void put(const struct row *row, enum gpu_column column, unsigned style, struct words words)
{
    struct rect place = place_of(row, column);
    char *slash = strchr(words.text, '/');

    /* What a reading is out of matters less than the reading. */
    if (slash) {
        draw_right(row->screen, &place, INK_DIM, slash);
        *slash = '\0';
    }
    draw_right(row->screen, &place, text_equal(words.text, "-") ? INK_DIM : style, words.text);
}

static void put_memory(const struct row *row, double used_mb, double total_mb)
{
    graph_meter(row->screen, place_of(row, COLUMN_MEM_METER), used_mb / total_mb, INK_MEMORY);
    put(row, COLUMN_MEMORY, INK_TEXT, figure_memory(used_mb, total_mb));
}

static void put_readings(const struct row *row, const struct gpu *gpu, unsigned alarm)
{
    const double *v = gpu->value;
    const unsigned reasons = throttle_bits(v[GPU_THROTTLE]);
    const bool hot = reasons & (THROTTLE_SW_THERMAL | THROTTLE_HW_THERMAL);
    const bool slowed = reasons & GRAVE_CLOCK_REASONS;
    const bool shares_memory = !(v[GPU_VRAM_TOTAL] > 0) && !isnan(v[GPU_SHARED_USED]);

    put(row, COLUMN_BUSY, BOLD, figure(v[busy_metric(gpu)], "%"));
    put(row, COLUMN_SM, INK_TEXT, figure(v[GPU_SM_ACTIVE], "%"));
    put(row, COLUMN_TENSOR, INK_TEXT, figure(v[GPU_TENSOR_ACTIVE], "%"));
    put(row, COLUMN_MEM_BUSY, INK_TEXT, figure(v[GPU_DRAM_ACTIVE], "%"));
    put_memory(row, v[shares_memory ? GPU_SHARED_USED : GPU_VRAM_USED],
               v[shares_memory ? GPU_SHARED_TOTAL : GPU_VRAM_TOTAL]);
    put(row, COLUMN_TEMP, hot ? alarm : INK_TEXT, figure(v[GPU_TEMP], ""));
    put(row, COLUMN_FAN, INK_TEXT, figure(v[GPU_FAN], "%"));
    graph_meter(row->screen, place_of(row, COLUMN_POWER_METER), v[GPU_POWER] / v[GPU_POWER_LIMIT], INK_POWER);
    put(row, COLUMN_POWER, INK_TEXT, power_words(v[GPU_POWER], v[GPU_POWER_LIMIT]));
    put(row, COLUMN_CLOCK, slowed ? alarm : INK_TEXT, figure(v[GPU_CLOCK], ""));
    if (place_of(row, COLUMN_PCIE).w > 0)
        draw_in(row->screen, place_of(row, COLUMN_PCIE), INK_DIM, figure_link(v[GPU_PCIE_GEN], v[GPU_PCIE_WIDTH]).text);
}

/* A GPU that gives no readings has the reason in their place. */
static void put_state(const struct row *row, const struct gpu *gpu, unsigned style)
{
    static const char *const states[GPU_STATE_COUNT] = {
        [GPU_ASLEEP] = "asleep", [GPU_STALE] = "STALE", [GPU_LOST] = "LOST"
    };
    struct rect line = place_of(row, COLUMN_BUSY);

    line.w = place_of(row, COLUMN_WHY).x - 1 - line.x;
    draw_left(row->screen, &line, style | BOLD,
              (int)strlen(states[gpu->state]) <= line.w ? states[gpu->state] : "   -");
    cut_left(&line, 1);
    if (line.w >= NARROWEST_DETAIL)
        draw_in(row->screen, line, INK_DIM, gpu->detail);
}

struct look gpu_look(const struct gpu *gpu, const struct gpu_verdict *verdict)
{
    if (verdict->status == STATUS_OK && gpu->state == GPU_ASLEEP)
        return (struct look){ "z", INK_DIM };
    return verdict->status == STATUS_OK && verdict->hint ? severity_looks[SEVERITY_INFO]
                                                         : status_looks[verdict->status];
}

void gpu_table_draw_gpu(struct ui *ui, const struct gpu_table *table, int y, size_t position)
{
    const struct row row = { &ui->screen, table, y };
    const struct gpu *gpu = &ui->report->snapshot->gpus[position];
    const struct gpu_verdict *verdict = &ui->report->verdicts[position];
    const struct look look = gpu_look(gpu, verdict);
    const bool alarmed = verdict->status == STATUS_WARNING || verdict->status == STATUS_CRITICAL;

    draw_in(row.screen, place_of(&row, COLUMN_INDEX), look.ink, look.sign);
    put(&row, COLUMN_INDEX, BOLD, figure(gpu->index, ""));
    draw_in(row.screen, place_of(&row, COLUMN_NAME), INK_TEXT, gpu_short_name(gpu));
    if (gpu->state == GPU_OK) {
        graph_sparkline(row.screen, place_of(&row, COLUMN_HISTORY), &ui->window, timeline_gpu(ui->timeline, gpu),
                        busy_metric(gpu), INK_WORK | FADED);
        put_readings(&row, gpu, alarmed ? look.ink | BOLD : INK_TEXT);
    } else {
        put_state(&row, gpu, look.ink);
    }
    draw_in(row.screen, place_of(&row, COLUMN_WHY),
            alarmed              ? look.ink | BOLD
            : look.ink == INK_OK ? INK_TEXT
                                 : look.ink,
            verdict->why);
}

void gpu_table_draw_mig(struct ui *ui, const struct gpu_table *table, int y, const struct mig *mig)
{
    const struct row row = { &ui->screen, table, y };
    const struct snapshot *snapshot = ui->report->snapshot;
    char text[128];

    TEXT_FORMAT(text, "MIG %d  %s", mig->instance, mig->profile);
    for (size_t i = 0; i < snapshot->proc_count; i++) {
        const struct proc *proc = &snapshot->procs[i];
        const struct job *job = proc->gpu_index == mig->gpu_index && proc->mig_instance == mig->instance
                                    ? snapshot_job(snapshot, proc->job_id)
                                    : NULL;

        if (job) {
            TEXT_APPEND(text, "  %s", job->name);
            break;
        }
    }
    draw_flush_right(row.screen, place_of(&row, COLUMN_INDEX), INK_LINE, "└");
    graph_meter(row.screen, place_of(&row, COLUMN_HISTORY), mig->sm_active_pct / 100, INK_WORK);
    put(&row, COLUMN_BUSY, INK_TEXT, figure(mig->sm_active_pct, "%"));
    put_memory(&row, mig->vram_used_mb, mig->vram_total_mb);
    draw_in(row.screen, place_of(&row, COLUMN_WHY), INK_DIM, text);
}
