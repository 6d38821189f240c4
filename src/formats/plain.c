#include "formats/plain.h"

#include "formats/timestamp.h"

#include <math.h>
#include <string.h>

const char *const status_labels[STATUS_COUNT] = {
    [STATUS_OK] = "OK: ",
    [STATUS_WARNING] = "WARNING: ",
    [STATUS_CRITICAL] = "CRITICAL: ",
    [STATUS_UNKNOWN] = "UNKNOWN: ",
};

static struct words figure(double value, const char *unit)
{
    struct words words = { "-" };

    if (!isnan(value))
        TEXT_FORMAT(words.text, "%.0f%s", value, unit);
    return words;
}

static struct words part_of(double part, double whole, const char *unit)
{
    struct words words = figure(part, unit);

    if (!isnan(part) && !isnan(whole))
        TEXT_FORMAT(words.text, "%.0f/%.0f%s", part, whole, unit);
    return words;
}

/* Text in a column of that width, cut where it is too long, and two spaces. */
static void cell(struct buffer *out, const char *text, size_t width)
{
    char cut[128];

    TEXT_COPY(cut, text[0] ? text : "-");
    for (size_t size = strlen(cut); text_width(cut, strlen(cut)) > width; size--)
        text_copy(cut, size, text);
    buffer_printf(out, "%s%*s", cut, (int)(width - text_width(cut, strlen(cut)) + 2), "");
}

void plain_verdict(struct buffer *out, const struct report *report)
{
    if (report->snapshot->origin == ORIGIN_DEMO)
        buffer_printf(out, "DEMO: a simulated node, scenario %s\n", report->snapshot->scenario);
    buffer_printf(out, "%s%s\n", status_labels[report->status], report->headline);
    if (report->advice[0] && !(report->hint_count && text_equal(report->advice, report->hints[0].advice)))
        buffer_paragraph(out, "  ", report->advice, PLAIN_WIDTH);
}

static void write_gpu(struct buffer *out, const struct snapshot *snapshot, const struct gpu *gpu, const char *why)
{
    const double *v = gpu->value;

    buffer_printf(out, "%3d  ", gpu->index);
    cell(out, gpu_short_name(gpu), 18);
    buffer_printf(out, "%4s %4s %17s %4s %9s %8s  %s\n", figure(v[GPU_UTIL], "%").text,
                  figure(v[GPU_SM_ACTIVE], "%").text, part_of(v[GPU_VRAM_USED], v[GPU_VRAM_TOTAL], "MiB").text,
                  figure(v[GPU_TEMP], "C").text, part_of(v[GPU_POWER], v[GPU_POWER_LIMIT], "W").text,
                  figure(v[GPU_CLOCK], "MHz").text, why);
    for (const struct mig *mig = snapshot->migs; mig < snapshot->migs + snapshot->mig_count; mig++)
        if (mig->gpu_index == gpu->index)
            buffer_printf(out, "       MIG %-2d %-11s%4s %4s %17s\n", mig->instance, mig->profile, "-",
                          figure(mig->sm_active_pct, "%").text,
                          part_of(mig->vram_used_mb, mig->vram_total_mb, "MiB").text);
    if (gpu->detail[0])
        buffer_paragraph(out, "       ", gpu->detail, PLAIN_WIDTH);
}

static void write_gpus(struct buffer *out, const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;

    if (snapshot->gpu_count > 0)
        buffer_printf(out, "\nGPU  %-20s%4s %4s %17s %4s %9s %8s  WHY\n", "NAME", "BUSY", "SM", "MEMORY", "TEMP",
                      "POWER", "CLOCK");
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        write_gpu(out, snapshot, &snapshot->gpus[i], report->verdicts[i].why);
}

static void write_host(struct buffer *out, const struct snapshot *snapshot)
{
    const double *v = snapshot->node;

    buffer_printf(out, "\n%s at %s\n", snapshot->host[0] ? snapshot->host : "Host",
                  timestamp_format(snapshot->ts).text);
    /* Most other tools' files have nothing on the host, which their note says. */
    if (snapshot->origin == ORIGIN_FILE && isnan(v[NODE_CPU_USER]) && isnan(v[NODE_CPUS]) && isnan(v[NODE_MEM_TOTAL]))
        return;
    buffer_printf(out, "CPU %s of %s, I/O wait %s, memory %s of %s, swap %s\n",
                  figure(v[NODE_CPU_USER] + v[NODE_CPU_SYS], "%").text, figure(v[NODE_CPUS], "").text,
                  figure(v[NODE_CPU_IOWAIT], "%").text, words_for_bytes(v[NODE_MEM_TOTAL] - v[NODE_MEM_AVAILABLE]).text,
                  words_for_bytes(v[NODE_MEM_TOTAL]).text, words_for_bytes(v[NODE_SWAP_USED]).text);
}

static void write_procs(struct buffer *out, const struct snapshot *snapshot)
{
    if (snapshot->proc_count > 0)
        buffer_printf(out, "\n%7s  %-10s%-20sGPU %4s %9s %5s  COMMAND\n", "PID", "USER", "JOB", "BUSY", "VRAM", "CPU");
    for (const struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++) {
        const struct job *job = snapshot_job(snapshot, proc->job_id);
        char command[200];

        TEXT_COPY(command, proc->cmd[0] ? proc->cmd : "-");
        buffer_printf(out, "%7d  ", proc->pid);
        cell(out, proc->user, 8);
        cell(out, job ? job->name : "", 18);
        buffer_printf(out, "%3d %4s %9s %5s  %s\n", proc->gpu_index, figure(proc->value[PROC_UTIL], "%").text,
                      words_for_bytes(proc->value[PROC_VRAM] * MIB).text, figure(proc->value[PROC_CPU], "%").text,
                      command);
    }
}

void plain_hint(struct buffer *out, const struct hint *hint, double now)
{
    buffer_printf(out, "\n[%s] %s (confidence %.0f%%", severity_names[hint->severity], hint->name,
                  100 * hint->confidence);
    if (now - hint->since >= 1)
        buffer_printf(out, ", began %s ago", words_for_span(now - hint->since).text);
    if (now - hint->last_seen > 10 && hint->last_seen - hint->since >= 1)
        buffer_printf(out, ", last seen %s ago", words_for_span(now - hint->last_seen).text);
    buffer_text(out, ")\n");
    buffer_paragraph(out, "  ", hint->summary, PLAIN_WIDTH);
    for (size_t i = 0; i < hint->evidence_count; i++)
        buffer_paragraph(out, "  - ", hint->evidence[i].msg, PLAIN_WIDTH);
    buffer_paragraph(out, "  Do: ", hint->advice, PLAIN_WIDTH);
}

void plain_source(struct buffer *out, const struct source_status *source)
{
    char label[64], text[sizeof source->detail + sizeof source->remedy];

    TEXT_FORMAT(label, "  %-11s %-9s", source->name, source_state_names[source->state]);
    TEXT_FORMAT(text, "%s%s%s", source->detail, source->detail[0] && source->remedy[0] ? ". " : "", source->remedy);
    buffer_paragraph(out, label, text, PLAIN_WIDTH);
}

static bool is_from_file(const struct snapshot *snapshot)
{
    return snapshot->origin == ORIGIN_FILE || snapshot->recorded;
}

/* What the verdict could not take into account. */
static void write_gaps(struct buffer *out, const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const char *heading = "\nNot fully read:\n";
    char pending[1024] = "";

    for (size_t i = 0; i < snapshot->source_count; i++) {
        const enum source_state state = snapshot->sources[i].state;

        if (state != SOURCE_OK && (state != SOURCE_ABSENT || snapshot->gpu_count == 0)) {
            buffer_text(out, heading);
            plain_source(out, &snapshot->sources[i]);
            heading = "";
        }
    }
    for (size_t i = 0; i < report->pending_count; i++)
        TEXT_APPEND(pending, "%s%s", report->pending[i], i + 1 < report->pending_count ? ", " : ".");
    if (pending[0]) {
        buffer_text(out, is_from_file(snapshot) ? "\nThese rules needed a longer period:\n"
                                                : "\nThese rules needed more time (watch longer with --for):\n");
        buffer_paragraph(out, "  ", pending, PLAIN_WIDTH);
    }
}

void plain_findings(struct buffer *out, const struct report *report)
{
    for (size_t i = 0; i < report->hint_count; i++)
        plain_hint(out, &report->hints[i], is_from_file(report->snapshot) ? NAN : report->snapshot->ts);
    write_gaps(out, report);
}

void plain_report(struct buffer *out, const struct report *report)
{
    plain_verdict(out, report);
    write_gpus(out, report);
    write_host(out, report->snapshot);
    write_procs(out, report->snapshot);
    plain_findings(out, report);
}

void plain_check(struct buffer *out, const struct report *report)
{
    plain_verdict(out, report);
    plain_findings(out, report);
}
