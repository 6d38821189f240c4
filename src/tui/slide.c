#include "tui/slide.h"

#include <string.h>

enum { FARTHEST = 4, LEAST_GAIN = 40 };
/* A frame of ordinary changes is not worth the search. */
enum { CHANGED_ONE_IN = 12 };

/* The cells of row y that would have to be sent, were the terminal's row `from` in its place. */
static int cost_from(const struct screen *screen, int y, int from)
{
    const struct cell *row = &screen->cells[y * screen->w], *shown = &screen->shown[from * screen->w];
    int cost = 0;

    if (memcmp(row, shown, sizeof *row * screen->w) == 0)
        return 0;
    for (int x = 0; x < screen->w; x++)
        cost += !cell_equal(&row[x], &shown[x]);
    return cost;
}

static int cost_from_blank(const struct screen *screen, int y)
{
    int cost = 0;

    for (int x = 0; x < screen->w; x++)
        cost += !cell_is_blank(&screen->cells[y * screen->w + x]);
    return cost;
}

int slide_first_blank(struct slide slide)
{
    return slide.by > 0 ? slide.first - slide.by : slide.last + 1;
}

int slide_distance(struct slide slide)
{
    return larger(slide.by, -slide.by);
}

/* Sets the run of rows that gains most from moving by slide->by, and returns the cells that it spares. */
static int choose_rows(const struct screen *screen, const int *costs, struct slide *slide)
{
    int best = 0, gain = 0;

    for (int y = larger(slide->by, 0), first = y; y < screen->h + smaller(slide->by, 0); y++) {
        gain += costs[y] - cost_from(screen, y, y - slide->by);
        if (gain > best) {
            best = gain;
            slide->first = first;
            slide->last = y;
        } else if (gain < 0) {
            gain = 0;
            first = y + 1;
        }
    }
    for (int y = slide_first_blank(*slide), end = y + slide_distance(*slide); best > 0 && y < end; y++)
        best += costs[y] - cost_from_blank(screen, y);
    return best;
}

bool slide_find(const struct screen *screen, struct slide *slide)
{
    int costs[MAX_ROWS] = { 0 }, changed = 0, best = LEAST_GAIN;

    for (int y = 0; y < screen->h; y++) {
        costs[y] = cost_from(screen, y, y);
        changed += costs[y];
    }
    if (changed * CHANGED_ONE_IN < screen->w * screen->h)
        return false;
    for (int by = -FARTHEST; by <= FARTHEST; by++) {
        struct slide tried = { .by = by };
        const int gain = by ? choose_rows(screen, costs, &tried) : 0;

        if (gain > best) {
            best = gain;
            *slide = tried;
        }
    }
    return best > LEAST_GAIN;
}

void slide_apply(struct screen *screen, struct slide slide)
{
    const size_t row_bytes = sizeof *screen->shown * screen->w;

    memmove(&screen->shown[slide.first * screen->w], &screen->shown[(slide.first - slide.by) * screen->w],
            row_bytes * (slide.last - slide.first + 1));
    memset(&screen->shown[slide_first_blank(slide) * screen->w], 0, row_bytes * slide_distance(slide));
}
