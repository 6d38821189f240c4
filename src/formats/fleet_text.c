#include "formats/fleet_report.h"
#include "formats/plain.h"
#include "formats/timestamp.h"
#include "model/alloc.h"

#include <stdlib.h>
#include <string.h>

/* A cause tells its first few nodes in full, and names the rest. */
enum { TOLD_IN_FULL = 8 };

/* A name's last number, by which Slurm folds a list: node07.example is "node", 7 and ".example". */
struct numbered {
    const char *name;
    int start, width;
    long number;
};

static struct numbered last_number(const char *name)
{
    enum { MOST_DIGITS = 9 };
    int end = (int)strlen(name), start = 0;

    while (end > 0 && !strchr("0123456789", name[end - 1]))
        end--;
    for (start = end; start > 0 && end - start < MOST_DIGITS && strchr("0123456789", name[start - 1]);)
        start--;
    return (struct numbered){ name, start, end - start, strtol(name + start, NULL, 10) };
}

static bool follows(struct numbered before, struct numbered next)
{
    return before.width > 0 && next.width == before.width && next.start == before.start &&
           next.number == before.number + 1 && strncmp(before.name, next.name, (size_t)next.start) == 0 &&
           text_equal(before.name + before.start + before.width, next.name + next.start + next.width);
}

static int by_host(const void *a, const void *b)
{
    return host_compare(*(const char *const *)a, *(const char *const *)b);
}

/* "node[01-12], node14": the form that --hosts and Slurm take. */
static void write_hosts(struct buffer *out, const char *label, const struct fleet_node *const *nodes, size_t count)
{
    const char **names = alloc_zeroed(count, sizeof *names);
    struct buffer list = { 0 };

    for (size_t i = 0; i < count; i++)
        names[i] = nodes[i]->name;
    qsort(names, count, sizeof *names, by_host);
    for (size_t i = 0; i < count; i++) {
        const struct numbered first = last_number(names[i]);
        struct numbered last = first;

        while (i + 1 < count && follows(last, last_number(names[i + 1])))
            last = last_number(names[++i]);
        if (last.number == first.number)
            buffer_text(&list, first.name);
        else
            buffer_printf(&list, "%.*s[%0*ld-%0*ld]%s", first.start, first.name, first.width, first.number, last.width,
                          last.number, first.name + first.start + first.width);
        buffer_text(&list, i + 1 < count ? ", " : "");
    }
    if (count > 0)
        buffer_paragraph(out, label, list.bytes, PLAIN_WIDTH);
    buffer_free(&list);
    free(names);
}

static void write_node(struct buffer *out, const struct cause *cause, const struct fleet_node *node)
{
    const struct report *report = &node->judged.report;
    char line[HOST_SIZE + sizeof report->headline];

    TEXT_FORMAT(line, "%s: %s", node->name, report->headline);
    if (!cause->hint)
        buffer_paragraph(out, "  ", line, PLAIN_WIDTH);
    for (size_t h = 0; cause->hint && h < report->hint_count; h++) {
        const struct hint *hint = &report->hints[h];

        if (hint->severity != cause->hint->severity || !text_equal(hint->name, cause->name))
            continue;
        TEXT_FORMAT(line, "%s: %s", node->name, hint->summary);
        buffer_paragraph(out, "  ", line, PLAIN_WIDTH);
        for (size_t i = 0; hint == cause->hint && hint->severity > SEVERITY_INFO && i < hint->evidence_count; i++)
            buffer_paragraph(out, "    - ", hint->evidence[i].msg, PLAIN_WIDTH);
    }
}

static void write_cause(struct buffer *out, const struct cause *cause)
{
    const struct words nodes = words_for_count((double)cause->node_count, "node");
    const size_t told = cause->node_count > TOLD_IN_FULL ? TOLD_IN_FULL : cause->node_count;
    char label[HOST_SIZE + 16];

    if (cause->hint)
        buffer_printf(out, "\n[%s] %s, on %s\n", severity_names[cause->hint->severity], cause->name, nodes.text);
    else
        buffer_printf(out, "\n[unknown] %s\n", nodes.text);
    for (size_t i = 0; i < told; i++)
        write_node(out, cause, cause->nodes[i]);
    write_hosts(out, "  Also: ", cause->nodes + told, cause->node_count - told);
    /* Advice names one node's GPUs and jobs. */
    TEXT_FORMAT(label, cause->node_count == 1 ? "  Do: " : "  Do, on %.24s: ", cause->nodes[0]->name);
    if (cause->hint && cause->hint->advice[0])
        buffer_paragraph(out, label, cause->hint->advice, PLAIN_WIDTH);
}

void fleet_text(struct buffer *out, const struct fleet *fleet)
{
    const size_t *tally = fleet->tally, fine = tally[STATUS_OK];

    buffer_printf(out, "%s%s\n", status_labels[fleet->status], fleet->headline);
    if (fleet->node_count > 0)
        buffer_printf(out, "%s and %s at %s: %zu critical, %zu warning, %zu unknown, %zu ok\n",
                      words_for_count((double)fleet->node_count, "node").text,
                      words_for_count((double)fleet->gpu_count, "GPU").text, timestamp_format(fleet->ts).text,
                      tally[STATUS_CRITICAL], tally[STATUS_WARNING], tally[STATUS_UNKNOWN], fine);
    for (size_t i = 0; i < fleet->warning_count; i++)
        buffer_paragraph(out, "Note: ", fleet->warnings[i], PLAIN_WIDTH);
    for (size_t i = 0; i < fleet->cause_count; i++)
        write_cause(out, &fleet->causes[i]);
    if (fine > 0) {
        buffer_printf(out, "\n[ok] %s\n", words_for_count((double)fine, "node").text);
        write_hosts(out, "  ", fleet->ranked + fleet->node_count - fine, fine);
    }
}
