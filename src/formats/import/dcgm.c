#include "formats/import/dcgm.h"

#include <string.h>

enum { SERIES_SIZE = 512, MOST_JOBS = 4096 };

struct scrape {
    char first_series[SERIES_SIZE]; /* its name and labels */
    bool past_first_metric;
};

/* Prometheus renames a label that clashes with one of its own. */
static const char *workload_label(const struct prometheus_sample *sample, const char *name)
{
    char renamed[32];

    TEXT_FORMAT(renamed, "exported_%s", name);
    return prometheus_label(sample, prometheus_label(sample, renamed)[0] ? renamed : name);
}

static void take_workload(struct snapshot *draft, const struct prometheus_sample *sample, int index)
{
    const char *pod = workload_label(sample, "pod"), *space = workload_label(sample, "namespace");
    const char *slurm_job = prometheus_label(sample, "hpc_job");
    char id[96], name[96];

    if ((!slurm_job[0] && (!pod[0] || strstr(pod, "dcgm-exporter"))) || draft->job_count == MOST_JOBS)
        return;
    TEXT_FORMAT(name, "%s/%s", slurm_job[0] ? "slurm" : "pod", slurm_job[0] ? slurm_job : pod);
    TEXT_FORMAT(id, "%s%s%s", name, space[0] ? "@" : "", space);

    const struct job *known = snapshot_job(draft, id);
    struct job *job = known ? &draft->jobs[known - draft->jobs] : snapshot_add_job(draft, id);

    gpu_set_add(&job->allocated, index);
    if (known)
        return;
    job->name = snapshot_text(draft, name);
    job->kind = slurm_job[0] ? JOB_SLURM : JOB_POD;
    job->pod_namespace = snapshot_text(draft, space);
}

static struct reading *reading_for(struct sheet *sheet, const struct prometheus_sample *sample)
{
    static const char *const labels[] = { "modelName", "DCGM_FI_DRIVER_VERSION", "pci_bus_id" };
    struct gpu gpu = { .index = spelled_count(prometheus_label(sample, "gpu")) };

    TEXT_COPY(gpu.uuid, prometheus_label(sample, "uuid"));

    struct reading *reading = sheet_find(sheet, &gpu);

    if (reading || (gpu.index < 0 && !gpu.uuid[0]))
        return reading;
    reading = sheet_add(sheet);
    reading->gpu.index = gpu.index;
    TEXT_COPY(reading->gpu.uuid, gpu.uuid);
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        reading_set_named(reading, labels[i], prometheus_label(sample, labels[i]));
    return reading;
}

static struct mig *find_mig(struct snapshot *draft, int index, int instance)
{
    for (size_t i = 0; i < draft->mig_count; i++)
        if (draft->migs[i].gpu_index == index && draft->migs[i].instance == instance)
            return &draft->migs[i];
    return NULL;
}

static void take_mig(struct snapshot *draft, const struct prometheus_sample *sample, int index, int instance)
{
    if (instance < 0 || draft->mig_count == MAX_GPUS || find_mig(draft, index, instance))
        return;

    struct mig *mig = snapshot_add_mig(draft, index);

    mig->instance = instance;
    TEXT_COPY(mig->profile, prometheus_label(sample, "GPU_I_PROFILE"));
}

/* Under MIG, work and memory are each instance's, while the rest is the card's and is repeated for each. */
static void take_instance_value(struct reading *reading, struct mig *mig, const struct field *field, double value)
{
    reading->numbers[GPU_MIG] = 1;
    if (field->id == GPU_SM_ACTIVE && value >= 0 && value <= 1) {
        mig->sm_active_pct = value * field->factor;
    } else if (field->id == GPU_VRAM_USED && isnan(mig->vram_used_mb) && value >= 0 && value < MIB) {
        mig->vram_used_mb = value;
        reading->numbers[GPU_VRAM_USED] = fmax(0, reading->numbers[GPU_VRAM_USED]) + value;
    } else if (field->id >= GPU_TEMP && field->id < GPU_METRIC_COUNT) {
        reading_set_number(reading, field, value);
    }
}

void dcgm_set_value(struct snapshot *draft, struct reading *reading, int instance, const struct field *field,
                    double value)
{
    struct mig *mig = find_mig(draft, reading->gpu.index, instance);

    if (mig)
        take_instance_value(reading, mig, field, value);
    else
        reading_set_number(reading, field, value);
}

void dcgm_add_sample(struct sheet *sheet, const struct prometheus_sample *sample)
{
    const struct key key = key_of(sample->name);
    const struct field *field = field_find(&key);
    struct reading *reading = field ? reading_for(sheet, sample) : NULL;
    struct snapshot *draft = sheet->draft;
    const char *host = prometheus_label(sample, "hostname");

    if (!reading)
        return;

    const int instance = spelled_count(prometheus_label(sample, "GPU_I_ID"));

    take_mig(draft, sample, reading->gpu.index, instance);
    dcgm_set_value(draft, reading, instance, field, sample->value);
    take_workload(draft, sample, reading->gpu.index);
    if (!draft->host[0])
        TEXT_COPY(draft->host, host);
    else if (host[0] && !text_after(host, draft->host))
        sheet->caveat = "it holds the GPUs of several hosts, which were numbered as if they were one host's";
    if (isnan(draft->ts))
        draft->ts = counted_date(sample->ts);
}

static bool take_scrape_line(void *state, struct sheet *sheet, struct line *line)
{
    struct scrape *scrape = state;
    struct prometheus_sample sample;
    const char *labels_end = strrchr(line->text, '}');
    char series[SERIES_SIZE];

    /* Other exporters' samples may stand among these. */
    if (!spelled_after(line->text, "DCGM_"))
        return sheet->format == &dcgm_format && prometheus_parse_sample(line->text, &sample);
    text_clean(series, sizeof series, line->text, labels_end ? (size_t)(labels_end - line->text) : 0);
    if (!prometheus_parse_sample(line->text, &sample))
        return sheet_damage(sheet, line, "it is not a sample in Prometheus's format");

    const char *after_name = text_after(scrape->first_series, sample.name);
    const bool is_first_metric = after_name && *after_name == '{';

    /* When a scrape's first lines come again, so has the next scrape. */
    if (!sheet_is_drafting(sheet, &dcgm_format) ||
        (is_first_metric && (scrape->past_first_metric || text_equal(series, scrape->first_series)))) {
        sheet_begin(sheet, &dcgm_format);
        TEXT_COPY(scrape->first_series, series);
        scrape->past_first_metric = false;
    } else {
        scrape->past_first_metric |= !is_first_metric;
    }
    if (line->unterminated && isnan(sample.ts))
        sheet->caveat = MAY_BE_CUT;
    dcgm_add_sample(sheet, &sample);
    return true;
}

const struct format dcgm_format = {
    .title = "a dcgm-exporter scrape",
    .source = "dcgm-exporter",
    .interval_s = 30,
    .has_rows = true,
    .state_size = sizeof(struct scrape),
    .take = take_scrape_line,
};
