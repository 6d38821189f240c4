/* dcgm-exporter's series become snapshots by way of the reader of its scrapes. */
#include "formats/import/combine.h"
#include "formats/import/dcgm.h"
#include "formats/import/jobs.h"
#include "sources/prometheus/frames.h"

#include <stdlib.h>
#include <string.h>

static bool labels_change_at(const struct plot *plot, size_t frame)
{
    for (size_t i = 0; i < plot->tag_count; i++)
        if (frame == 0 || plot->tags[i].present[frame] != plot->tags[i].present[frame - 1])
            return true;
    return false;
}

/* Where a GPU has no workload, Prometheus's own `pod` label is left: the exporter's pod, which its target has too. */
static void drop_own_pod(struct prometheus_sample *sample, const char *own_pod)
{
    for (size_t i = 0; i < sample->label_count; i++)
        if (text_equal(sample->labels[i].name, "pod") && text_equal(sample->labels[i].value, own_pod))
            sample->labels[i].value = "";
}

/* Labels are costly to read and rarely change, so they make a form with no readings, which each frame copies. */
static void draw_form(struct sheet *form, const struct harvest *harvest, const struct plot *plot, size_t frame)
{
    const struct tag *target = harvest_target(harvest, plot);
    struct prometheus_sample sample = { 0 };

    if (target)
        tag_unpack(target, &sample);

    const char *own_pod = prometheus_label(&sample, "pod");

    sheet_free(form);
    sheet_init(form);
    sheet_begin(form, &dcgm_format);
    for (size_t i = 0; i < plot->tag_count; i++) {
        if (plot->tags[i].present[frame]) {
            tag_unpack(&plot->tags[i], &sample);
            drop_own_pod(&sample, own_pod);
            dcgm_add_sample(form, &sample);
        }
    }
}

static struct snapshot *copy_draft(const struct snapshot *draft)
{
    struct snapshot *snapshot = snapshot_new();

    for (size_t i = 0; i < draft->mig_count; i++)
        *snapshot_add_mig(snapshot, 0) = draft->migs[i];
    for (size_t i = 0; i < draft->job_count; i++) {
        const struct job *from = &draft->jobs[i];
        struct job *job = snapshot_add_job(snapshot, from->id);

        job->name = snapshot_text(snapshot, from->name);
        job->pod_namespace = snapshot_text(snapshot, from->pod_namespace);
        job->kind = from->kind;
        job->allocated = from->allocated;
    }
    return snapshot;
}

static struct snapshot *fill_form(const struct sheet *form, const struct plot *plot, size_t frame)
{
    const size_t count = form->reading_count;
    struct snapshot *snapshot = copy_draft(form->draft);
    struct reading *readings = alloc_resized(NULL, count, sizeof *readings);

    memcpy(readings, form->readings, count * sizeof *readings);
    for (size_t r = 0; r < plot->row_count; r++) {
        const struct row *row = &plot->rows[r];
        size_t at = (size_t)row->gpu < count && readings[row->gpu].gpu.index == row->gpu ? (size_t)row->gpu : 0;

        while (at < count && readings[at].gpu.index != row->gpu)
            at++;
        if (at < count && !isnan(row->values[frame]))
            dcgm_set_value(snapshot, &readings[at], row->mig, row->field, row->values[frame]);
    }
    /* A card that was swapped has two UUIDs for a while, and its readings went to the first. */
    for (size_t i = 0; i < count; i++)
        if (!snapshot_gpu(snapshot, readings[i].gpu.index))
            combine_add_gpu(snapshot, reading_finish(&readings[i]));
    free(readings);
    jobs_derive(snapshot, NULL);
    return snapshot;
}

/* Whether the GPU was reported before, with another last Xid. Until its first, it may have no series of them. */
static bool is_new_xid(const struct frames *earlier, const struct gpu *gpu)
{
    bool was_reported = false;

    for (size_t i = earlier->count; i-- > 0;) {
        const struct gpu *before = snapshot_gpu(earlier->snapshots[i], gpu->index);

        if (before && !isnan(before->value[GPU_LAST_XID]))
            return before->value[GPU_LAST_XID] != gpu->value[GPU_LAST_XID];
        was_reported |= before && before->state == GPU_OK;
    }
    return was_reported;
}

/* The exporter's last Xid has no time, and outlasts recovery. But one that changes has just happened. */
static void note_new_xid(struct snapshot *snapshot, const struct gpu *gpu, const struct frames *earlier, double ts)
{
    const double code = gpu->value[GPU_LAST_XID];

    if (!(code >= 1 && is_new_xid(earlier, gpu)))
        return;

    struct marker marker = { .ts = ts, .kind = MARKER_XID, .code = (int)code, .count = 1 };

    TEXT_COPY(marker.pci, gpu->pci);
    TEXT_FORMAT(marker.msg, "dcgm-exporter's last Xid for GPU %d became %d", gpu->index, marker.code);
    marker_list_add(&snapshot->markers, &marker);
}

static void follow_on(struct snapshot *snapshot, const struct frames *earlier, double ts)
{
    const struct snapshot *previous = earlier->snapshots[earlier->count - 1];

    for (size_t i = 0; i < previous->gpu_count; i++) {
        const struct gpu *gpu = snapshot_gpu(snapshot, previous->gpus[i].index);

        if (gpu) {
            note_new_xid(snapshot, gpu, earlier, ts);
            continue;
        }

        struct gpu gone = previous->gpus[i];

        gone.state = GPU_STALE;
        TEXT_COPY(gone.detail, "dcgm-exporter has stopped reporting it");
        metric_set_unknown(gone.value, GPU_METRIC_COUNT);
        combine_add_gpu(snapshot, &gone);
    }
}

void frames_of_exporter(struct frames *frames, const struct harvest *harvest, const struct plot *plot)
{
    struct sheet form;

    sheet_init(&form);
    for (size_t frame = 0; frame < harvest->grid.frames; frame++) {
        if (labels_change_at(plot, frame))
            draw_form(&form, harvest, plot, frame);
        if (form.reading_count == 0)
            continue;

        struct snapshot *snapshot = fill_form(&form, plot, frame);

        if (frames->count > 0)
            follow_on(snapshot, frames, fmin(grid_time(&harvest->grid, frame), plot->ts));
        frames_add(frames, snapshot, harvest, plot, frame);
    }
    sheet_free(&form);
}
