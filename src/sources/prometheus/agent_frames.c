/* An agent's gpuwhy_ series as snapshots. What its GPUs and jobs are is known only for the last moment. */
#include "formats/import/combine.h"
#include "model/text.h"
#include "sources/prometheus/frames.h"

#include <math.h>

#define LABEL(name) prometheus_label(sample, (name))

static struct gpu *gpu_of(struct snapshot *snapshot, int index)
{
    const struct gpu *gpu = snapshot_gpu(snapshot, index);

    return gpu ? &snapshot->gpus[gpu - snapshot->gpus] : NULL;
}

static struct job *job_of(struct snapshot *snapshot, const struct prometheus_sample *sample)
{
    const struct job *known = snapshot_job(snapshot, LABEL("job_id"));

    return known ? &snapshot->jobs[known - snapshot->jobs] : snapshot_add_job(snapshot, LABEL("job_id"));
}

/* Prometheus renames a label that clashes with one of the target's. */
static const char *own_label(const struct prometheus_sample *sample, const char *renamed)
{
    return LABEL(renamed)[0] ? LABEL(renamed) : LABEL(text_after(renamed, "exported_"));
}

static void take_gpu(struct snapshot *snapshot, const struct prometheus_sample *sample)
{
    struct gpu gpu;

    gpu_init(&gpu);
    gpu.index = spelled_count(LABEL("gpu"));
    if (gpu.index < 0 || gpu.index >= MAX_GPUS || snapshot_gpu(snapshot, gpu.index))
        return;
    /* A card without a UUID is labelled with its address. */
    TEXT_COPY(gpu.uuid, text_equal(LABEL("uuid"), LABEL("pci")) ? "" : LABEL("uuid"));
    TEXT_COPY(gpu.name, own_label(sample, "exported_name"));
    TEXT_COPY(gpu.vendor, LABEL("vendor"));
    TEXT_COPY(gpu.driver, LABEL("driver"));
    TEXT_COPY(gpu.driver_version, LABEL("driver_version"));
    pci_normalize(gpu.pci, LABEL("pci"));
    combine_add_gpu(snapshot, &gpu);
}

static void take_job(struct snapshot *snapshot, const struct prometheus_sample *sample)
{
    const int kind = text_index(LABEL("kind"), job_kind_names, JOB_KIND_COUNT);
    struct job *job = job_of(snapshot, sample);

    job->name = snapshot_text(snapshot, own_label(sample, "exported_name"));
    job->user = snapshot_text(snapshot, LABEL("user"));
    job->kind = kind < 0 ? JOB_PROCESS_TREE : (enum job_kind)kind;
    job->pod_namespace = snapshot_text(snapshot, kind == JOB_POD ? own_label(sample, "exported_namespace") : "");
}

static void take_source(struct snapshot *snapshot, const struct prometheus_sample *sample)
{
    const int state = text_index(LABEL("state"), source_state_names, SOURCE_STATE_COUNT);
    struct source_status *source = snapshot_add_source(snapshot, LABEL("source"));

    source->state = state < 0 ? SOURCE_FAILED : (enum source_state)state;
    TEXT_FORMAT(source->detail, "the agent gives its state as %s", source_state_names[source->state]);
}

static void take_event(struct snapshot *snapshot, const struct prometheus_sample *sample, double count)
{
    const int kind = text_index(LABEL("kind"), marker_kind_names, MARKER_KIND_COUNT);
    const struct gpu *gpu = snapshot_gpu(snapshot, spelled_count(LABEL("gpu")));
    const int code = spelled_count(LABEL("code"));

    if (kind < 0 || !(count >= 1 && count < 1e9))
        return;

    struct marker marker = { NAN, (enum marker_kind)kind, code < 0 ? 0 : code, .count = (unsigned)count };

    TEXT_COPY(marker.pci, gpu ? gpu->pci : "");
    TEXT_FORMAT(marker.msg, "counted by the agent: %s %s", marker_kind_names[kind], LABEL("code"));
    marker_list_add(&snapshot->markers, &marker);
}

static void take_fact(struct snapshot *snapshot, const struct prometheus_sample *sample, double value)
{
    struct gpu *gpu = gpu_of(snapshot, spelled_count(LABEL("gpu")));
    const int state = text_index(LABEL("state"), gpu_state_names, GPU_STATE_COUNT);

    if (text_equal(sample->name, "gpuwhy_job_info"))
        take_job(snapshot, sample);
    else if (text_equal(sample->name, "gpuwhy_job_gpu") && gpu)
        gpu_set_add(&job_of(snapshot, sample)->gpus, gpu->index);
    else if (text_equal(sample->name, "gpuwhy_gpu_state") && gpu && state >= 0)
        gpu->state = (enum gpu_state)state;
    else if (text_equal(sample->name, "gpuwhy_source_state"))
        take_source(snapshot, sample);
    else if (text_equal(sample->name, "gpuwhy_events_total"))
        take_event(snapshot, sample, value);
}

static struct snapshot *read_facts(const struct plot *plot)
{
    struct snapshot *snapshot = snapshot_new();
    struct prometheus_sample sample;

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < plot->tag_count; i++) {
            if (text_equal(plot->tags[i].packed, "gpuwhy_gpu_info") != (pass == 0))
                continue;
            tag_unpack(&plot->tags[i], &sample);
            if (pass == 0)
                take_gpu(snapshot, &sample);
            else
                take_fact(snapshot, &sample, plot->tags[i].value);
        }
    }
    return snapshot;
}

/* Returns whether there were any. */
static bool fill_readings(struct snapshot *snapshot, const struct plot *plot, size_t frame)
{
    bool any = false;

    for (size_t i = 0; i < plot->row_count; i++) {
        const struct row *row = &plot->rows[i];
        struct gpu *gpu = gpu_of(snapshot, row->gpu);

        if (isnan(row->values[frame]) || (row->gpu >= 0 && !(gpu && gpu->state == GPU_OK)))
            continue;
        (gpu ? gpu->value : snapshot->node)[row->column] = row->values[frame];
        any = true;
    }
    return any;
}

void frames_of_agent(struct frames *frames, const struct harvest *harvest, const struct plot *plot)
{
    const size_t last = harvest->grid.frames - 1;
    struct snapshot *now = read_facts(plot);

    for (size_t frame = 0; frame < last; frame++) {
        struct snapshot *snapshot = snapshot_new();

        for (size_t i = 0; i < now->gpu_count; i++) {
            *snapshot_add_gpu(snapshot) = now->gpus[i];
            snapshot->gpus[i].state = GPU_OK;
        }
        if (fill_readings(snapshot, plot, frame))
            frames_add(frames, snapshot, harvest, plot, frame);
        else
            snapshot_release(snapshot);
    }
    if (fill_readings(now, plot, last) || plot->tag_count > 0)
        frames_add(frames, now, harvest, plot, last);
    else
        snapshot_release(now);
}
