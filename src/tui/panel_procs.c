/* The processes on the GPUs. */
#include "tui/figures.h"
#include "tui/overlays.h"
#include "tui/panel.h"

#include <math.h>
#include <string.h>

enum { HEADING_PID = -1 };

static const struct column all_columns[FIELD_COUNT] = {
    [FIELD_PID] = { "PID", 7, .right = true },
    [FIELD_USER] = { "USER", 6, 12, .rank = 3 },
    [FIELD_JOB] = { "JOB", 14, 24, .rank = 6 },
    [FIELD_GPU] = { "GPU", 4, 8, .rank = 2 },
    [FIELD_BUSY] = { "BUSY", 5, .rank = 4, .right = true },
    [FIELD_VRAM] = { "VRAM", 5, .rank = 1, .right = true },
    [FIELD_CPU] = { "CPU", 5, .rank = 5, .right = true },
    [FIELD_RSS] = { "RSS", 5, .rank = 7, .right = true },
    [FIELD_COMMAND] = { "COMMAND", 24, 1000, .rank = 0 },
};

static int find_chosen(const struct ui *ui)
{
    const struct chosen_proc *chosen = &ui->proc;

    for (size_t i = 0; chosen->is_set && i < ui->procs.count; i++) {
        const struct proc_row *row = &ui->procs.rows[i];

        if (row->proc ? row->proc->pid == chosen->pid && row->proc->start == chosen->start
                      : chosen->pid == HEADING_PID && text_equal(row->group, chosen->group))
            return (int)i;
    }
    return -1;
}

static const struct proc_row *selected_row(const struct ui *ui)
{
    return ui->procs.count > 0 ? &ui->procs.rows[ui->cursors[PANEL_PROCS].at] : NULL;
}

static int command_rows(const struct ui *ui, int width)
{
    const struct proc_row *row = selected_row(ui);

    return ui->habits.full_command && row && row->proc ? draw_rows_for(&ui->screen, width, row->proc->cmd) : 0;
}

/* On a Mac, and some other integrated GPUs, no process has memory of the GPU's to be sorted by. */
static bool tells_only_use(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (!isnan(snapshot->procs[i].value[PROC_VRAM]))
            return false;
    return snapshot->proc_count > 0;
}

static struct proc_order order_on_show(const struct ui *ui)
{
    struct proc_order order = ui->habits.order;

    if (ui->past && ui->past->lacks_procs)
        order.grouping = GROUP_JOB;
    if (order.sort == FIELD_VRAM && tells_only_use(ui->report->snapshot))
        order.sort = FIELD_BUSY;
    return order;
}

int proc_panel_prepare(struct ui *ui)
{
    struct cursor *cursor = &ui->cursors[PANEL_PROCS];

    proc_list_build(&ui->procs, ui->report->snapshot, order_on_show(ui), ui->filter);

    const int found = find_chosen(ui);

    ui->proc_was_picked |= cursor->moved;
    /* Unknown pids are all 0: the cursor stays on the one that it is on. */
    panel_follow(cursor, ui->procs.count, ui->proc.pid == 0 ? -1 : found);

    const struct proc_row *row = selected_row(ui);

    /* Until the user comes here, the top of the list stays in sight. */
    if (row && (ui->focus == PANEL_PROCS || ui->proc.is_set)) {
        ui->proc = (struct chosen_proc){ true, row->proc ? row->proc->pid : HEADING_PID,
                                         row->proc ? row->proc->start : 0, "" };
        TEXT_COPY(ui->proc.group, row->group);
        TEXT_COPY(ui->job_id, row->job ? row->job->id : "");
    }
    return cursor->count + command_rows(ui, ui->screen.w - 6);
}

/* field's order is reversed when it is already the one sorted by. */
static void sort_by(struct ui *ui, int field)
{
    struct proc_order *order = &ui->habits.order;

    /* Whoever sorts without having picked a process wants to see the new top of the list. */
    if (ui->focus != PANEL_PROCS || !ui->proc_was_picked) {
        ui->proc.is_set = false;
        ui->cursors[PANEL_PROCS].at = 0;
    }

    order->reversed = (int)order->sort == field && !order->reversed;
    order->sort = (enum field)field;
}

static void draw_titles(struct ui *ui, const struct rect *places, int y)
{
    const bool lit = ui->focus == PANEL_PROCS && !panel_is_boxed(ui);

    for (enum field field = 0; field < FIELD_COUNT; field++) {
        const bool sorts = field == order_on_show(ui).sort;
        char title[16];

        TEXT_COPY(title, all_columns[field].title);
        if (sorts)
            TEXT_APPEND(title, proc_order_descends(ui->habits.order) ? "▾" : "▴");
        panel_label(ui, on_row(places[field], y),
                    lit     ? INK_ACCENT | BOLD
                    : sorts ? BOLD
                            : INK_DIM,
                    title, all_columns[field].right);
        ui_add_spot(ui, on_row(places[field], y), sort_by, (int)field);
    }
}

static void draw_command(struct screen *screen, struct rect place, const struct proc_row *row, bool grouped)
{
    if (!row->proc) {
        draw_left(screen, &place, INK_ACCENT | BOLD,
                  row->job        ? row->job->name
                  : row->group[0] ? row->group
                                  : "unknown");
        cut_left(&place, 2);
        if (row->processes > 0)
            draw_left(screen, &place, INK_DIM,
                      figure(row->processes, row->processes == 1 ? " process" : " processes").text);
        return;
    }
    if (grouped)
        draw_left(screen, &place, INK_LINE, "└ ");
    if (row->proc->state == 'T' || row->proc->state == 'Z')
        draw_left(screen, &place, INK_WARNING, row->proc->state == 'T' ? "[stopped] " : "[defunct] ");
    draw_left(screen, &place, row->proc->cmd[0] ? INK_TEXT : INK_DIM,
              row->proc->cmd[0] ? row->proc->cmd : "not visible from here");
}

static void draw_row(struct ui *ui, const struct rect *places, int y, const struct proc_row *row)
{
    const struct words pid = figure(row->proc && row->proc->pid > 0 ? (double)row->proc->pid : NAN, "");
    const struct words gpus = figure_gpus(&row->gpus), busy = figure(row->busy, "%"), cpu = figure(row->cpu_pct, "%");
    const struct words vram = figure_size(row->vram_mb * MIB), rss = figure_size(row->rss_mb * MIB);
    const char *const texts[FIELD_COMMAND] = {
        [FIELD_PID] = row->proc ? pid.text : "",
        [FIELD_USER] = row->user[0] ? row->user : "-",
        [FIELD_JOB] = row->job    ? row->job->name
                      : row->proc ? "-"
                                  : "",
        [FIELD_GPU] = gpus.text,
        [FIELD_BUSY] = busy.text,
        [FIELD_VRAM] = vram.text,
        [FIELD_CPU] = cpu.text,
        [FIELD_RSS] = rss.text,
    };

    for (enum field field = 0; field < FIELD_COMMAND; field++) {
        const bool quiet = field == FIELD_PID || text_equal(texts[field], "-");

        (all_columns[field].right ? draw_flush_right : draw_in)(&ui->screen, on_row(places[field], y),
                                                                quiet       ? INK_DIM
                                                                : row->proc ? INK_TEXT
                                                                            : BOLD,
                                                                texts[field]);
    }
    draw_command(&ui->screen, on_row(places[FIELD_COMMAND], y), row, ui->habits.order.grouping != GROUP_NONE);
}

static void fit_columns(const struct ui *ui, struct rect line, struct rect *places)
{
    struct column columns[FIELD_COUNT];
    int user = 0, job = 0, gpus = 0;

    memcpy(columns, all_columns, sizeof columns);
    for (size_t i = 0; i < ui->procs.count; i++) {
        const struct proc_row *row = &ui->procs.rows[i];

        user = larger(user, draw_measure(&ui->screen, row->user));
        job = larger(job, row->job ? draw_measure(&ui->screen, row->job->name) : 0);
        gpus = larger(gpus, (int)strlen(figure_gpus(&row->gpus).text));
    }
    columns[FIELD_USER].widest = smaller(columns[FIELD_USER].widest, user);
    columns[FIELD_JOB].width = clamped(job, (int)sizeof "JOB", columns[FIELD_JOB].width);
    columns[FIELD_JOB].widest = smaller(columns[FIELD_JOB].widest, job);
    columns[FIELD_GPU].widest = smaller(columns[FIELD_GPU].widest, gpus);
    if (order_on_show(ui).grouping == GROUP_JOB)
        columns[FIELD_JOB].width = 0;
    /* What the list is sorted by is never the column to go. */
    columns[order_on_show(ui).sort].rank = smaller(columns[order_on_show(ui).sort].rank, 1);
    columns_fit(columns, FIELD_COUNT, line, places);
}

static const char *why_empty(const struct ui *ui)
{
    const struct snapshot *snapshot = ui->report->snapshot;

    if (ui->past && ui->past->lacks_procs)
        return "History has no processes for that time";
    if (ui->procs.processes > 0)
        return "No process matches the filter; Esc clears it";
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (snapshot->gpus[i].state != GPU_ASLEEP && snapshot->gpus[i].detail[0])
            return snapshot->gpus[i].detail;
    return "No process is seen on a GPU";
}

static void draw_aside(struct ui *ui, struct rect aside, const struct rect *places)
{
    const struct cursor *cursor = &ui->cursors[PANEL_PROCS];
    char text[128] = "";

    if (!panel_is_boxed(ui))
        cut_left(&aside, places[FIELD_COMMAND].x + (int)sizeof "COMMAND" + 1 - aside.x);
    if (ui->filter[0])
        TEXT_FORMAT(text, "/%s ", ui->filter);
    if (order_on_show(ui).grouping != GROUP_NONE)
        TEXT_APPEND(text, "by %s ", grouping_names[order_on_show(ui).grouping]);
    if (cursor->count > cursor->shown)
        TEXT_APPEND(text, "%d/%d ", cursor->at + 1, cursor->count);
    if (text[0])
        text[strlen(text) - 1] = '\0';
    panel_label(ui, aside, ui->filter[0] ? INK_WARNING : INK_DIM, text, true);
}

void proc_panel_draw(struct ui *ui, struct rect place)
{
    struct frame_parts parts = panel_frame(ui, place, "Processes", true, ui->focus == PANEL_PROCS);
    struct cursor *cursor = &ui->cursors[PANEL_PROCS];
    const int extra = smaller(command_rows(ui, parts.rows.w - 3), parts.rows.h - 1);
    struct rect places[FIELD_COUNT];

    fit_columns(ui, (struct rect){ parts.rows.x + 1, 0, parts.rows.w - 1, 1 }, places);
    if (parts.titles.h > 0)
        draw_titles(ui, places, parts.titles.y);
    cursor->shown = parts.rows.h - larger(0, extra);
    cursor_reveal(cursor, cursor->at, cursor->count);
    draw_scrollbar(&ui->screen, parts.scrollbar, cursor->first, cursor->shown, cursor->count);
    draw_aside(ui, parts.aside, places);
    if (cursor->count == 0)
        draw_in(&ui->screen, panel_row(ui, PANEL_PROCS, cut_top(&parts.rows, 1), 0), INK_DIM, why_empty(ui));
    for (int i = cursor->first; i < cursor->count && parts.rows.h > 0; i++) {
        const struct rect row = cut_top(&parts.rows, 1);

        panel_row(ui, PANEL_PROCS, row, i);
        draw_row(ui, places, row.y, &ui->procs.rows[i]);
        panel_highlight(ui, PANEL_PROCS, row, i);
        if (i == cursor->at && extra > 0) {
            struct rect command = cut_top(&parts.rows, extra);

            cut_left(&command, 3);
            draw_wrapped(&ui->screen, command, INK_ACCENT, ui->procs.rows[i].proc->cmd);
        }
    }
}

bool proc_panel_press(struct ui *ui, int key)
{
    struct proc_order *order = &ui->habits.order;
    const struct proc_row *row = selected_row(ui);

    switch (key) {
    case 's':
    case '>':
        sort_by(ui, (int)(order->sort + 1) % FIELD_COUNT);
        return true;
    case 'S':
    case '<':
        sort_by(ui, (int)(order->sort + FIELD_COUNT - 1) % FIELD_COUNT);
        return true;
    case 'r':
        sort_by(ui, (int)order->sort);
        return true;
    case 't':
        order->grouping = (order->grouping + 1) % GROUPING_COUNT;
        return true;
    case 'c':
        ui->habits.full_command = !ui->habits.full_command;
        ui->focus = PANEL_PROCS;
        return true;
    case 'x':
        if (ui->focus == PANEL_PROCS && row && row->proc)
            confirmation_open(ui, row->proc);
        else
            ui_say(ui, false, "Select a process first: p, then the arrows");
        return true;
    default:
        return false;
    }
}
