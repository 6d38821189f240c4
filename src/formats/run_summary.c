#include "formats/run_summary.h"

#include "formats/html.h"
#include "formats/json_writer.h"
#include "formats/plain.h"
#include "formats/story_text.h"
#include "model/trace_figures.h"

#include <math.h>

/* A smaller share of the GPUs' time is not worth advice. */
enum { NOTABLE_PCT = 10 };

struct words run_time_words(double seconds)
{
    struct words words = { "-" };

    if (seconds >= 100)
        return story_length_words(seconds);
    if (seconds >= 0)
        TEXT_FORMAT(words.text, "%.*fs", seconds < 10 ? 2 : 1, seconds);
    return words;
}

static void write_end(struct buffer *out, const struct run *run)
{
    if (run->signal_number)
        buffer_printf(out, "was ended by signal %d (%s)\n", run->signal_number, run->signal);
    else
        buffer_printf(out, "exited with %d\n", run->exit_code);
}

static void write_heading(struct buffer *out, const struct run *run)
{
    char command[72];

    TEXT_COPY(command, run->command);
    buffer_printf(out, "gpuwhy: %s%s ", command, text_equal(command, run->command) ? "" : "...");
    write_end(out, run);
}

static void write_gpu_time(struct buffer *out, const struct run *run)
{
    const size_t count = gpu_set_count(&run->gpus);
    const double busy_pct = run_busy_pct(run);
    char gpus[64];

    gpu_set_format(&run->gpus, gpus, sizeof gpus);
    if (isnan(busy_pct)) {
        buffer_text(out, "  GPU busy    -\n  GPU idle    -\n");
        return;
    }
    buffer_printf(out, "  GPU busy    %-10s %3.0f%%  %s %s%s%s\n", run_time_words(run->usage.busy_s).text, busy_pct,
                  count > 1 ? "summed over GPUs" : "on GPU", gpus, gpu_set_count(&run->shared) ? ", shared" : "",
                  run->traced ? ", by the trace" : "");
    buffer_printf(out, "  GPU idle    %-10s %3.0f%%\n", run_time_words(run->usage.idle_s).text, 100 - rint(busy_pct));
    if (run->usage.unknown_s > 0)
        buffer_printf(out, "  not read    %s\n", run_time_words(run->usage.unknown_s).text);
}

static void write_figures(struct buffer *out, const struct run *run)
{
    buffer_printf(out, "  wall time   %s\n", run_time_words(run->wall_s).text);
    buffer_printf(out, "  CPU time    %s\n", run_time_words(run->user_s + run->system_s).text);
    write_gpu_time(out, run);
    buffer_printf(out, "  peak VRAM   %s\n", words_for_bytes(run->peak_vram_mb * MIB).text);
    buffer_printf(out, "  energy      %s", story_energy_words(run->usage.energy_j).text);
    if (run->usage.energy_j >= 0 && run->wall_s > 0 && run->usage.unknown_s == 0)
        buffer_printf(out, ", %.0f W on average", run->usage.energy_j / run->wall_s);
    buffer_text(out, "\n");
}

static bool is_hinted(const struct report *report, const char *name)
{
    for (size_t i = 0; i < report->hint_count; i++)
        if (text_equal(report->hints[i].name, name))
            return true;
    return false;
}

static const char *cause_words(const char *name)
{
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        if (text_equal(name, gap_causes[cause].name))
            return gap_causes[cause].words;
    return text_equal(name, CAUSE_NO_FAULT) ? "no fault found" : name;
}

static void write_causes(struct buffer *out, const struct run *run, const struct report *report)
{
    if (run->cause_count > 0)
        buffer_text(out, "\nIdle time by cause\n");
    for (const struct run_cause *cause = run->causes; cause < run->causes + run->cause_count; cause++) {
        const double pct = 100 * cause->idle_s / (run->usage.busy_s + run->usage.idle_s);

        if (pct < 0.5 && cause > run->causes)
            break;
        buffer_printf(out, "  %-10s %3.0f%%  %s\n", run_time_words(cause->idle_s).text, pct, cause_words(cause->name));
        if (pct >= NOTABLE_PCT && cause->advice[0] && !is_hinted(report, cause->name))
            buffer_paragraph(out, "                   ", cause->advice, PLAIN_WIDTH);
    }
}

void run_text(struct buffer *out, const struct run *run, const struct report *report)
{
    write_heading(out, run);
    write_figures(out, run);
    buffer_text(out, "\n");
    plain_verdict(out, report);
    write_causes(out, run, report);
    for (size_t i = 0; i < report->hint_count; i++)
        plain_hint(out, &report->hints[i], NAN);
    if (run->note_count > 0)
        buffer_text(out, "\nNotes:\n");
    for (size_t i = 0; i < run->note_count; i++)
        buffer_paragraph(out, "  - ", run->notes[i], PLAIN_WIDTH);
}

void run_html_section(struct buffer *out, const struct run *run)
{
    struct buffer text = { 0 };

    buffer_printf(&text, "%s\n  ", run->command);
    write_end(&text, run);
    write_figures(&text, run);
    html_text_section(out, "The job", text.bytes);
    buffer_free(&text);
}

static void put_causes(struct buffer *out, const struct run *run)
{
    put_open(out, "idle_by_cause", '[');
    for (const struct run_cause *cause = run->causes; cause < run->causes + run->cause_count; cause++) {
        put_open(out, NULL, '{');
        put_text(out, "name", cause->name);
        put_number(out, "idle_gpu_s", cause->idle_s, 3);
        put_text(out, "advice", cause->advice);
        put_close(out, '}');
    }
    put_close(out, ']');
}

void run_json(struct buffer *out, const struct run *run)
{
    const bool is_known = !isnan(run_busy_pct(run));

    put_open(out, "run", '{');
    put_text(out, "command", run->command);
    put_number(out, "pid", run->pid ? (double)run->pid : NAN, 0);
    put_number(out, "exit_code", run->exit_code, 0);
    put_number(out, "signal", run->signal_number ? (double)run->signal_number : NAN, 0);
    put_text(out, "signal_name", run->signal);
    put_time(out, "start", run->started);
    put_number(out, "wall_s", run->wall_s, 3);
    put_number(out, "cpu_user_s", run->user_s, 3);
    put_number(out, "cpu_system_s", run->system_s, 3);
    put_gpu_set(out, "gpus", &run->gpus);
    put_gpu_set(out, "shared_gpus", &run->shared);
    put_bool(out, "gpus_presumed", run->presumed);
    put_bool(out, "times_from_trace", run->traced);
    put_number(out, "busy_gpu_s", is_known ? run->usage.busy_s : NAN, 3);
    put_number(out, "idle_gpu_s", is_known ? run->usage.idle_s : NAN, 3);
    put_number(out, "unknown_gpu_s", gpu_set_count(&run->gpus) ? run->usage.unknown_s : NAN, 3);
    put_number(out, "busy_pct", run_busy_pct(run), 1);
    put_number(out, "peak_vram_mb", run->peak_vram_mb, 0);
    put_number(out, "energy_j", run->usage.energy_j, 1);
    put_causes(out, run);
    put_open(out, "notes", '[');
    for (size_t i = 0; i < run->note_count; i++)
        put_text(out, NULL, run->notes[i]);
    put_close(out, ']');
    put_close(out, '}');
}
