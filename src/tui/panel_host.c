/* The host: a box of meters on a large screen, and one line on a small one. */
#include "tui/figures.h"
#include "tui/graph.h"
#include "tui/panel.h"

#include <math.h>

enum { FIGURE_WIDTH = 5, MEMORY_WIDTH = 10 };

/* width is what the value may grow to: a figure that gains a digit must not push the others along. */
static void draw_pair(struct screen *screen, struct rect *line, const char *label, struct words value, int width)
{
    if (draw_measure(screen, label) + 1 + draw_measure(screen, value.text) > line->w)
        return;
    draw_left(screen, line, INK_DIM, label);
    cut_left(line, 1);
    draw_in(screen, cut_left(line, larger(width, draw_measure(screen, value.text)) + 1), INK_TEXT, value.text);
}

static void draw_gauge(struct screen *screen, struct rect line, const char *label, double share, enum ink ink,
                       struct words value)
{
    enum { LABEL_WIDTH = 4, VALUE_WIDTH = 11 };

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
                   figure_memory(used / MIB, node[NODE_MEM_TOTAL] / MIB));
    } else {
        cut_left(&place, 1);
        draw_left(screen, &place, BOLD, "Host  ");
        draw_pair(screen, &place, "CPU", figure(cpu, "%"), FIGURE_WIDTH);
        draw_pair(screen, &place, "mem", figure_memory(used / MIB, node[NODE_MEM_TOTAL] / MIB), MEMORY_WIDTH);
    }
    draw_pair(screen, &place, "I/O wait", figure(node[NODE_CPU_IOWAIT], "%"), FIGURE_WIDTH - 1);
    draw_pair(screen, &place, "load", figure_fixed(node[NODE_LOAD], node[NODE_LOAD] < 100, ""), FIGURE_WIDTH);
    draw_pair(screen, &place, "swap",
              node[NODE_SWAP_TOTAL] == 0 ? (struct words){ "off" } : figure_size(node[NODE_SWAP_USED]), 0);
}
