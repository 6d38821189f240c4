#include "formats/prometheus_report.h"

#include "formats/exposition.h"
#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>

/* A GPU, job or port, or the node. */
struct subject {
    struct buffer labels;
    const double *values;
};

struct scrape {
    struct exposition to;
    const struct report *report;
    const struct snapshot *snapshot;
    struct subject *gpus; /* as in the snapshot */
    struct buffer labels;
};

/* Bit by bit. These are public, unlike the words of throttle_reason_names. */
static const char *const throttle_labels[THROTTLE_REASON_COUNT] = {
    "idle",       "application_clocks", "power_cap",   "hw_slowdown",   "sync_boost",
    "sw_thermal", "hw_thermal",         "power_brake", "display_clock",
};

struct workload workload_of(const struct snapshot *snapshot, const struct job *job)
{
    const char *pod = job->kind == JOB_POD ? text_after(job->name, "pod/") : NULL;
    const char *slurm_job = job->kind == JOB_SLURM ? text_after(job->name, "slurm/") : NULL;
    struct workload workload = { pod ? pod : "", job->pod_namespace, "", slurm_job ? slurm_job : "" };

    for (size_t i = snapshot->proc_count; i-- > 0;) {
        const struct proc *proc = &snapshot->procs[i];

        if (text_equal(proc->job_id, job->id)) {
            workload.pod = proc->pod[0] ? proc->pod : workload.pod;
            workload.container = proc->container[0] ? proc->container : workload.container;
            workload.slurm_job = proc->slurm_job[0] ? proc->slurm_job : workload.slurm_job;
        }
    }
    workload.container = job->pod_container[0] ? job->pod_container : workload.container;
    return workload;
}

bool job_has_gpu(const struct job *job, int index)
{
    return gpu_set_has(&job->gpus, index) || gpu_set_has(&job->allocated, index);
}

static void free_subjects(struct subject *subjects, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_free(&subjects[i].labels);
    free(subjects);
}

static void expose_table(struct scrape *s, const struct metric_table *table, const struct subject *subjects,
                         size_t count)
{
    for (size_t id = 0; id < table->count; id++) {
        const struct metric_series series = metric_series(table, id);
        char help[200];

        metric_series_help(&table->rows[id], help, sizeof help);
        (series.is_counter ? expose_counter : expose_gauge)(&s->to, series.name, help);
        for (size_t i = 0; i < count; i++)
            expose_sample(&s->to, &subjects[i].labels, subjects[i].values[id] * series.scale);
    }
}

/* A sample for each name, which is 1 where its bit is set. */
static void expose_bits(struct scrape *s, const struct buffer *whose, const char *label, const char *const *names,
                        size_t count, unsigned bits)
{
    for (size_t i = 0; i < count; i++) {
        labels_begin(&s->labels, whose);
        label_add(&s->labels, label, names[i]);
        expose_sample(&s->to, &s->labels, bits >> i & 1);
    }
}

static void expose_node(struct scrape *s)
{
    const struct snapshot *snapshot = s->snapshot;
    struct buffer source = { 0 };

    expose_gauge(&s->to, "gpuwhy_info", "The host's name and gpuwhy's version");
    labels_begin(&s->labels, NULL);
    label_add(&s->labels, "host", snapshot->host);
    label_add(&s->labels, "version", GPUWHY_VERSION);
    expose_sample(&s->to, &s->labels, 1);

    expose_gauge(&s->to, "gpuwhy_snapshot_timestamp_seconds", "When the readings were taken");
    expose_sample(&s->to, NULL, snapshot->ts);
    expose_gauge(&s->to, "gpuwhy_verdict", "1 for the node's status");
    expose_bits(s, NULL, "status", status_names, STATUS_COUNT, 1U << s->report->status);

    expose_gauge(&s->to, "gpuwhy_source_state", "1 for the state that a source of readings is in");
    for (size_t i = 0; i < snapshot->source_count; i++) {
        labels_begin(&source, NULL);
        label_add(&source, "source", snapshot->sources[i].name);
        expose_bits(s, &source, "state", source_state_names, SOURCE_STATE_COUNT, 1U << snapshot->sources[i].state);
    }
    buffer_free(&source);
    expose_table(s, &node_metrics, &(struct subject){ .values = snapshot->node }, 1);
}

static const struct buffer *gpu_labels(const struct scrape *s, const struct gpu *gpu)
{
    return gpu ? &s->gpus[gpu - s->snapshot->gpus].labels : NULL;
}

static void expose_hint(struct scrape *s, const struct hint *hint)
{
    int index = gpu_set_next(&hint->gpus, -1);

    do {
        labels_begin(&s->labels, gpu_labels(s, index < 0 ? NULL : snapshot_gpu(s->snapshot, index)));
        label_add(&s->labels, "rule", hint->name);
        label_add(&s->labels, "category", hint->category);
        label_add(&s->labels, "severity", severity_names[hint->severity]);
        label_add(&s->labels, "hardware", hint->hardware ? "true" : "false");
        label_add(&s->labels, "job_id", hint->job_id);
        expose_sample(&s->to, &s->labels, 1);
    } while (index >= 0 && (index = gpu_set_next(&hint->gpus, index)) >= 0);
}

static void expose_events(struct scrape *s)
{
    const struct marker_list *markers = s->report->markers;
    const struct gpu *gpus[MAX_MARKERS];
    const size_t count = markers->count < MAX_MARKERS ? markers->count : MAX_MARKERS;

    for (size_t i = 0; i < count; i++)
        gpus[i] = markers->items[i].pci[0] ? snapshot_gpu_at(s->snapshot, markers->items[i].pci) : NULL;
    expose_counter(&s->to, "gpuwhy_events_total", "Events in the kernel's log since boot; code is an Xid's number");
    for (size_t i = 0; i < count; i++) {
        const struct marker *marker = &markers->items[i];
        double total = 0;

        for (size_t k = 0; k < count; k++)
            if (markers->items[k].kind == marker->kind && markers->items[k].code == marker->code && gpus[k] == gpus[i])
                total += markers->items[k].count;
        labels_begin(&s->labels, gpu_labels(s, gpus[i]));
        label_add(&s->labels, "kind", marker_kind_names[marker->kind]);
        if (marker->code != 0)
            label_add_number(&s->labels, "code", marker->code);
        expose_sample(&s->to, &s->labels, total);
    }
}

static void expose_gpus(struct scrape *s)
{
    const struct gpu *gpus = s->snapshot->gpus;
    const size_t count = s->snapshot->gpu_count;

    expose_gauge(&s->to, "gpuwhy_gpu_info", "What a GPU is");
    for (size_t i = 0; i < count; i++) {
        labels_begin(&s->labels, &s->gpus[i].labels);
        label_add(&s->labels, "name", gpus[i].name);
        label_add(&s->labels, "vendor", gpus[i].vendor);
        label_add(&s->labels, "pci", gpus[i].pci);
        label_add(&s->labels, "driver", gpus[i].driver);
        label_add(&s->labels, "driver_version", gpus[i].driver_version);
        expose_sample(&s->to, &s->labels, 1);
    }
    expose_gauge(&s->to, "gpuwhy_gpu_state", "1 for the state that a GPU is in");
    for (size_t i = 0; i < count; i++)
        expose_bits(s, &s->gpus[i].labels, "state", gpu_state_names, GPU_STATE_COUNT, 1U << gpus[i].state);
    expose_gauge(&s->to, "gpuwhy_gpu_verdict", "1 for a GPU's status");
    for (size_t i = 0; i < count; i++)
        expose_bits(s, &s->gpus[i].labels, "status", status_names, STATUS_COUNT, 1U << s->report->verdicts[i].status);
    expose_gauge(&s->to, "gpuwhy_gpu_throttled", "1 for each reason that a GPU's clocks are lowered");
    for (size_t i = 0; i < count; i++)
        if (!isnan(gpus[i].value[GPU_THROTTLE]))
            expose_bits(s, &s->gpus[i].labels, "reason", throttle_labels, THROTTLE_REASON_COUNT,
                        throttle_bits(gpus[i].value[GPU_THROTTLE]));
    expose_table(s, &gpu_metrics, s->gpus, count);
}

static void expose_mig(struct scrape *s, const struct mig *mig, double value)
{
    labels_begin(&s->labels, gpu_labels(s, snapshot_gpu(s->snapshot, mig->gpu_index)));
    label_add_number(&s->labels, "gpu_instance", mig->instance);
    label_add(&s->labels, "profile", mig->profile);
    expose_sample(&s->to, &s->labels, value);
}

static void expose_migs(struct scrape *s)
{
    const struct mig *migs = s->snapshot->migs;
    const size_t count = s->snapshot->mig_count;

    expose_gauge(&s->to, "gpuwhy_mig_vram_used_bytes", "A MIG instance's memory in use");
    for (size_t i = 0; i < count; i++)
        expose_mig(s, &migs[i], migs[i].vram_used_mb * MIB);
    expose_gauge(&s->to, "gpuwhy_mig_vram_total_bytes", "A MIG instance's memory");
    for (size_t i = 0; i < count; i++)
        expose_mig(s, &migs[i], migs[i].vram_total_mb * MIB);
    expose_gauge(&s->to, "gpuwhy_mig_sm_active_ratio", "Share of a MIG instance's multiprocessors that had work");
    for (size_t i = 0; i < count; i++)
        expose_mig(s, &migs[i], migs[i].sm_active_pct / 100);
}

static void label_workload(struct buffer *labels, const struct job *job, struct workload workload)
{
    label_add(labels, "job_id", job->id);
    label_add(labels, "pod", workload.pod);
    label_add(labels, "namespace", workload.pod_namespace);
    label_add(labels, "container", workload.container);
    label_add(labels, "slurm_job", workload.slurm_job);
}

static void expose_job_gpus(struct scrape *s, const struct job *job)
{
    const struct workload workload = workload_of(s->snapshot, job);

    for (size_t i = 0; i < s->snapshot->gpu_count; i++) {
        const int index = s->snapshot->gpus[i].index;

        if (job_has_gpu(job, index)) {
            labels_begin(&s->labels, &s->gpus[i].labels);
            label_workload(&s->labels, job, workload);
            expose_sample(&s->to, &s->labels, 1);
        }
    }
}

static void expose_jobs(struct scrape *s)
{
    const struct job *jobs = s->snapshot->jobs;
    const size_t count = s->snapshot->job_count < MOST_EXPOSED_JOBS ? s->snapshot->job_count : MOST_EXPOSED_JOBS;
    struct subject *subjects = alloc_zeroed(count, sizeof *subjects);

    expose_gauge(&s->to, "gpuwhy_job_info", "What a job is, and whose");
    for (size_t i = 0; i < count; i++) {
        labels_begin(&s->labels, NULL);
        label_workload(&s->labels, &jobs[i], workload_of(s->snapshot, &jobs[i]));
        label_add(&s->labels, "name", jobs[i].name);
        label_add(&s->labels, "kind", job_kind_names[jobs[i].kind]);
        label_add(&s->labels, "user", jobs[i].user);
        expose_sample(&s->to, &s->labels, 1);
        label_add(&subjects[i].labels, "job_id", jobs[i].id);
        subjects[i].values = jobs[i].value;
    }
    expose_gauge(&s->to, "gpuwhy_job_gpu", "1 for each GPU that a job holds or was given");
    for (size_t i = 0; i < count; i++)
        expose_job_gpus(s, &jobs[i]);
    expose_table(s, &job_metrics, subjects, count);
    free_subjects(subjects, count);
}

static void expose_ports(struct scrape *s)
{
    const size_t count = s->snapshot->port_count;
    struct subject *subjects = alloc_zeroed(count, sizeof *subjects);

    for (size_t i = 0; i < count; i++) {
        label_add(&subjects[i].labels, "port", s->snapshot->ports[i].name);
        subjects[i].values = s->snapshot->ports[i].value;
    }
    expose_table(s, &port_metrics, subjects, count);
    free_subjects(subjects, count);
}

void prometheus_report(struct buffer *out, const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    struct scrape s = { .to = { .out = out }, .report = report, .snapshot = snapshot };

    s.gpus = alloc_zeroed(snapshot->gpu_count, sizeof *s.gpus);
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];

        label_add_number(&s.gpus[i].labels, "gpu", gpu->index);
        label_add(&s.gpus[i].labels, "uuid", gpu->uuid[0] ? gpu->uuid : gpu->pci);
        s.gpus[i].values = gpu->value;
    }
    expose_node(&s);
    expose_gauge(&s.to, "gpuwhy_hint", "1 for each finding, on each GPU that it concerns");
    for (size_t i = 0; i < report->hint_count; i++)
        expose_hint(&s, &report->hints[i]);
    expose_events(&s);
    expose_gpus(&s);
    expose_migs(&s);
    expose_jobs(&s);
    expose_ports(&s);
    free_subjects(s.gpus, snapshot->gpu_count);
    buffer_free(&s.labels);
    exposition_free(&s.to);
}
