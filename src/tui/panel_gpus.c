/* The GPUs: one table, folded into lanes side by side when it is too long, and scrolled when that is not enough. */
#include "tui/figures.h"
#include "tui/gpu_table.h"
#include "tui/graph.h"
#include "tui/panel.h"

#include <math.h>

/* A lane holds at least a GPU's number, its use and its why. */
enum { NARROWEST_LANE = 38, LANE_GAP = 1, SHORTEST_WITH_MAP = 4, MAP_GROUP = 8, MAP_INDENT = 7 };

struct fold {
    bool migs; /* every GPU's instances, rather than only the selected one's */
    int entries, lanes, rows;
    int map_rows;
};

/* How much there is to see on a GPU: the headline is about it, it has work, it has readings, or none of these. */
static int interest(const struct report *report, const struct gpu *gpu)
{
    enum { ASLEEP, AWAKE, IN_USE, IN_HEADLINE };

    if (report->status != STATUS_OK && report->hint_count > 0 && gpu_set_has(&report->hints[0].gpus, gpu->index))
        return IN_HEADLINE;
    for (size_t i = 0; gpu->state == GPU_OK && i < report->snapshot->proc_count; i++)
        if (report->snapshot->procs[i].gpu_index == gpu->index)
            return IN_USE;
    return gpu->state == GPU_OK ? AWAKE : ASLEEP;
}

/* current stays, unless another is of more interest. */
static const struct gpu *most_interesting(const struct report *report, const struct gpu *current)
{
    int most = current ? interest(report, current) : -1;

    for (size_t i = 0; i < report->snapshot->gpu_count; i++) {
        const int its = interest(report, &report->snapshot->gpus[i]);

        if (its > most) {
            most = its;
            current = &report->snapshot->gpus[i];
        }
    }
    return current;
}

int gpu_panel_prepare(struct ui *ui)
{
    const struct snapshot *snapshot = ui->report->snapshot;
    const struct gpu *gpu = snapshot_same_gpu(snapshot, &ui->gpu);
    struct cursor *cursor = &ui->cursors[PANEL_GPUS];

    ui->gpu_is_chosen |= cursor->moved;
    if (!ui->gpu_is_chosen)
        gpu = most_interesting(ui->report, gpu);
    panel_follow(cursor, snapshot->gpu_count, gpu ? (int)(gpu - snapshot->gpus) : -1);
    if (snapshot->gpus && cursor->count > 0)
        ui->gpu = snapshot->gpus[cursor->at];
    return (int)(snapshot->gpu_count + snapshot->mig_count);
}

static bool shows_mig(const struct ui *ui, bool all, const struct mig *mig)
{
    return all || (ui->mig_fold == MIG_AS_FITS && mig->gpu_index == ui->gpu.index);
}

static int divided_up(int count, int parts)
{
    return (count + parts - 1) / parts;
}

static int map_groups_in(int width)
{
    return larger(1, (width - MAP_INDENT + 1) / (MAP_GROUP + 1));
}

static struct fold choose_fold(const struct ui *ui, int width, int limit)
{
    const struct snapshot *snapshot = ui->report->snapshot;
    const int gpus = (int)snapshot->gpu_count;
    struct fold fold = { .entries = gpus };

    limit = larger(1, limit);
    fold.migs = ui->mig_fold == MIG_SHOWN || (ui->mig_fold == MIG_AS_FITS && gpus + (int)snapshot->mig_count <= limit);
    for (size_t i = 0; i < snapshot->mig_count; i++)
        fold.entries += shows_mig(ui, fold.migs, &snapshot->migs[i]);
    /* Eight GPUs are better scrolled than robbed of their readings. */
    fold.lanes =
        gpus <= MAP_GROUP ? 1 : clamped(divided_up(gpus, limit), 1, (width + LANE_GAP) / (NARROWEST_LANE + LANE_GAP));
    if (gpus > fold.lanes * limit && gpus > MAP_GROUP && limit >= SHORTEST_WITH_MAP)
        fold.map_rows = smaller(limit / 2, divided_up(divided_up(gpus, MAP_GROUP), map_groups_in(width)));
    fold.rows = smaller(limit - fold.map_rows, divided_up(fold.entries, fold.lanes));
    return fold;
}

int gpu_panel_rows(struct ui *ui, int width, int limit)
{
    const struct fold fold = choose_fold(ui, width - (panel_is_boxed(ui) ? 3 : 0), limit);

    return fold.rows + fold.map_rows;
}

static void click_map(struct ui *ui, int first)
{
    struct cursor *cursor = &ui->cursors[PANEL_GPUS];

    ui->focus = PANEL_GPUS;
    cursor_move(cursor, first - cursor->at);
}

/* Every GPU as one cell, so that none is out of sight: its load as a bar, or its sign when it needs attention. */
static void draw_map(struct ui *ui, struct rect place)
{
    const struct snapshot *snapshot = ui->report->snapshot;
    const int across = map_groups_in(place.w) * MAP_GROUP;

    draw_in(&ui->screen, (struct rect){ place.x + 1, place.y, MAP_INDENT - 1, place.h }, BOLD, "All");
    for (int i = 0; i < (int)snapshot->gpu_count && i / across < place.h; i++) {
        const struct gpu_verdict *verdict = &ui->report->verdicts[i];
        const struct look look = gpu_look(&snapshot->gpus[i], verdict);
        const struct rect cell = { place.x + MAP_INDENT + i % across + i % across / MAP_GROUP, place.y + i / across, 1,
                                   1 };

        if (verdict->status == STATUS_OK)
            screen_put(&ui->screen, cell.x, cell.y, graph_level(gpu_load(&snapshot->gpus[i]) / 100), INK_WORK | FADED);
        else
            draw_in(&ui->screen, cell, look.ink, look.sign);
        if (ui->spot_count < MAX_SPOTS / 2)
            ui_add_spot(ui, cell, click_map, i);
    }
}

/* The entry of the GPU at position, and in *last that of its last instance on show. */
static int entry_of(const struct ui *ui, struct fold fold, int position, int *last)
{
    const struct snapshot *snapshot = ui->report->snapshot;
    int before = 0, own = 0;

    for (size_t i = 0; i < snapshot->mig_count; i++) {
        const struct gpu *parent = snapshot_gpu(snapshot, snapshot->migs[i].gpu_index);

        if (parent && shows_mig(ui, fold.migs, &snapshot->migs[i])) {
            before += parent - snapshot->gpus < position;
            own += parent - snapshot->gpus == position;
        }
    }
    *last = position + before + own;
    return position + before;
}

static void draw_lane(struct ui *ui, struct fold fold, struct rect titles, struct rect lane, int first)
{
    const struct snapshot *snapshot = ui->report->snapshot;
    struct gpu_table table;
    int y = lane.y - first;

    gpu_table_fit(&table, ui->report, (struct rect){ lane.x + 1, lane.y, lane.w - 1, 1 });
    if (titles.h > 0)
        gpu_table_draw_titles(ui, &table, titles.y,
                              ui->focus == PANEL_GPUS && !panel_is_boxed(ui) ? INK_ACCENT | BOLD : INK_DIM);
    for (int i = 0; i < (int)snapshot->gpu_count && y < lane.y + lane.h; i++) {
        if (y >= lane.y) {
            panel_row(ui, PANEL_GPUS, on_row(lane, y), i);
            gpu_table_draw_gpu(ui, &table, y, (size_t)i);
            panel_highlight(ui, PANEL_GPUS, on_row(lane, y), i);
        }
        y++;
        for (size_t at = 0; at < snapshot->mig_count; at++) {
            const struct mig *mig = &snapshot->migs[at];

            if (mig->gpu_index != snapshot->gpus[i].index || !shows_mig(ui, fold.migs, mig))
                continue;
            if (rect_has(lane, lane.x, y))
                gpu_table_draw_mig(ui, &table, y, mig);
            y++;
        }
    }
}

static void draw_aside(struct ui *ui, struct rect aside, struct fold fold)
{
    const struct cursor *cursor = &ui->cursors[PANEL_GPUS];
    const struct snapshot *snapshot = ui->report->snapshot;
    char text[64] = "";

    if (snapshot->mig_count > 0 && !fold.migs)
        TEXT_FORMAT(text, "m: %zu MIG", snapshot->mig_count);
    if (cursor->shown < fold.entries)
        TEXT_APPEND(text, "%s%d/%d", text[0] ? " · " : "", cursor->at + 1, cursor->count);
    if (aside.w >= NARROWEST_LANE - 4)
        panel_label(ui, aside, INK_DIM, text, true);
}

void gpu_panel_draw(struct ui *ui, struct rect place)
{
    struct frame_parts parts = panel_frame(ui, place, "GPUs", true, ui->focus == PANEL_GPUS);
    const struct fold fold = choose_fold(ui, parts.rows.w, parts.rows.h);
    const int lane_width = (parts.rows.w + LANE_GAP) / fold.lanes - LANE_GAP;
    struct cursor *cursor = &ui->cursors[PANEL_GPUS];
    int last = 0;
    const int entry = entry_of(ui, fold, cursor->at, &last);

    ui->migs_shown = fold.migs;
    draw_map(ui, cut_bottom(&parts.rows, fold.map_rows));
    parts.rows.h = smaller(parts.rows.h, fold.rows);
    cursor->shown = fold.lanes * fold.rows;
    cursor_reveal(cursor, last, fold.entries);
    cursor_reveal(cursor, entry, fold.entries);
    for (int lane = 0; lane < fold.lanes; lane++) {
        draw_lane(ui, fold, parts.titles, cut_left(&parts.rows, lane_width), cursor->first + lane * fold.rows);
        cut_left(&parts.rows, LANE_GAP);
    }
    draw_scrollbar(&ui->screen, parts.scrollbar, cursor->first, cursor->shown, fold.entries);
    draw_aside(ui, parts.aside, fold);
}
