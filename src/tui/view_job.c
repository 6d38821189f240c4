/* One job: where its time goes, its limits, and its process tree. */
#include "model/alloc.h"
#include "tui/charts.h"
#include "tui/figures.h"
#include "tui/overlays.h"
#include "tui/page.h"

#include <math.h>
#include <stdlib.h>

enum { WIDEST_BAR = 100, DEEPEST_TREE = 16 };

/* Each has its own pattern as well as its own ink. */
struct portion {
    const char *name;
    double amount;
    uint32_t pattern;
    enum ink ink;
};

static void add_split(struct page *page, const char *label, const struct portion *portions, size_t count)
{
    struct screen *screen = &page->ui->screen;
    struct rect bar = page_labelled(page, label);
    const int width = smaller(bar.w, WIDEST_BAR), start = bar.x;
    double total = 0, so_far = 0;
    size_t known = 0;
    char legend[160] = "";

    for (size_t i = 0; i < count; i++) {
        total += fmax(0, portions[i].amount);
        known += !isnan(portions[i].amount);
    }
    /* A portion that alone is known would always be 100%. */
    if (known < 2 || !(total > 0 && isfinite(total))) {
        draw_in(screen, bar, INK_DIM, known < 2 || isnan(portions[0].amount) ? "not known" : "none is active");
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const struct portion *portion = &portions[i];

        so_far += fmax(0, portion->amount);
        screen_fill(screen, cut_left(&bar, start + (int)round(so_far / total * width) - bar.x), portion->pattern,
                    portion->ink);
        TEXT_APPEND(legend, "%s%s %s", i ? " · " : "", portion->name, figure(100 * portion->amount / total, "%").text);
    }
    page_fact(page, "", "%s", legend);
}

static void add_time(struct page *page, const struct job *job)
{
    const double *v = job->value;
    double load = 0, gpus = 0;

    for (int index = gpu_set_next(&job->gpus, -1); index >= 0; index = gpu_set_next(&job->gpus, index)) {
        const struct gpu *gpu = snapshot_gpu(page->ui->report->snapshot, index);

        if (gpu && !isnan(gpu_load(gpu))) {
            load += gpu_load(gpu);
            gpus++;
        }
    }

    const double busy = gpus > 0 ? load / gpus : NAN;
    const struct portion on_gpus[] = { { "busy", busy, U'▓', INK_WORK }, { "idle", 100 - busy, U'░', INK_DIM } };
    const struct portion on_host[] = {
        { "computing", v[JOB_CPU], U'▓', INK_POWER },
        { "waiting for CPU", v[JOB_CPU_WAIT], U'▒', INK_WARNING },
        { "for storage", v[JOB_IO_WAIT], U'░', INK_HEAT },
    };

    page_heading(page, "Where its time goes", "");
    add_split(page, "Its GPUs", on_gpus, COUNT_OF(on_gpus));
    add_split(page, "Its active threads", on_host, COUNT_OF(on_host));
}

static void add_limits(struct page *page, const struct job *job)
{
    const double *v = job->value;

    page_heading(page, "Use and limits", "");
    page_fact(page, "CPU", "%s in use, by %s", figure_in(v[JOB_CPU] / 100, "CPUs").text,
              figure(v[JOB_THREADS], " threads").text);
    if (isnan(v[JOB_CPU_QUOTA]))
        page_fact(page, "CPU quota", "none seen");
    else
        page_fact(page, "CPU quota", "%s, throttled in %s of periods", figure_in(v[JOB_CPU_QUOTA], "CPUs").text,
                  figure(v[JOB_THROTTLED], "%").text);
    if (!isnan(v[JOB_CPUS_ALLOWED]))
        page_fact(page, "May run on", "%s  %s", words_for_count(v[JOB_CPUS_ALLOWED], "CPU").text, job->cpu_list);
    if (!isnan(v[JOB_BUSIEST_THREAD]))
        page_fact(page, "Busiest thread", "%s  %s", figure(v[JOB_BUSIEST_THREAD], "%").text, job->busiest_thread);
    page_fact(page, "Competes with", "%s", job->rival);
    page_fact(page, "Memory", "%s on GPUs, %s on the host", figure_in(v[JOB_VRAM], "MiB").text,
              figure_in(v[JOB_RSS], "MiB").text);
    if (!isnan(v[JOB_MEM_LIMIT]))
        page_fact(page, "Memory limit", "%s, with %s charged", words_for_bytes(v[JOB_MEM_LIMIT]).text,
                  words_for_bytes(v[JOB_MEM_USED]).text);
    if (!isnan(v[JOB_SHM_TOTAL]))
        page_fact(page, "/dev/shm", "%s of %s", words_for_bytes(v[JOB_SHM_USED]).text,
                  words_for_bytes(v[JOB_SHM_TOTAL]).text);
    page_fact(page, "Storage", "reads %s, writes %s", figure_in(v[JOB_READ], "B/s").text,
              figure_in(v[JOB_WRITE], "B/s").text);
    page_fact(page, "Waits on", "%s", job->waits_on);
    page_fact(page, "Cgroup", "%s", job->cgroup);
}

static void add_history(struct page *page, const struct job *job)
{
    static const enum job_metric metrics[] = { JOB_CPU, JOB_CPU_WAIT, JOB_IO_WAIT, JOB_VRAM, JOB_RSS, JOB_READ };
    struct chart charts[COUNT_OF(metrics)];
    int count = 0;

    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        charts[count] = job_chart(page->ui, job->id, metrics[i]);
        if (metrics[i] == JOB_CPU) {
            charts[count].line = 100 * job->value[JOB_CPU_QUOTA];
            charts[count].line_label = "quota";
        }
        count += !isnan(job->value[metrics[i]]);
    }
    if (count > 0)
        page_heading(page, "History", charts_span(page->ui).text);
    page_charts(page, charts, count);
}

struct tree {
    const struct member **members; /* each is set to NULL once it is drawn */
    size_t count;
};

static void add_member(struct page *page, const struct member *member, const char *branches)
{
    enum { PID_WIDTH = 7, FIGURE_WIDTH = 7, NARROWEST_WITH_FIGURES = 44 };
    const struct snapshot *snapshot = page->ui->report->snapshot;
    struct screen *screen = &page->ui->screen;
    struct rect line = page_rows(page, 1);
    struct gpu_set gpus = { 0 };

    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (snapshot->procs[i].pid == member->pid)
            gpu_set_add(&gpus, snapshot->procs[i].gpu_index);
    draw_flush_right(screen, cut_left(&line, PID_WIDTH), INK_DIM, figure(member->pid, "").text);
    if (line.w >= NARROWEST_WITH_FIGURES) {
        draw_flush_right(screen, cut_left(&line, FIGURE_WIDTH), INK_TEXT, figure(member->cpu_pct, "%").text);
        draw_flush_right(screen, cut_left(&line, FIGURE_WIDTH), INK_TEXT, figure_size(member->rss_mb * MIB).text);
    }
    cut_left(&line, 2);
    draw_left(screen, &line, INK_LINE, branches);
    draw_left(screen, &line, gpu_set_count(&gpus) ? BOLD : INK_TEXT, member->name);
    if (gpu_set_count(&gpus)) {
        draw_left(screen, &line, INK_WORK, "  GPU ");
        draw_left(screen, &line, INK_WORK, figure_gpus(&gpus).text);
    }
    draw_left(screen, &line, INK_DIM,
              member->state == 'D'   ? "  blocked"
              : member->state == 'T' ? "  stopped"
              : member->state == 'Z' ? "  defunct"
                                     : "");
}

/* The first member not yet drawn with that parent, or the count. */
static size_t next_child(const struct tree *tree, int parent)
{
    size_t at = 0;

    while (at < tree->count && !(tree->members[at] && tree->members[at]->ppid == parent))
        at++;
    return at;
}

static void add_children(struct page *page, struct tree *tree, int parent, const char *trunk, int depth)
{
    for (size_t at = 0; depth < DEEPEST_TREE && (at = next_child(tree, parent)) < tree->count;) {
        const struct member *member = tree->members[at];
        char branches[DEEPEST_TREE * sizeof "│ " + 1];

        tree->members[at] = NULL;

        const bool last = next_child(tree, parent) == tree->count;

        TEXT_FORMAT(branches, "%s%s", trunk, last ? "└ " : "├ ");
        add_member(page, member, branches);
        TEXT_FORMAT(branches, "%s%s", trunk, last ? "  " : "│ ");
        add_children(page, tree, member->pid, branches, depth + 1);
    }
}

static bool has_parent(const struct tree *tree, const struct member *member)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i] && tree->members[i] != member && tree->members[i]->pid == member->ppid)
            return true;
    return false;
}

static void add_tree(struct page *page, const struct job *job)
{
    const struct snapshot *snapshot = page->ui->report->snapshot;
    struct tree tree = { 0 };

    for (size_t i = 0; i < snapshot->member_count; i++)
        if (text_equal(snapshot->members[i].job_id, job->id))
            *APPEND(tree.members, tree.count) = &snapshot->members[i];
    if (tree.count > 0)
        page_heading(page, "Process tree", "pid, CPU, host memory");
    /* The second pass takes what a cycle or a great depth left over. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < tree.count; i++) {
            const struct member *root = tree.members[i];

            if (!root || (pass == 0 && has_parent(&tree, root)))
                continue;
            tree.members[i] = NULL;
            add_member(page, root, "");
            add_children(page, &tree, root->pid, "", 0);
        }
    }
    free(tree.members);
}

/* The selected process, if it is of this job; else the job's first. */
static const struct proc *subject(const struct ui *ui)
{
    const struct snapshot *snapshot = ui->report->snapshot;
    const struct proc *first = NULL;

    for (size_t i = 0; i < snapshot->proc_count; i++) {
        const struct proc *proc = &snapshot->procs[i];

        if (proc->pid == ui->proc.pid && (!ui->job_id[0] || text_equal(proc->job_id, ui->job_id)))
            return proc;
        if (!first && ui->job_id[0] && text_equal(proc->job_id, ui->job_id))
            first = proc;
    }
    return first;
}

static void add_summary(struct page *page, const struct job *job)
{
    const struct report *report = page->ui->report;
    char aside[160];

    TEXT_FORMAT(aside, "%s · %s · GPU %s", job->runtime[0] ? job->runtime : job_kind_names[job->kind],
                job->user[0] ? job->user : "-", figure_gpus(&job->gpus).text);
    page_heading(page, job->name, aside);
    for (size_t i = 0; i < report->hint_count; i++)
        if (text_equal(report->hints[i].job_id, job->id))
            page_hint(page, i);
}

static void draw(struct ui *ui, struct rect body)
{
    const struct job *job = snapshot_job(ui->report->snapshot, ui->job_id);
    const struct proc *proc = subject(ui);
    struct page page = page_begin(ui, body, ui_scroll(ui));

    if (job) {
        add_summary(&page, job);
    } else {
        page_heading(&page, "Job", "");
        page_signed(&page, status_looks[STATUS_UNKNOWN], BOLD,
                    ui->past ? "History has nothing on this job at that time."
                    : proc   ? "This process's job cannot be seen from here."
                             : "This job has ended.");
    }
    if (proc) {
        char label[32];

        TEXT_FORMAT(label, "Pid %d", proc->pid);
        page_fact(&page, label, "%s", proc->cmd[0] ? proc->cmd : "-");
    }
    if (job) {
        add_time(&page, job);
        add_limits(&page, job);
        add_tree(&page, job);
        add_history(&page, job);
    }
    page_end(&page);
}

static bool press(struct ui *ui, int key)
{
    const struct snapshot *snapshot = ui->report->snapshot;
    const struct job *job = snapshot_job(snapshot, ui->job_id);
    const size_t count = snapshot->job_count, position = job ? (size_t)(job - snapshot->jobs) : 0;

    if ((key == KEY_TAB || key == KEY_BACK_TAB) && count > 0)
        TEXT_COPY(ui->job_id, snapshot->jobs[(position + (key == KEY_TAB ? 1 : count - 1)) % count].id);
    else if (key == 'x' && subject(ui))
        confirmation_open(ui, subject(ui));
    else
        return false;
    return true;
}

const struct view job_view = {
    .draw = draw,
    .press = press,
    .tips = (const struct key_tip[]){ { "Esc", "back", KEY_ESCAPE },
                                      { "Tab", "next job", KEY_TAB },
                                      { "↑↓", "scroll", KEY_DOWN },
                                      { "z", "zoom", 'z' },
                                      { "x", "signal", 'x' },
                                      { 0 } },
};
