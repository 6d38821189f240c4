#include "cli/run_trace.h"

#include "cli/commands.h"
#include "cli/export.h"
#include "cli/run_paths.h"
#include "diagnose/trace_judge.h"
#include "formats/trace_report.h"
#include "model/alloc.h"
#include "os/output_file.h"
#include "trace/analysis.h"
#include "trace/chrome_writer.h"
#include "trace/host_gaps.h"
#include "trace/session.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_READINGS = 256 * 1024, MOST_PROCESS_NOTES = 8, MANY_RECORDS = 2000000 };

struct run_trace {
    const struct options *options;
    struct trace_session *session;
    const char **variables;
    struct export *file;

    struct counter_reading *readings;
    size_t reading_count;
    double next_reading_ts, reading_interval;

    struct trace *trace;
    struct trace_figures figures;
    size_t capture_notes; /* the figures' first; those that the analysis adds, it adds again when the file is read */
    struct traced_job job;
    bool has_holes;     /* a process was not traced, or not all the way */
    struct hint *hints; /* the report's */
};

struct run_trace *run_trace_open(const struct options *options, struct export *file)
{
    struct run_trace tracing = { .options = options, .file = file };
    char problem[TRACE_PROBLEM_SIZE];
    size_t count = 0;

    if (!file->path)
        return NULL;
    tracing.session = trace_session_open(file->path, problem);
    if (!tracing.session) {
        tell_user("the job runs without a trace: %s", problem);
        return NULL;
    }

    const struct trace_variable *variables = trace_session_variables(tracing.session, &count);

    tracing.variables = (const char **)alloc_zeroed(2 * count + 1, sizeof *tracing.variables);
    for (size_t i = 0; i < count; i++) {
        tracing.variables[2 * i] = variables[i].name;
        tracing.variables[2 * i + 1] = variables[i].value;
    }
    return memcpy(alloc_zeroed(1, sizeof tracing), &tracing, sizeof tracing);
}

const char *const *run_trace_variables(const struct run_trace *tracing)
{
    return tracing ? tracing->variables : NULL;
}

/* Every other moment's readings go, and the rest come half as often. */
static void thin_readings(struct run_trace *tracing)
{
    struct counter_reading *readings = tracing->readings;
    const double span = readings[tracing->reading_count - 1].ts - readings[0].ts;
    size_t kept = 0, moments = 0;
    double ts = NAN;

    for (size_t i = 0; i < tracing->reading_count; i++) {
        moments += readings[i].ts != ts;
        ts = readings[i].ts;
        if (moments % 2)
            readings[kept++] = readings[i];
    }
    tracing->reading_count = kept;
    tracing->reading_interval = 2 * span / (double)moments;
}

void run_trace_add_readings(struct run_trace *tracing, const struct snapshot *snapshot)
{
    if (!tracing || snapshot->ts < tracing->next_reading_ts)
        return;
    if (tracing->reading_count >= MOST_READINGS)
        thin_readings(tracing);
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        *APPEND(tracing->readings, tracing->reading_count) = counter_reading_of(&snapshot->gpus[i], snapshot->ts);
    tracing->next_reading_ts = snapshot->ts + tracing->reading_interval;
}

static void describe_owner(struct trace_owner *owner, const struct trace_process *process,
                           const struct snapshot *snapshot)
{
    TEXT_COPY(owner->name, process->name);
    owner->rank = process->rank;
    owner->dropped += process->dropped;
    owner->cut_short |= !process->finished || process->problem[0];
    for (int device = 0; device < process->device_count && device < MOST_DEVICES; device++)
        for (const struct gpu *gpu = snapshot->gpus; gpu < snapshot->gpus + snapshot->gpu_count; gpu++)
            if (gpu->uuid[0] && text_equal(gpu->uuid, process->device_uuids[device]))
                owner->gpu_indexes[device] = gpu->index;
}

static const char *trouble_of(const struct trace_process *process)
{
    return process->problem[0] ? process->problem
           : process->finished ? ""
                               : "it did not end by itself, so its last moments may be missing from the trace";
}

/* The ranks of a job mostly have the same trouble, which is told once. */
static void note_troubles(const struct trace_process *processes, size_t count, struct trace_figures *figures)
{
    if (count == 0)
        trace_figures_note(figures, "No process of the job started CUDA, so the trace has no kernels.");
    for (size_t i = 0; i < count && figures->note_count < MOST_PROCESS_NOTES; i++) {
        size_t before = 0, alike = 0;
        char others[48] = "";

        for (size_t other = 0; other < count; other++) {
            alike += text_equal(trouble_of(&processes[other]), trouble_of(&processes[i]));
            before = other < i ? alike : before;
        }
        if (alike > 1)
            TEXT_FORMAT(others, " and %zu more", alike - 1);
        if (before == 0 && trouble_of(&processes[i])[0])
            trace_figures_note(figures, "%s (pid %d)%s: %s.", processes[i].name, processes[i].pid, others,
                               trouble_of(&processes[i]));
    }
}

static void gather(struct run_trace *tracing, const struct snapshot *snapshot)
{
    size_t count = 0;
    const struct trace_process *processes = trace_session_processes(tracing->session, &count);

    tracing->trace = trace_new();
    for (size_t i = 0; i < count; i++) {
        struct trace_owner *owner = trace_owner(tracing->trace, processes[i].pid);

        if (owner)
            describe_owner(owner, &processes[i], snapshot);
        trace_session_read(tracing->session, i, trace_add, tracing->trace);
        tracing->has_holes |= processes[i].problem[0] != '\0';
        tracing->job.cut_short |= !processes[i].finished;
    }
    if (trace_session_is_gone(tracing->session)) {
        tracing->has_holes = true;
        trace_figures_note(&tracing->figures, "The trace is lost: its working folder, beside the file, was removed "
                                              "during the run. Name a file in a folder that the job does not clear.");
    } else {
        note_troubles(processes, count, &tracing->figures);
    }
    tracing->capture_notes = tracing->figures.note_count;
}

const struct traced_job *run_trace_analyse(struct run_trace *tracing, const struct snapshot *snapshot,
                                           const struct stacks *stacks)
{
    struct host_gaps gaps = { 0 };

    if (!tracing)
        return NULL;
    gather(tracing, snapshot);
    if (tracing->trace->record_count > MANY_RECORDS && !tracing->options->json)
        tell_user("the job is over; its trace of %.0f million records takes a while to analyse and write",
                  (double)tracing->trace->record_count / 1e6);
    trace_analyse(tracing->trace, &tracing->figures, host_gaps_add, &gaps);
    host_gaps_explain(&gaps, stacks, &tracing->figures);
    tracing->job.figures = &tracing->figures;
    return tracing->figures.gpu_count > 0 && !tracing->has_holes ? &tracing->job : NULL;
}

static struct episode episode_of(const struct hint *hint)
{
    struct episode episode = { .name = hint->name,
                               .severity = hint->severity,
                               .since = hint->since,
                               .until = hint->last_seen,
                               .gpus = hint->gpus };

    TEXT_COPY(episode.summary, hint->summary);
    return episode;
}

static bool write_file(struct run_trace *tracing, const struct run *run, const struct report *report,
                       const struct trace_verdict *verdict)
{
    struct export *file = tracing->file;
    struct trace_company company = { .start = run->started,
                                     .end = run->started + run->wall_s,
                                     .readings = tracing->readings,
                                     .reading_count = tracing->reading_count,
                                     .host_functions = &tracing->figures.host_functions,
                                     .notes = tracing->figures.notes,
                                     .note_count = tracing->capture_notes };
    struct episode *episodes = NULL;

    for (size_t i = 0; i < report->episode_count; i++)
        *APPEND(episodes, company.episode_count) = report->episodes[i];
    for (size_t i = 0; i < verdict->hint_count; i++)
        *APPEND(episodes, company.episode_count) = episode_of(&verdict->hints[i]);
    company.episodes = episodes;
    file->fd = os_output_open(file->path, OS_OUTPUT_REPLACE);
    file->error =
        file->fd < 0 ? errno : chrome_write(file->fd, run_path_is_compressed(file->path), tracing->trace, &company);
    free(episodes);

    const bool written = export_finish(file);

    export_close(file);
    return written;
}

void run_trace_finish(struct run_trace *tracing, const struct run *run, struct report *report,
                      struct run_extras *extras)
{
    if (!tracing)
        return;

    const struct trace_figures *figures = &tracing->figures;
    const struct trace_verdict verdict = trace_judge(figures, &tracing->options->settings);
    const bool written = tracing->file->path && write_file(tracing, run, report, &verdict);

    tracing->hints = trace_verdict_join(&verdict, figures->gpu_count > 0, report);
    trace_text(&extras->text, figures);
    if (written && figures->gpu_count > 0)
        buffer_text(&extras->text, "\nOpen the trace at ui.perfetto.dev, or read it again with `gpuwhy explain`.\n");
    trace_json(&extras->members, figures);
    trace_html_sections(&extras->sections, figures);
    free(verdict.hints);
}

void run_trace_close(struct run_trace *tracing)
{
    if (!tracing)
        return;
    trace_session_close(tracing->session);
    trace_figures_free(&tracing->figures);
    if (tracing->trace)
        trace_free(tracing->trace);
    free((void *)tracing->variables);
    free(tracing->readings);
    free(tracing->hints);
    free(tracing);
}
