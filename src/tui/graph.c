#include "tui/graph.h"

#include "tui/figures.h"

#include <math.h>

#define GAP_MARK U'×'

enum { AXIS_WIDTH = 5, NARROWEST_WITH_AXIS = 20 };

/* share of steps, rounded. */
static int steps_of(double share, int steps)
{
    return share >= 1 ? steps : share > 0 ? (int)(share * steps + 0.5) : 0;
}

void graph_meter(struct screen *screen, struct rect place, double share, unsigned style)
{
    if (isnan(share))
        return;
    screen_fill(screen, cut_left(&place, steps_of(share, place.w)), U'━', style);
    screen_fill(screen, place, U'─', INK_LINE);
}

uint32_t graph_level(double share)
{
    /* The full block is left out, so that the rows of a table do not run together. */
    return isnan(share) ? GAP_MARK : U'▁' + (uint32_t)steps_of(share, 6);
}

void graph_sparkline(struct screen *screen, struct rect place, const struct window *window, const struct track *track,
                     int column, unsigned style)
{
    double percents[MAX_GRAPH_POINTS];

    window_sample(window, track, column, BLEND_MEAN, percents, place.w);
    for (int x = 0; x < place.w; x++)
        screen_put(screen, place.x + x, place.y, graph_level(percents[x] / 100), isnan(percents[x]) ? INK_LINE : style);
}

/* The next of 1, 1.5, 2, 3... times a power of ten, in the unit that its label will have. */
static double round_scale(double value, const char *unit)
{
    static const double steps[] = { 1, 1.5, 2, 3, 4, 5, 6, 8 };
    const bool binary = unit[0] == 'B' || text_equal(unit, "MiB");
    double scale = 1;

    if (!(value > 1 && value < 1e18))
        return value > 1 ? value : 1;
    while (binary && value / scale > 800)
        scale *= 1024;
    while (value / scale > 8)
        scale *= 10;
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i] * scale >= value)
            return steps[i] * scale;
    return value;
}

struct scale {
    double bottom, top;
};

static struct scale choose_scale(const struct window *window, const struct chart *chart)
{
    /* A reading may pass its limit a little without the scale jumping. */
    static const double overshoot = 1.05;
    double low = NAN, high = NAN;

    window_range(window, chart->track, chart->column, &low, &high);
    if (chart->metric->kind == COUNTER && high > low)
        return (struct scale){ low, fmax(high, chart->line) };
    high = fmax(high, chart->line == chart->top ? chart->line : chart->line * overshoot);
    if (chart->top > 0 && !(high > chart->top * overshoot))
        return (struct scale){ 0, chart->top };
    return (struct scale){ 0, round_scale(high, chart->metric->unit) };
}

/* left and right are how many of the cell's steps each half fills. */
static uint32_t area_cell(enum graphs graphs, int left, int right)
{
    static const uint32_t left_dots[] = { 0, 0x40, 0x44, 0x46, 0x47 }, right_dots[] = { 0, 0x80, 0xa0, 0xb0, 0xb8 };

    if (graphs == GRAPHS_BRAILLE)
        return 0x2800 | left_dots[left] | right_dots[right];
    return graphs == GRAPHS_BLOCK ? U'▁' + (uint32_t)right - 1 : (uint32_t) " _=#"[right];
}

static void draw_area(struct screen *screen, struct rect plot, const struct window *window, const struct chart *chart,
                      struct scale scale)
{
    static const int steps_in_cell[GRAPHS_COUNT] = { [GRAPHS_BRAILLE] = 4, [GRAPHS_BLOCK] = 8, [GRAPHS_ASCII] = 3 };
    const enum graphs graphs = screen->theme.graphs;
    const int steps = steps_in_cell[graphs], across = graphs == GRAPHS_BRAILLE ? 2 : 1, floor_y = plot.y + plot.h - 1;
    double values[MAX_GRAPH_POINTS];

    window_sample(window, chart->track, chart->column, chart->metric->kind == GAUGE ? BLEND_MEAN : BLEND_LATEST, values,
                  plot.w * across);
    for (int x = 0; x < plot.w; x++) {
        int height[2] = { 0 };

        for (int half = 0; half < 2; half++) {
            const double share = (values[x * across + half % across] - scale.bottom) / (scale.top - scale.bottom);

            /* Zero is a thin line, not nothing. */
            height[half] = isnan(share) ? 0 : 1 + steps_of(share, plot.h * steps - 1);
        }

        const int highest = larger(height[0], height[1]), lowest = smaller(height[0], height[1]);

        if (highest == 0)
            screen_put(screen, plot.x + x, floor_y, GAP_MARK, INK_DIM);
        for (int row = 0, below = 0; below < highest; row++, below += steps) {
            const bool inside = lowest > below + steps;
            const uint32_t code =
                area_cell(graphs, clamped(height[0] - below, 0, steps), clamped(height[1] - below, 0, steps));

            screen_put(screen, plot.x + x, floor_y - row, code,
                       chart->ink | (inside || graphs == GRAPHS_BLOCK ? FADED : 0));
        }
    }
}

/* It passes behind the readings' edge, which is what it is there to be compared with. */
static void draw_line(struct screen *screen, struct rect plot, double share, enum ink ink)
{
    enum { DOTS = 4 };
    static const uint32_t braille[DOTS] = U"⣀⠤⠒⠉";
    const int height = steps_of(share, plot.h * DOTS - 1), y = plot.y + plot.h - 1 - height / DOTS;

    for (int x = plot.x; x < plot.x + plot.w; x++) {
        const struct cell *cell = rect_has(screen->clip, x, y) ? &screen->cells[y * screen->w + x] : NULL;

        if (cell && (!cell->code || (screen->theme.graphs == GRAPHS_BLOCK ? cell->code == U'█' : cell->style & FADED)))
            screen_put(screen, x, y, screen->theme.graphs == GRAPHS_BRAILLE ? braille[height % DOTS] : U'╌', ink);
    }
}

static void draw_title(struct screen *screen, struct rect line, const struct chart *chart)
{
    const struct words now = figure_in(chart->now, chart->metric->unit);
    const struct words limit = figure_in(chart->line, chart->metric->unit);
    const int named = 1 + draw_measure(screen, chart->line_label);
    struct rect title = line;

    cut_right(&title, draw_measure(screen, now.text) + 1);
    draw_left(screen, &title, INK_DIM, chart->title);
    cut_left(&line, title.x - line.x + 1);
    draw_left(screen, &line, chart->ink | BOLD, now.text);
    cut_left(&line, 2);
    if (isnan(chart->line) || line.w < draw_measure(screen, limit.text) + (chart->line == chart->top ? named : 2))
        return;
    draw_right(screen, &line, chart->line_ink, limit.text);
    cut_right(&line, 1);
    /* Where its name does not fit, a piece of the line stands for it. */
    draw_right(screen, &line, chart->line_ink,
               draw_measure(screen, chart->line_label) <= line.w ? chart->line_label : "╌");
}

void graph_chart(struct screen *screen, struct rect place, const struct window *window, const struct chart *chart)
{
    if (place.y >= screen->clip.y + screen->clip.h || place.y + place.h <= screen->clip.y)
        return;

    const struct scale scale = choose_scale(window, chart);
    const struct rect axis = cut_left(&place, place.w >= NARROWEST_WITH_AXIS ? AXIS_WIDTH : 0);
    const struct rect ticks = { axis.x, axis.y, axis.w - 1, 1 };

    draw_title(screen, cut_top(&place, 1), chart);
    if (place.w <= 0 || place.h <= 0)
        return;
    draw_flush_right(screen, on_row(ticks, place.y), INK_DIM, figure_tick(scale.top, chart->metric->unit).text);
    if (place.h > 1)
        draw_flush_right(screen, on_row(ticks, place.y + place.h - 1), INK_DIM,
                         figure_tick(scale.bottom, chart->metric->unit).text);
    screen_fill(screen, (struct rect){ axis.x + axis.w - 1, place.y, smaller(axis.w, 1), place.h }, U'│', INK_LINE);
    draw_area(screen, place, window, chart, scale);
    /* A line at the very top would say nothing that the scale does not. */
    if (chart->line < scale.top)
        draw_line(screen, place, (chart->line - scale.bottom) / (scale.top - scale.bottom), chart->line_ink);
}

void graph_lane(struct screen *screen, struct rect place, const double *reasons, unsigned bit, unsigned style)
{
    for (int x = 0; x < place.w; x++) {
        const bool set = throttle_bits(reasons[x]) & bit;

        screen_put(screen, place.x + x, place.y,
                   set                 ? U'▆'
                   : isnan(reasons[x]) ? GAP_MARK
                                       : U'▁',
                   set ? style : INK_LINE);
    }
}
