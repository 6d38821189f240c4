#include "diagnose/fleet_parts.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <string.h>

enum { HELD_MB = 1024 };

static bool has_word(const char *name, const char *const *words)
{
    while (*words && !strstr(name, *words))
        words++;
    return *words != NULL;
}

/* Pods of one job are named alike: llama-master-0, llama-worker-3, llama-0, or llama-3-x7k2p from an indexed Job. */
static bool name_pod_group(struct part *part, const struct job *job)
{
    static const char *const roles[] = { "-worker", "-master", "-launcher" };
    static const char *const training[] = { "train", "finetun", NULL };
    static const char *const serving[] = { "serve", "serving", "infer", "vllm", "sglang", NULL };
    char name[JOB_ID_SIZE];
    bool numbered = false;

    TEXT_COPY(name, job->name);
    for (int cuts = 0; cuts < 2 && !numbered && strrchr(name, '-'); cuts++) {
        char *last = strrchr(name, '-');
        const size_t digits = strspn(last + 1, "0123456789");

        numbered = digits > 0 && digits < 5 && !last[1 + digits];
        if (!numbered && strlen(last + 1) != 5)
            return false;
        *last = '\0';
    }
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        char *last = strrchr(name, '-');

        if (last && text_equal(last, roles[i])) {
            *last = '\0';
            part->in_step = true;
        }
    }
    part->in_step = (part->in_step || has_word(name, training)) && !has_word(name, serving);
    TEXT_FORMAT(part->job, "%s%s%s", name, job->pod_namespace[0] ? " in " : "", job->pod_namespace);
    return numbered;
}

static bool name_job(struct part *part, const struct job *job)
{
    part->in_step = job->kind == JOB_SLURM;
    TEXT_COPY(part->job, job->name);
    return job->kind == JOB_SLURM || (job->kind == JOB_POD && name_pod_group(part, job));
}

static void measure_peaks(struct part *part)
{
    const struct snapshot *snapshot = part->node->own.report.snapshot;

    part->peak_load = part->peak_power = NAN;
    for (size_t look = 0; look < part->node->look_count; look++) {
        double load = 0, power = 0;

        for (size_t i = 0; i < snapshot->gpu_count; i++) {
            if (gpu_set_has(&part->gpus, snapshot->gpus[i].index)) {
                load += part->node->looks[i * MOST_LOOKS + look].load;
                power += part->node->looks[i * MOST_LOOKS + look].power;
            }
        }
        part->peak_load = fmax(part->peak_load, load / part->count);
        part->peak_power = fmax(part->peak_power, power / part->count);
    }
}

/* False when a reading is missing, or the GPUs hold no work. */
static bool measure(struct part *part)
{
    const struct snapshot *snapshot = part->node->own.report.snapshot;

    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];
        const struct pace *pace = &part->node->paces[i];

        if (!gpu_set_has(&part->gpus, gpu->index))
            continue;
        part->count++;
        part->load += pace->load;
        part->power += pace->power;
        part->memory += gpu->value[GPU_VRAM_USED];
        if (!part->slowest || pace->clock < part->clock) {
            part->slowest = gpu;
            part->clock = pace->clock;
        }
    }
    part->load /= part->count;
    measure_peaks(part);
    part->power /= part->count;
    part->memory /= part->count;
    return part->slowest && part->slowest->name[0] && !isnan(part->load) && !(part->memory < HELD_MB);
}

void add_parts(struct part **parts, size_t *count, struct fleet_node *node)
{
    const struct snapshot *snapshot = node->own.report.snapshot;
    const size_t first = *count;
    size_t kept = first;

    for (const struct job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count; job++) {
        struct part part = { .node = node, .local = job };
        size_t at = first;

        if (!name_job(&part, job))
            continue;
        while (at < *count && !text_equal((*parts)[at].job, part.job))
            at++;
        if (at == *count)
            *APPEND(*parts, *count) = part;
        gpu_set_merge(&(*parts)[at].gpus, &job->gpus);
    }
    for (size_t i = first; i < *count; i++)
        if (measure(&(*parts)[i]))
            (*parts)[kept++] = (*parts)[i];
    *count = kept;
}
