#include "formats/json_report.h"

#include "formats/json_writer.h"

#include <math.h>

/* A pid, code or start time of 0 stands for none. */
static void put_id(struct buffer *out, const char *key, double id)
{
    put_number(out, key, id > 0 ? id : NAN, 0);
}

static void put_state(struct buffer *out, char state)
{
    char text[8];

    text_clean(text, sizeof text, &state, state ? 1 : 0);
    put_text(out, "state", text);
}

static void put_source(struct buffer *out, const struct source_status *source)
{
    put_open(out, NULL, '{');
    put_text(out, "name", source->name);
    put_text(out, "state", source_state_names[source->state]);
    put_text(out, "fault", source_fault_names[source->fault]);
    put_text(out, "detail", source->detail);
    put_text(out, "remedy", source->remedy);
    put_close(out, '}');
}

static void put_mig(struct buffer *out, const struct mig *mig)
{
    put_open(out, NULL, '{');
    put_number(out, "instance", mig->instance >= 0 ? (double)mig->instance : NAN, 0);
    put_number(out, "compute_instance", mig->compute_instance >= 0 ? (double)mig->compute_instance : NAN, 0);
    put_text(out, "uuid", mig->uuid);
    put_text(out, "profile", mig->profile);
    put_number(out, "vram_used_mb", mig->vram_used_mb, 0);
    put_number(out, "vram_total_mb", mig->vram_total_mb, 0);
    put_number(out, "sm_active_pct", mig->sm_active_pct, 1);
    put_close(out, '}');
}

static void put_gpu(struct buffer *out, const struct snapshot *snapshot, const struct gpu *gpu,
                    const struct gpu_verdict *verdict)
{
    put_open(out, NULL, '{');
    put_number(out, "index", gpu->index, 0);
    put_text(out, "uuid", gpu->uuid);
    put_text(out, "name", gpu->name);
    put_text(out, "vendor", gpu->vendor);
    put_text(out, "driver", gpu->driver);
    put_text(out, "driver_version", gpu->driver_version);
    put_text(out, "pci", gpu->pci);
    put_text(out, "state", gpu_state_names[gpu->state]);
    put_text(out, "fault", gpu_fault_names[gpu->fault]);
    put_text(out, "detail", gpu->detail);
    put_text(out, "status", status_names[verdict->status]);
    put_text(out, "why", verdict->why);
    put_metrics(out, &gpu_metrics, gpu->value, false);
    put_open(out, "mig", '[');
    for (size_t i = 0; i < snapshot->mig_count; i++)
        if (snapshot->migs[i].gpu_index == gpu->index)
            put_mig(out, &snapshot->migs[i]);
    put_close(out, ']');
    put_close(out, '}');
}

static void put_health(struct buffer *out, const struct gpu *gpu)
{
    put_open(out, NULL, '{');
    put_number(out, "index", gpu->index, 0);
    put_metrics(out, &gpu_metrics, gpu->value, true);
    put_close(out, '}');
}

static void put_proc(struct buffer *out, const struct proc *proc)
{
    put_open(out, NULL, '{');
    put_number(out, "pid", proc->pid, 0);
    put_text(out, "user", proc->user);
    put_text(out, "cmd", proc->cmd);
    put_number(out, "gpu_index", proc->gpu_index, 0);
    put_metrics(out, &proc_metrics, proc->value, false);
    put_text(out, "container", proc->container);
    put_text(out, "pod", proc->pod);
    put_text(out, "job", proc->slurm_job);
    put_text(out, "job_id", proc->job_id);
    put_text(out, "kind", proc_kind_names[proc->kind]);
    put_state(out, proc->state);
    put_id(out, "start_ticks", (double)proc->start);
    put_number(out, "mig_instance", proc->mig_instance >= 0 ? (double)proc->mig_instance : NAN, 0);
    put_bool(out, "orphan", proc->orphan);
    put_close(out, '}');
}

static void put_member(struct buffer *out, const struct member *member)
{
    put_open(out, NULL, '{');
    put_number(out, "pid", member->pid, 0);
    put_id(out, "ppid", member->ppid);
    put_text(out, "name", member->name);
    put_state(out, member->state);
    put_id(out, "start_ticks", (double)member->start);
    put_number(out, "cpu_pct", member->cpu_pct, 1);
    put_number(out, "rss_mb", member->rss_mb, 0);
    put_number(out, "threads", member->threads, 0);
    put_close(out, '}');
}

static void put_job(struct buffer *out, const struct snapshot *snapshot, const struct job *job)
{
    put_open(out, NULL, '{');
    put_text(out, "id", job->id);
    put_text(out, "name", job->name);
    put_text(out, "user", job->user);
    put_text(out, "kind", job_kind_names[job->kind]);
    put_text(out, "runtime", job->runtime);
    put_text(out, "namespace", job->pod_namespace);
    put_text(out, "pod_container", job->pod_container);
    put_text(out, "cgroup", job->cgroup);
    put_id(out, "pid", job->pid);
    put_gpu_set(out, "gpus", &job->gpus);
    put_gpu_set(out, "allocated_gpus", &job->allocated);
    put_metrics(out, &job_metrics, job->value, false);
    put_text(out, "quota_cgroup", job->quota_cgroup);
    put_text(out, "cpu_list", job->cpu_list);
    put_text(out, "busiest_thread", job->busiest_thread);
    put_text(out, "rival", job->rival);
    put_text(out, "waits_on", job->waits_on);
    put_open(out, "processes", '[');
    for (size_t i = 0; i < snapshot->member_count; i++)
        if (text_equal(snapshot->members[i].job_id, job->id))
            put_member(out, &snapshot->members[i]);
    put_close(out, ']');
    put_close(out, '}');
}

static void put_port(struct buffer *out, const struct port *port)
{
    put_open(out, NULL, '{');
    put_text(out, "name", port->name);
    put_text(out, "model", port->model);
    put_text(out, "link_layer", port->link_layer);
    put_metrics(out, &port_metrics, port->value, false);
    put_close(out, '}');
}

static void put_marker(struct buffer *out, const struct marker *marker)
{
    put_open(out, NULL, '{');
    put_time(out, "ts", marker->ts);
    put_text(out, "kind", marker_kind_names[marker->kind]);
    put_text(out, "msg", marker->msg);
    put_open(out, "extra", '{');
    if (marker->process[0])
        put_text(out, "process", marker->process);
    if (marker->cgroup[0])
        put_text(out, "cgroup", marker->cgroup);
    put_close(out, '}');
    put_id(out, "code", marker->code);
    put_text(out, "pci", marker->pci);
    put_id(out, "pid", marker->pid);
    put_number(out, "count", marker->count, 0);
    put_id(out, "caused_by", marker->caused_by);
    put_bool(out, "fatal", marker->fatal);
    put_bool(out, "at_cgroup_limit", marker->limited);
    put_bool(out, "of_gpu_job", marker->gpu_job);
    put_close(out, '}');
}

static void put_evidence(struct buffer *out, const struct evidence *evidence)
{
    put_open(out, NULL, '{');
    put_text(out, "metric", evidence->metric);
    put_number(out, "value", evidence->value, 2);
    put_number(out, "threshold", evidence->threshold, 2);
    put_text(out, "unit", evidence->unit);
    put_text(out, "msg", evidence->msg);
    put_text(out, "scope", scope_names[evidence->scope]);
    put_number(out, "gpu", evidence->scope == SCOPE_GPU ? (double)evidence->gpu_index : NAN, 0);
    put_close(out, '}');
}

void json_hint(struct buffer *out, const char *key, const struct hint *hint)
{
    put_open(out, key, '{');
    put_text(out, "name", hint->name);
    put_text(out, "category", hint->category);
    put_text(out, "severity", severity_names[hint->severity]);
    put_number(out, "confidence", hint->confidence, 2);
    put_bool(out, "hardware", hint->hardware);
    put_text(out, "why", hint->why);
    put_text(out, "summary", hint->summary);
    put_text(out, "advice", hint->advice);
    put_time(out, "since", hint->since);
    put_time(out, "raised", hint->raised);
    put_time(out, "last_seen", hint->last_seen);
    put_gpu_set(out, "gpus", &hint->gpus);
    put_gpu_set(out, "waiting_gpus", &hint->waiting);
    put_open(out, "pids", '[');
    for (size_t i = 0; i < hint->pid_count; i++)
        put_number(out, NULL, hint->pids[i], 0);
    put_close(out, ']');
    put_text(out, "job_id", hint->job_id);
    put_open(out, "evidence", '[');
    for (size_t i = 0; i < hint->evidence_count; i++)
        put_evidence(out, &hint->evidence[i]);
    put_close(out, ']');
    put_close(out, '}');
}

static void put_verdict(struct buffer *out, const struct report *report)
{
    put_open(out, "verdict", '{');
    put_text(out, "status", status_names[report->status]);
    put_text(out, "headline", report->headline);
    put_text(out, "advice", report->advice);
    put_number(out, "watched_s", report->watched_s, 1);
    put_open(out, "pending", '[');
    for (size_t i = 0; i < report->pending_count; i++)
        put_text(out, NULL, report->pending[i]);
    put_close(out, ']');
    put_close(out, '}');
}

/* An array, with the statement run for each i below count. */
#define PUT_EACH(key, count, statement)  \
    put_open(out, (key), '[');           \
    for (size_t i = 0; i < (count); i++) \
        (statement);                     \
    put_close(out, ']')

void json_markers(struct buffer *out, const char *key, const struct marker_list *markers)
{
    PUT_EACH(key, markers->count, put_marker(out, &markers->items[i]));
}

void json_report_members(struct buffer *out, const struct report *report, const struct marker_list *markers)
{
    const struct snapshot *snapshot = report->snapshot;

    put_time(out, "ts", snapshot->ts);
    put_number(out, "schema", REPORT_SCHEMA, 0);
    put_text(out, "host", snapshot->host);
    put_text(out, "origin", origin_names[snapshot->origin]);
    put_text(out, "scenario", snapshot->scenario);
    put_number(out, "clock_s", snapshot->clock, 3);
    put_verdict(out, report);
    PUT_EACH("sources", snapshot->source_count, put_source(out, &snapshot->sources[i]));
    PUT_EACH("gpus", snapshot->gpu_count, put_gpu(out, snapshot, &snapshot->gpus[i], &report->verdicts[i]));
    PUT_EACH("health_signals", snapshot->gpu_count, put_health(out, &snapshot->gpus[i]));
    PUT_EACH("procs", snapshot->proc_count, put_proc(out, &snapshot->procs[i]));
    PUT_EACH("jobs", snapshot->job_count, put_job(out, snapshot, &snapshot->jobs[i]));
    PUT_EACH("rdma_ports", snapshot->port_count, put_port(out, &snapshot->ports[i]));
    put_open(out, "node", '{');
    put_metrics(out, &node_metrics, snapshot->node, false);
    put_close(out, '}');
    json_markers(out, "markers", markers);
    PUT_EACH("hints", report->hint_count, json_hint(out, NULL, &report->hints[i]));
}

void json_report(struct buffer *out, const struct report *report)
{
    put_open(out, NULL, '{');
    json_report_members(out, report, report->markers);
    put_close(out, '}');
    buffer_text(out, "\n");
}
