#include "diagnose/inquiry.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

double limit_of(const struct inquiry *q, enum threshold threshold)
{
    return q->settings->threshold[threshold];
}

bool above(const struct inquiry *q, double value, enum threshold threshold)
{
    return value >= limit_of(q, threshold) * raise_or_keep(q, 1, 1 - thresholds[threshold].slack);
}

bool below(const struct inquiry *q, double value, enum threshold threshold)
{
    return value < limit_of(q, threshold) * raise_or_keep(q, 1, 1 + thresholds[threshold].slack);
}

double raise_or_keep(const struct inquiry *q, double to_raise, double to_keep)
{
    return q->shown && !q->settings->no_hysteresis ? to_keep : to_raise;
}

void subject_of_gpu(char out[SUBJECT_SIZE], const struct gpu *gpu)
{
    if (gpu->pci[0])
        memcpy(out, gpu->pci, sizeof gpu->pci);
    else
        text_format(out, SUBJECT_SIZE, "%d %s", gpu->index, gpu->uuid);
}

void hint_add_pid(struct hint *hint, int pid)
{
    for (size_t i = 0; i < hint->pid_count; i++)
        if (hint->pids[i] == pid)
            return;
    if (pid > 0 && hint->pid_count < MAX_HINT_PIDS)
        hint->pids[hint->pid_count++] = pid;
}

struct finding *found_on_node(struct inquiry *q, const char *subject, enum severity severity)
{
    struct finding *finding = APPEND(q->findings, q->finding_count);

    TEXT_COPY(finding->subject, subject);
    finding->scope = SCOPE_NODE;
    finding->hint.name = q->rule->name;
    finding->hint.category = q->rule->category;
    finding->hint.severity = severity;
    finding->hint.confidence = q->rule->confidence;
    finding->hint.since = finding->hint.last_seen = q->scene->snapshot->ts;
    return finding;
}

struct finding *found_on_gpu(struct inquiry *q, const struct card *card, enum severity severity, int variant)
{
    const struct snapshot *snapshot = q->scene->snapshot;
    struct finding *finding = found_on_node(q, "", severity);

    subject_of_gpu(finding->subject, card->gpu);
    finding->scope = SCOPE_GPU;
    finding->variant = variant;
    gpu_set_add(&finding->hint.gpus, card->gpu->index);
    if (card->work)
        TEXT_COPY(finding->hint.job_id, card->work->job->id);
    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].gpu_index == card->gpu->index && snapshot->procs[i].kind != PROC_GRAPHICS)
            hint_add_pid(&finding->hint, snapshot->procs[i].pid);
    return finding;
}

struct finding *found_in_job(struct inquiry *q, const struct work *work, enum severity severity)
{
    const struct snapshot *snapshot = q->scene->snapshot;
    struct finding *finding = found_on_node(q, work->job->id, severity);

    finding->scope = SCOPE_JOB;
    finding->hint.gpus = work->job->gpus;
    TEXT_COPY(finding->hint.job_id, work->job->id);
    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (text_equal(snapshot->procs[i].job_id, work->job->id))
            hint_add_pid(&finding->hint, snapshot->procs[i].pid);
    if (finding->hint.pid_count == 0)
        hint_add_pid(&finding->hint, work->job->pid);
    return finding;
}

static void add_evidence(struct hint *hint, struct evidence evidence, const char *format, va_list arguments)
{
    char text[sizeof evidence.msg + 8];

    if (hint->evidence_count == MAX_EVIDENCE || (evidence.scope != SCOPE_NONE && isnan(evidence.value)))
        return;
    vsnprintf(text, sizeof text, format, arguments);
    TEXT_COPY(evidence.msg, text);
    hint->evidence[hint->evidence_count++] = evidence;
}

/* Passes the caller's format and what follows it to add_evidence. */
#define ADD_EVIDENCE(hint, evidence)                     \
    va_list arguments;                                   \
    va_start(arguments, format);                         \
    add_evidence((hint), (evidence), format, arguments); \
    va_end(arguments)

static struct evidence reading(const struct metric_table *table, enum scope scope, int column, double value,
                               double threshold)
{
    return (struct evidence){ .metric = table->rows[column].name,
                              .unit = table->rows[column].unit,
                              .value = value,
                              .threshold = threshold,
                              .scope = scope,
                              .column = column };
}

void cite_gpu(struct finding *finding, const struct card *card, enum gpu_metric metric, double value, double threshold,
              const char *format, ...)
{
    struct evidence evidence = reading(&gpu_metrics, SCOPE_GPU, metric, value, threshold);

    evidence.gpu_index = card->gpu->index;
    ADD_EVIDENCE(&finding->hint, evidence);
}

void cite_job(struct finding *finding, enum job_metric metric, double value, double threshold, const char *format, ...)
{
    ADD_EVIDENCE(&finding->hint, reading(&job_metrics, SCOPE_JOB, metric, value, threshold));
}

void cite_node(struct finding *finding, enum node_metric metric, double value, const char *format, ...)
{
    ADD_EVIDENCE(&finding->hint, reading(&node_metrics, SCOPE_NODE, metric, value, NAN));
}

void cite_fact(struct hint *hint, const char *name, double value, const char *format, ...)
{
    const struct evidence evidence = { .metric = name, .unit = "", .value = value, .threshold = NAN };

    ADD_EVIDENCE(hint, evidence);
}
