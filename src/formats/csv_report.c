#include "formats/csv_report.h"

#include "formats/timestamp.h"

#include <math.h>
#include <string.h>

/* A spreadsheet runs a cell that starts with one of these as a formula. */
static bool starts_a_formula(const char *text)
{
    const char first = text[strspn(text, " \"")];

    return first && strchr("=+-@", first);
}

static void add_text(struct buffer *out, const char *text)
{
    const bool needs_quotes = strpbrk(text, ",;\"");

    buffer_text(out, needs_quotes ? ",\"" : ",");
    buffer_text(out, starts_a_formula(text) ? "'" : "");
    for (const char *mark = NULL; (mark = strpbrk(text, "\";")); text = mark + 1) {
        buffer_add(out, text, (size_t)(mark + 1 - text));
        /* Where spreadsheets part cells at semicolons, they do so inside these quotes too. */
        buffer_text(out, *mark == '"' ? "\"" : starts_a_formula(mark + 1) ? "'" : "");
    }
    buffer_text(out, text);
    buffer_text(out, needs_quotes ? "\"" : "");
}

static void add_numbers(struct buffer *out, const struct metric_table *table, const double *values)
{
    for (size_t i = 0; i < table->count; i++) {
        buffer_add(out, ",", 1);
        if (isfinite(values[i]))
            buffer_number(out, values[i], table->rows[i].decimals);
    }
}

void csv_heading(struct buffer *out)
{
    buffer_text(out, CSV_START "uuid,name,state,job,user,cause");
    for (size_t i = 0; i < gpu_metrics.count; i++)
        buffer_printf(out, ",%s", gpu_metrics.rows[i].name);
    for (size_t i = 0; i < node_metrics.count; i++)
        buffer_printf(out, ",node.%s", node_metrics.rows[i].name);
    buffer_text(out, "\n");
}

/* The one that holds the most of the GPU's memory, or NULL. */
static const struct proc *main_process(const struct snapshot *snapshot, int gpu_index)
{
    const struct proc *largest = NULL;

    for (const struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++)
        if (proc->gpu_index == gpu_index && (!largest || proc->value[PROC_VRAM] > largest->value[PROC_VRAM]))
            largest = proc;
    return largest;
}

void csv_rows(struct buffer *out, const struct report *report, bool is_dated)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct words ts = timestamp_format(is_dated ? snapshot->ts : NAN);

    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];
        const struct proc *proc = main_process(snapshot, gpu->index);
        const struct job *job = proc ? snapshot_job(snapshot, proc->job_id) : NULL;

        buffer_text(out, ts.text);
        add_text(out, snapshot->host);
        buffer_printf(out, ",%d", gpu->index);
        add_text(out, gpu->uuid);
        add_text(out, gpu->name);
        add_text(out, gpu_state_names[gpu->state]);
        add_text(out, job ? job->name : proc ? proc->cmd : "");
        add_text(out, proc ? proc->user : "");
        add_text(out, report->verdicts[i].hint ? report->verdicts[i].hint->name : "");
        add_numbers(out, &gpu_metrics, gpu->value);
        add_numbers(out, &node_metrics, snapshot->node);
        buffer_text(out, "\n");
    }
}
