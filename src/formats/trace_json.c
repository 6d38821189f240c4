#include "formats/json_writer.h"
#include "formats/trace_report.h"

#include <math.h>
#include <string.h>

/* To the nanosecond, which put_number's three decimals would lose. */
static void put_seconds(struct buffer *out, const char *key, double seconds)
{
    const double whole = floor(seconds + 0.5e-9);
    char fraction[16];

    put_number(out, key, whole, 0);
    if (!isfinite(seconds))
        return;
    TEXT_FORMAT(fraction, ".%09.0f", fmin(fabs(seconds - whole) * 1e9, 999999999));

    size_t length = strlen(fraction);

    while (length > 0 && (fraction[length - 1] == '0' || fraction[length - 1] == '.'))
        length--;
    buffer_add(out, fraction, length);
}

static void put_times(struct buffer *out, const struct gpu_figures *gpu)
{
    put_seconds(out, "span_s", gpu->span_s);
    put_seconds(out, "busy_s", gpu->busy_s);
    put_seconds(out, "active_s", gpu->active_s);
    put_seconds(out, "idle_s", gpu_figures_idle(gpu));
    put_seconds(out, "unknown_s", gpu->unknown_s);
    put_seconds(out, "start_up_s", gpu->start_up_s);
    put_seconds(out, "loop_s", gpu->loop_s);
    put_seconds(out, "loop_busy_s", gpu->loop_busy_s);
    put_seconds(out, "wind_down_s", gpu->wind_down_s);
    put_open(out, "idle_by_cause", '{');
    for (size_t cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        put_open(out, gap_causes[cause].name, '{');
        put_seconds(out, "idle_s", gpu->idle[cause].seconds);
        put_number(out, "gaps", (double)gpu->idle[cause].gaps, 0);
        put_seconds(out, "longest_s", gpu->idle[cause].longest_s);
        put_close(out, '}');
    }
    put_close(out, '}');
}

static void put_steps(struct buffer *out, const struct step_figures *steps)
{
    if (steps->count == 0) {
        put_text(out, "steps", "");
        return;
    }
    put_open(out, "steps", '{');
    put_number(out, "count", (double)steps->count, 0);
    put_seconds(out, "median_s", steps->median_s);
    put_seconds(out, "shortest_s", steps->shortest_s);
    put_seconds(out, "longest_s", steps->longest_s);
    put_text(out, "source", steps->mark[0] ? "marks" : "periodicity");
    put_text(out, "mark", steps->mark);
    put_close(out, '}');
}

static void put_gpu(struct buffer *out, const struct gpu_figures *gpu)
{
    put_open(out, NULL, '{');
    put_number(out, "index", gpu->index, 0);
    put_number(out, "pid", gpu->pid > 0 ? (double)gpu->pid : NAN, 0);
    put_number(out, "device", gpu->device, 0);
    put_number(out, "rank", gpu->rank >= 0 ? (double)gpu->rank : NAN, 0);
    put_time(out, "start", gpu->start);
    put_times(out, gpu);
    put_steps(out, &gpu->steps);
    put_open(out, "streams", '[');
    for (const struct stream_figures *stream = gpu->streams; stream < gpu->streams + gpu->stream_count; stream++) {
        put_open(out, NULL, '{');
        put_number(out, "stream", stream->id, 0);
        put_number(out, "count", (double)stream->operations, 0);
        put_seconds(out, "busy_s", stream->busy_s);
        put_close(out, '}');
    }
    put_close(out, ']');
    put_close(out, '}');
}

static void put_tallies(struct buffer *out, const char *key, const struct tallies *tallies, bool with_bytes)
{
    put_open(out, key, '[');
    for (const struct tally *tally = tallies->items; tally < tallies->items + tallies->count; tally++) {
        put_open(out, NULL, '{');
        put_text(out, "name", tally->name);
        put_seconds(out, "total_s", tally->seconds);
        if (tally->count > 0)
            put_number(out, "count", (double)tally->count, 0);
        if (with_bytes)
            put_number(out, "bytes", tally->bytes, 0);
        put_close(out, '}');
    }
    put_close(out, ']');
}

void trace_json(struct buffer *out, const struct trace_figures *figures)
{
    const struct gpu_figures total = trace_figures_total(figures);

    put_open(out, "trace", '{');
    put_number(out, "records", (double)figures->records, 0);
    put_number(out, "dropped", (double)figures->dropped, 0);
    put_times(out, &total);
    put_open(out, "gpus", '[');
    for (size_t i = 0; i < figures->gpu_count; i++)
        put_gpu(out, &figures->gpus[i]);
    put_close(out, ']');
    put_tallies(out, "kernels", &figures->kernels, false);
    put_tallies(out, "copies", &figures->copies, true);
    put_tallies(out, "host_ranges", &figures->host_ranges, false);
    put_tallies(out, "host_operations", &figures->host_operations, false);
    put_tallies(out, "host_functions", &figures->host_functions, false);
    put_open(out, "notes", '[');
    for (size_t i = 0; i < figures->note_count; i++)
        put_text(out, NULL, figures->notes[i]);
    put_close(out, ']');
    put_close(out, '}');
}
