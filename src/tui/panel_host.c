/* The host: a box of meters on a large screen, and one line on a small one. */
#include "tui/figures.h"
#include "tui/graph.h"
#include "tui/panel.h"

#include <math.h>

static struct words used_of(double used, double total)
{
    return isnan(total) ? figure(NAN, "") : figure_ratio(figure_size(used), figure_size(total));
}

static void draw_pair(struct screen *screen, struct rect *line, const char *label, struct words value)
{
    if (draw_measure(screen, label) + 1 + draw_measure(screen, value.text) > line->w)
        return;
    draw_left(screen, line, INK_DIM, label);
    cut_left(line, 1);
    draw_left(screen, line, INK_TEXT, value.text);
    cut_left(line, 2);
}

static void draw_gauge(struct screen *screen, struct rect line, const char *label, double share, enum ink ink,
                       struct words value)
{
    enum { LABEL_WIDTH = 4, VALUE_WIDTH = 10 };

    draw_in(screen, cut_left(&line, LABEL_WIDTH), INK_DIM, label);
    draw_flush_right(screen, cut_right(&line, VALUE_WIDTH), INK_TEXT, value.text);
    graph_meter(screen, line, share, ink);
}

void host_panel_draw(struct ui *ui, struct rect place)
{
    struct screen *screen = &ui->screen;
    const double *node = ui->report->snapshot->node;
    const double cpu = node[NODE_CPU_USER] + node[NODE_CPU_SYS], used = node[NODE_MEM_TOTAL] - node[NODE_MEM_AVAILABLE];

    if (panel_is_boxed(ui)) {
        const struct frame_parts parts = panel_frame(ui, place, "Host", false, false);

        place = parts.rows;
        cut_left(&place, 1);
        if (!isnan(node[NODE_CPUS]))
            panel_label(ui, parts.aside, INK_DIM, words_for_count(node[NODE_CPUS], "CPU").text, true);
        draw_gauge(screen, cut_top(&place, 1), "CPU", cpu / 100, INK_WORK, figure(cpu, "%"));
        draw_gauge(screen, cut_top(&place, 1), "Mem", used / node[NODE_MEM_TOTAL], INK_MEMORY,
                   used_of(used, node[NODE_MEM_TOTAL]));
    } else {
        cut_left(&place, 1);
        draw_left(screen, &place, BOLD, "Host  ");
        draw_pair(screen, &place, "CPU", figure(cpu, "%"));
        draw_pair(screen, &place, "mem", used_of(used, node[NODE_MEM_TOTAL]));
    }
    draw_pair(screen, &place, "I/O wait", figure(node[NODE_CPU_IOWAIT], "%"));
    draw_pair(screen, &place, "load", figure_fixed(node[NODE_LOAD], node[NODE_LOAD] < 100, ""));
    draw_pair(screen, &place, "swap",
              node[NODE_SWAP_TOTAL] == 0 ? (struct words){ "off" } : figure_size(node[NODE_SWAP_USED]));
}
