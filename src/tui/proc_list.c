#include "tui/proc_list.h"

#include "model/alloc.h"
#include "tui/figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const field_names[FIELD_COUNT] = { "pid", "user", "job", "gpu", "busy", "vram", "cpu", "rss", "command" };
const char *const grouping_names[GROUPING_COUNT] = { "none", "job", "user" };

/* qsort passes no context. */
static struct proc_order sorting;

bool proc_order_descends(struct proc_order order)
{
    return (order.sort >= FIELD_BUSY && order.sort <= FIELD_RSS) != order.reversed;
}

/* Unknown only when both are. */
static double sum_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static struct proc_row *row_for(struct proc_list *list, const struct snapshot *snapshot, const struct proc *proc)
{
    /* Pid 0 stands for any process that cannot be seen, so two of them are not one. */
    for (size_t i = 0; proc->pid > 0 && i < list->count; i++)
        if (list->rows[i].proc->pid == proc->pid && list->rows[i].proc->start == proc->start)
            return &list->rows[i];

    struct proc_row *row = &list->rows[list->count++];

    *row = (struct proc_row){ .proc = proc,
                              .job = snapshot_job(snapshot, proc->job_id),
                              .user = proc->user,
                              .group = "",
                              .processes = 1,
                              .busy_sum = NAN,
                              .vram_mb = NAN,
                              .cpu_pct = proc->value[PROC_CPU],
                              .rss_mb = proc->value[PROC_RSS] };
    return row;
}

static void add_use(struct proc_row *row, double busy, double vram_mb)
{
    row->busy_sum = sum_known(row->busy_sum, busy);
    row->busy = row->busy_sum / (double)gpu_set_count(&row->gpus);
    row->vram_mb = sum_known(row->vram_mb, vram_mb);
}

static bool matches(const struct proc_row *row, const char *filter)
{
    const struct proc *proc = row->proc;
    const struct words pid = figure(proc->pid, "");
    const char *texts[] = { proc->cmd, proc->user,      pid.text,       row->job ? row->job->name : "",
                            proc->pod, proc->slurm_job, proc->container };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcasestr(texts[i], filter))
            return true;
    return false;
}

static const char *text_of(const struct proc_row *row, enum field field)
{
    if (field == FIELD_USER)
        return row->user;
    if (field == FIELD_JOB)
        return row->job ? row->job->name : "";
    return field == FIELD_COMMAND && row->proc ? row->proc->cmd : "";
}

static double number_of(const struct proc_row *row, enum field field)
{
    switch (field) {
    case FIELD_PID:
        return row->proc ? row->proc->pid : row->job ? row->job->pid : 0;
    case FIELD_GPU:
        return gpu_set_next(&row->gpus, -1);
    case FIELD_BUSY:
        return row->busy;
    case FIELD_VRAM:
        return row->vram_mb;
    case FIELD_CPU:
        return row->cpu_pct;
    case FIELD_RSS:
        return row->rss_mb;
    default:
        return 0;
    }
}

static int compare_numbers(const struct proc_row *a, const struct proc_row *b, enum field field)
{
    const double first = number_of(a, field), second = number_of(b, field);

    return (first > second) - (first < second);
}

static int compare_rows(const void *left, const void *right)
{
    const struct proc_row *a = left, *b = right;
    /* Unknown goes last, whichever way the order runs. */
    const int unknown = !!isnan(number_of(a, sorting.sort)) - !!isnan(number_of(b, sorting.sort));
    int order = compare_numbers(a, b, sorting.sort);

    if (unknown)
        return unknown;
    order = order ? order : strcmp(text_of(a, sorting.sort), text_of(b, sorting.sort));
    if (order)
        return proc_order_descends(sorting) ? -order : order;
    order = compare_numbers(a, b, FIELD_PID);
    return order ? order : strcmp(a->group, b->group);
}

static struct proc_row *heading_for(struct proc_list *headings, const char *group, const struct job *job,
                                    const char *user)
{
    for (size_t i = 0; i < headings->count; i++)
        if (text_equal(headings->rows[i].group, group))
            return &headings->rows[i];

    struct proc_row *heading = APPEND(headings->rows, headings->count);

    *heading = (struct proc_row){ .job = job,
                                  .user = user,
                                  .group = group,
                                  .busy_sum = NAN,
                                  .busy = NAN,
                                  .vram_mb = NAN,
                                  .cpu_pct = NAN,
                                  .rss_mb = NAN };
    return heading;
}

/* A job's own totals count its workers too, and a job may hold no GPU process at all. */
static void add_job_totals(struct proc_list *headings, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        struct proc_row *heading = heading_for(headings, job->id, job, job->user);

        gpu_set_merge(&heading->gpus, &job->gpus);
        heading->vram_mb = isnan(heading->vram_mb) ? job->value[JOB_VRAM] : heading->vram_mb;
        heading->cpu_pct = isnan(job->value[JOB_CPU]) ? heading->cpu_pct : job->value[JOB_CPU];
        heading->rss_mb = isnan(job->value[JOB_RSS]) ? heading->rss_mb : job->value[JOB_RSS];
    }
}

static void group_rows(struct proc_list *list, const struct snapshot *snapshot, bool by_job)
{
    struct proc_list headings = { 0 };

    for (size_t i = 0; i < list->count; i++) {
        struct proc_row *row = &list->rows[i];

        row->group = by_job ? row->proc->job_id : row->user;

        struct proc_row *heading = heading_for(&headings, row->group, by_job ? row->job : NULL, row->user);

        heading->processes++;
        gpu_set_merge(&heading->gpus, &row->gpus);
        add_use(heading, row->busy_sum, row->vram_mb);
        heading->cpu_pct = sum_known(heading->cpu_pct, row->cpu_pct);
        heading->rss_mb = sum_known(heading->rss_mb, row->rss_mb);
    }
    if (by_job && list->matches == list->processes)
        add_job_totals(&headings, snapshot);
    if (headings.count == 0)
        return;
    qsort(headings.rows, headings.count, sizeof *headings.rows, compare_rows);

    struct proc_row *rows = alloc_resized(NULL, list->count + headings.count, sizeof *rows);
    size_t count = 0;

    for (size_t at = 0; at < headings.count; at++) {
        rows[count++] = headings.rows[at];
        for (size_t i = 0; i < list->count; i++)
            if (text_equal(list->rows[i].group, headings.rows[at].group))
                rows[count++] = list->rows[i];
    }
    free(headings.rows);
    free(list->rows);
    list->rows = rows;
    list->count = count;
}

void proc_list_build(struct proc_list *list, const struct snapshot *snapshot, struct proc_order order,
                     const char *filter)
{
    *list = (struct proc_list){ .rows = alloc_resized(list->rows, snapshot->proc_count, sizeof *list->rows) };
    for (size_t i = 0; i < snapshot->proc_count; i++) {
        const struct proc *proc = &snapshot->procs[i];
        struct proc_row *row = row_for(list, snapshot, proc);

        gpu_set_add(&row->gpus, proc->gpu_index);
        add_use(row, proc->value[PROC_UTIL], proc->value[PROC_VRAM]);
    }
    list->processes = list->count;
    for (size_t i = 0; i < list->processes; i++)
        if (!filter[0] || matches(&list->rows[i], filter))
            list->rows[list->matches++] = list->rows[i];
    list->count = list->matches;
    sorting = order;
    qsort(list->rows, list->count, sizeof *list->rows, compare_rows);
    if (order.grouping != GROUP_NONE)
        group_rows(list, snapshot, order.grouping == GROUP_JOB);
}

void proc_list_free(struct proc_list *list)
{
    free(list->rows);
}
