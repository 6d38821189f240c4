#include "formats/saved_run.h"

#include "formats/html.h"
#include "formats/plain.h"
#include "formats/run_summary.h"
#include "model/alloc.h"
#include "model/trace_figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HINTS = 64, MOST_ROWS = 8 };

const json_t *saved_value(const json_t *object, const char *path)
{
    for (size_t length = 0; *path; path += length + (path[length] == '.')) {
        char key[64];

        length = strcspn(path, ".");
        text_clean(key, sizeof key, path, length);
        object = json_object_get(object, key);
    }
    return object;
}

double saved_number(const json_t *object, const char *path)
{
    const json_t *value = saved_value(object, path);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *saved_text(const json_t *object, const char *path)
{
    const json_t *value = saved_value(object, path);

    return json_is_string(value) ? json_string_value(value) : "";
}

enum status saved_status(const json_t *report)
{
    const int status = text_index(saved_text(report, "verdict.status"), status_names, STATUS_COUNT);

    return status < 0 ? STATUS_UNKNOWN : (enum status)status;
}

/* Ranks wait for each other, so the slowest one's step is the job's. */
double saved_step_s(const json_t *report)
{
    const json_t *gpus = saved_value(report, "trace.gpus");
    double slowest = NAN;

    for (size_t i = 0; i < json_array_size(gpus); i++)
        slowest = fmax(slowest, saved_number(json_array_get(gpus, i), "steps.median_s"));
    return slowest;
}

json_t *saved_run_parse(const char *text)
{
    json_t *summary = json_loads(text, JSON_ALLOW_NUL, NULL);

    if (saved_value(summary, "run.exit_code") && saved_value(summary, "verdict"))
        return summary;
    json_decref(summary);
    return NULL;
}

void saved_run_json(struct buffer *out, const json_t *summary)
{
    char *text = json_dumps(summary, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));

    buffer_printf(out, "%s\n", text ? text : "null");
    free(text);
}

static int small_number(const json_t *object, const char *path)
{
    const double number = saved_number(object, path);

    return number >= 0 && number < MAX_GPUS ? (int)number : 0;
}

static void read_gpus(struct gpu_set *set, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        gpu_set_add(set, small_number(json_array_get(list, i), ""));
}

static void read_run(struct run *run, const json_t *saved)
{
    const json_t *causes = saved_value(saved, "idle_by_cause"), *notes = saved_value(saved, "notes");

    run_init(run);
    TEXT_COPY(run->command, saved_text(saved, "command"));
    TEXT_COPY(run->signal, saved_text(saved, "signal_name"));
    run->exit_code = small_number(saved, "exit_code");
    run->signal_number = small_number(saved, "signal");
    run->wall_s = saved_number(saved, "wall_s");
    run->user_s = saved_number(saved, "cpu_user_s");
    run->system_s = saved_number(saved, "cpu_system_s");
    run->usage = (struct usage){ saved_number(saved, "busy_gpu_s"), saved_number(saved, "idle_gpu_s"),
                                 saved_number(saved, "unknown_gpu_s"), saved_number(saved, "energy_j") };
    run->traced = json_is_true(saved_value(saved, "times_from_trace"));
    run->peak_vram_mb = saved_number(saved, "peak_vram_mb");
    read_gpus(&run->gpus, saved_value(saved, "gpus"));
    read_gpus(&run->shared, saved_value(saved, "shared_gpus"));
    for (size_t i = 0; i < json_array_size(causes) && i < MAX_RUN_CAUSES; i++) {
        struct run_cause *cause = &run->causes[run->cause_count++];

        TEXT_COPY(cause->name, saved_text(json_array_get(causes, i), "name"));
        TEXT_COPY(cause->advice, saved_text(json_array_get(causes, i), "advice"));
        cause->idle_s = saved_number(json_array_get(causes, i), "idle_gpu_s");
    }
    for (size_t i = 0; i < json_array_size(notes); i++)
        run_note(run, "%s", saved_text(json_array_get(notes, i), ""));
}

static void read_hint(struct hint *hint, const json_t *saved, struct snapshot *texts)
{
    const json_t *evidence = saved_value(saved, "evidence");
    const int severity = text_index(saved_text(saved, "severity"), severity_names, SEVERITY_COUNT);

    hint->name = snapshot_text(texts, saved_text(saved, "name"));
    hint->severity = severity < 0 ? SEVERITY_INFO : (enum severity)severity;
    hint->confidence = saved_number(saved, "confidence");
    TEXT_COPY(hint->summary, saved_text(saved, "summary"));
    TEXT_COPY(hint->advice, saved_text(saved, "advice"));
    for (; hint->evidence_count < json_array_size(evidence) && hint->evidence_count < MAX_EVIDENCE;
         hint->evidence_count++)
        TEXT_COPY(hint->evidence[hint->evidence_count].msg,
                  saved_text(json_array_get(evidence, hint->evidence_count), "msg"));
}

static void write_row(struct buffer *out, const char **heading, const char *name, double seconds)
{
    char clean[PLAIN_WIDTH - 13];

    if (!(seconds > 0))
        return;
    TEXT_COPY(clean, name);

    const struct words time = words_for_duration(seconds);

    buffer_printf(out, "%s  %s%*s %s\n", *heading, time.text, 10 - (int)text_width(time.text, strlen(time.text)), "",
                  clean);
    *heading = "";
}

static void write_top(struct buffer *out, const char *heading, const json_t *list, const char *key)
{
    for (size_t i = 0; i < json_array_size(list) && i < MOST_ROWS; i++)
        write_row(out, &heading, saved_text(json_array_get(list, i), "name"),
                  saved_number(json_array_get(list, i), key));
}

/* In short. The trace's own file gives all of it. */
static void write_trace(struct buffer *out, const json_t *summary)
{
    const char *heading = "\nFrom the trace\n", *name = NULL;
    const bool are_gaps_told = json_is_true(saved_value(summary, "run.times_from_trace"));
    json_t *gaps = are_gaps_told ? NULL : (json_t *)saved_value(summary, "trace.idle_by_cause"), *cause = NULL;

    write_row(out, &heading, "a step", saved_step_s(summary));
    json_object_foreach(gaps, name, cause)
    {
        char label[64];

        TEXT_FORMAT(label, "of gaps: %s", name);
        write_row(out, &heading, label, saved_number(cause, "idle_s"));
    }
    write_top(out, "\nTop kernels\n", saved_value(summary, "trace.kernels"), "total_s");
    write_top(out, "\nThe CPU, while the GPU waited\n", saved_value(summary, "trace.host_functions"), "total_s");
}

void saved_run_text(struct buffer *out, const json_t *summary)
{
    const json_t *saved_hints = saved_value(summary, "hints");
    struct snapshot *texts = snapshot_new();
    struct report report = { .snapshot = texts, .status = saved_status(summary) };
    struct run *run = alloc_zeroed(1, sizeof *run);
    struct hint *hints = NULL;

    read_run(run, saved_value(summary, "run"));
    TEXT_COPY(report.headline, saved_text(summary, "verdict.headline"));
    TEXT_COPY(report.advice, saved_text(summary, "verdict.advice"));
    TEXT_COPY(texts->scenario, saved_text(summary, "scenario"));
    texts->origin = text_equal(saved_text(summary, "origin"), origin_names[ORIGIN_DEMO]) ? ORIGIN_DEMO : ORIGIN_FILE;
    for (size_t i = 0; i < json_array_size(saved_hints) && i < MOST_HINTS; i++)
        read_hint(APPEND(hints, report.hint_count), json_array_get(saved_hints, i), texts);
    report.hints = hints;
    run_text(out, run, &report);
    write_trace(out, summary);
    write_top(out, "\nThe job's threads spent their time in\n", saved_value(summary, "stacks.top"), "seconds");
    free(hints);
    free(run);
    snapshot_release(texts);
}

void saved_run_html(struct buffer *out, const json_t *summary)
{
    struct buffer text = { 0 }, json = { 0 }, sections = { 0 };
    char headline[sizeof((struct report *)0)->headline];

    TEXT_COPY(headline, saved_text(summary, "verdict.headline"));
    saved_run_text(&text, summary);
    saved_run_json(&json, summary);
    html_text_section(&sections, "The run's summary", text.bytes);
    html_saved_report(out, headline, json.bytes, sections.bytes);
    buffer_free(&text);
    buffer_free(&json);
    buffer_free(&sections);
}
