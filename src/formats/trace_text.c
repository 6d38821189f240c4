#include "formats/plain.h"
#include "formats/trace_report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_LISTED = 5, MOST_GPUS_LISTED = 16, BAR_WIDTH = 20 };

size_t trace_loop_rows(const struct gpu_figures *total, struct time_row rows[MOST_TIME_ROWS])
{
    size_t count = 0;

    rows[count++] = (struct time_row){ "computing", total->loop_busy_s, 0 };
    for (enum gap_cause cause = 0; cause < GAP_START_UP; cause++) {
        const struct charge *charge = &total->idle[cause];
        size_t at = count;

        if (charge->seconds <= 0)
            continue;
        for (count++; at > 1 && rows[at - 1].seconds < charge->seconds; at--)
            rows[at] = rows[at - 1];
        rows[at] = (struct time_row){ gap_causes[cause].words, charge->seconds, charge->gaps };
    }
    if (total->unknown_s > 0)
        rows[count++] = (struct time_row){ "unknown: records lost", total->unknown_s, 0 };
    return count;
}

void trace_step_words(char *out, size_t size, const struct step_figures *steps)
{
    if (steps->count == 0) {
        text_copy(out, size, "no regular steps");
        return;
    }

    const struct words shortest = words_for_duration(steps->shortest_s), longest = words_for_duration(steps->longest_s);

    text_format(out, size, "%s of %s", words_for_count((double)steps->count, "step").text,
                words_for_duration(steps->median_s).text);
    if (!text_equal(shortest.text, longest.text))
        text_append(out, size, " (%s to %s)", shortest.text, longest.text);
    if (steps->mark[0])
        text_append(out, size, ", marked by \"%s\"", steps->mark);
    else
        text_append(out, size, ", by periodicity");
}

/* printf would count the two bytes of a µ. */
static void write_duration(struct buffer *out, double seconds)
{
    const struct words words = words_for_duration(seconds);

    buffer_printf(out, "%*s%s", 10 - (int)text_width(words.text, strlen(words.text)), "", words.text);
}

static void write_loop(struct buffer *out, const struct trace_figures *figures, const struct gpu_figures *total)
{
    struct time_row rows[MOST_TIME_ROWS];
    const size_t count = trace_loop_rows(total, rows);

    buffer_printf(out, "\nThe loop%s:\n", figures->gpu_count > 1 ? ", summed over the GPUs" : "");
    for (const struct time_row *row = rows; row < rows + count; row++) {
        const double share = row->seconds / total->loop_s;
        const int filled = (int)lround(share * BAR_WIDTH);

        buffer_printf(out, "  %-26s", row->label);
        write_duration(out, row->seconds);
        buffer_printf(out, " %5.1f%%", 100 * share);
        if (filled > 0 || row->gaps > 0)
            buffer_printf(out, "  %-*.*s", row->gaps > 0 ? BAR_WIDTH + 2 : 0, filled, "####################");
        buffer_printf(out, "%s\n", row->gaps > 0 ? words_for_count((double)row->gaps, "gap").text : "");
    }
    if (total->start_up_s + total->wind_down_s >= total->span_s / 100)
        buffer_printf(out, "  Outside it: %s of start-up and %s of wind-down.\n",
                      words_for_duration(total->start_up_s).text, words_for_duration(total->wind_down_s).text);
}

static void write_gpu(struct buffer *out, const struct trace_figures *figures, const struct gpu_figures *gpu)
{
    char steps[TRACE_NAME_SIZE + 100], streams[400] = "";

    trace_step_words(steps, sizeof steps, &gpu->steps);
    buffer_printf(out, "  %s: computing %s of %s; %s\n", trace_gpu_label(figures, gpu).text,
                  words_for_duration(gpu->busy_s).text, words_for_duration(gpu->span_s).text, steps);
    for (size_t i = 0; i < gpu->stream_count && i < MOST_LISTED; i++)
        TEXT_APPEND(streams, "%sstream %" PRIu32 " busy %s", i ? ", " : "", gpu->streams[i].id,
                    words_for_duration(gpu->streams[i].busy_s).text);
    if (gpu->stream_count > MOST_LISTED)
        TEXT_APPEND(streams, ", and more");
    buffer_paragraph(out, "    ", streams, PLAIN_WIDTH);
}

static void write_name(struct buffer *out, const char *name, size_t width)
{
    char cut[TRACE_NAME_SIZE];

    name = text_after(name, "void ") ? text_after(name, "void ") : name;
    TEXT_COPY(cut, name);
    for (size_t size = strlen(cut); text_width(cut, strlen(cut)) > width; size--)
        text_copy(cut, size, name);
    buffer_printf(out, "  %s%s", cut, text_equal(cut, name) ? "" : "…");
}

static void write_tallies(struct buffer *out, const char *title, const struct tallies *tallies)
{
    enum { NAME_WIDTH = PLAIN_WIDTH - 26 };

    if (tallies->count > 0)
        buffer_printf(out, "\n%s:\n", title);
    for (const struct tally *tally = tallies->items;
         tally < tallies->items + tallies->count && tally < tallies->items + MOST_LISTED; tally++) {
        write_duration(out, tally->seconds);
        if (tally->count > 0)
            buffer_printf(out, " %9" PRIu64 "×", tally->count);
        write_name(out, tally->name, NAME_WIDTH);
        if (tally->bytes > 0 && tally->seconds > 0)
            buffer_printf(out, ": %s at %s/s", words_for_bytes(tally->bytes).text,
                          words_for_bytes(tally->bytes / tally->seconds).text);
        buffer_text(out, "\n");
    }
}

void trace_text(struct buffer *out, const struct trace_figures *figures)
{
    const struct gpu_figures total = trace_figures_total(figures);

    if (figures->gpu_count > 0)
        buffer_printf(out, "\nTrace of %s:\n", words_for_count((double)figures->records, "record").text);
    for (size_t i = 0; i < figures->gpu_count && i < MOST_GPUS_LISTED; i++)
        write_gpu(out, figures, &figures->gpus[i]);
    if (figures->gpu_count > MOST_GPUS_LISTED)
        buffer_printf(out, "  and %zu more, which are in the JSON\n", figures->gpu_count - MOST_GPUS_LISTED);
    if (total.loop_s > 0)
        write_loop(out, figures, &total);
    write_tallies(out, "Top kernels", &figures->kernels);
    write_tallies(out, "Top copies and memsets", &figures->copies);
    write_tallies(out, "Ranges in which the GPU waited for the host", &figures->host_ranges);
    write_tallies(out, "Operators in which the GPU waited for the host", &figures->host_operations);
    write_tallies(out, "What its threads ran while the GPU waited", &figures->host_functions);
    for (size_t i = 0; i < figures->note_count; i++) {
        buffer_text(out, i ? "" : "\n");
        buffer_paragraph(out, "Note: ", figures->notes[i], PLAIN_WIDTH);
    }
}
