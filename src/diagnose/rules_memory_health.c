/* Errors in a GPU's memory. */
#include "diagnose/counters.h"
#include "diagnose/vendors.h"

enum variant { REMAP_FAILED, UNCORRECTED, REPAIR_PENDING, CLIMBING, BAD_RECORDS, A_FEW };

static struct finding *found_errors(struct inquiry *q, const struct card *card, enum severity severity,
                                    enum variant variant)
{
    static const struct {
        enum gpu_metric metric;
        const char *noun, *rest;
    } counts[] = {
        { GPU_ECC_UNCORRECTED, "uncorrected error", " since the driver was loaded" },
        { GPU_ECC_CORRECTED, "corrected error", " since the driver was loaded" },
        { GPU_REMAP_UNCORRECTED, "row", " remapped after uncorrected errors" },
        { GPU_REMAP_CORRECTED, "row", " remapped after corrected errors" },
        { GPU_RETIRED_UNCORRECTED, "page", " retired after uncorrected errors" },
    };
    static const enum gpu_metric flags[] = { GPU_REMAP_FAILED, GPU_REMAP_PENDING, GPU_RETIRED_PENDING };
    struct finding *f = found_on_gpu(q, card, severity, (int)variant);

    f->weight = fmax(card->now[GPU_ECC_UNCORRECTED], card->now[GPU_ECC_CORRECTED]);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (card->now[flags[i]] > 0)
            cite_gpu(f, card, flags[i], 1, 1, "%s", gpu_metrics.rows[flags[i]].help);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (card->now[counts[i].metric] > 0)
            cite_gpu(f, card, counts[i].metric, card->now[counts[i].metric], NAN, "%s%s",
                     words_for_count(card->now[counts[i].metric], counts[i].noun).text, counts[i].rest);
    return f;
}

/* dcgm-exporter's defaults have no flag for a pending remap, but a new one is pending until a reset. */
static bool has_just_remapped(const struct card *card)
{
    enum { LATELY_S = 300 };

    return isnan(card->now[GPU_REMAP_PENDING]) && card->now[GPU_REMAP_UNCORRECTED] > 0 &&
           series_growth(card_last(card, TIER_FINE, LATELY_S), GPU_REMAP_UNCORRECTED).amount > 0;
}

static enum outcome check_ecc(struct inquiry *q, const struct card *card)
{
    const double *v = card->now;
    const struct growth corrected = growth_lately(card->recent, GPU_ECC_CORRECTED);
    const char *reset = vendor_words(q->scene->snapshot, card->gpu)->reset;
    struct finding *f = NULL;

    if (v[GPU_REMAP_FAILED] > 0) {
        f = found_errors(q, card, SEVERITY_CRITICAL, REMAP_FAILED);
        WHY(f, "memory failing");
        SUMMARY(f, "memory is failing, and a bad row could not be replaced");
        ADVICE(f, "Take the GPU out of service and have it replaced: a failed remap is grounds for a return.");
    } else if (v[GPU_ECC_UNCORRECTED] > 0) {
        f = found_errors(q, card, SEVERITY_CRITICAL, UNCORRECTED);
        WHY(f, "uncorrected ECC errors");
        SUMMARY(f, "memory had %s, which can crash or corrupt a job",
                words_for_count(v[GPU_ECC_UNCORRECTED], "uncorrected error").text);
        ADVICE(f, "Stop its jobs and reset the GPU: %s. If errors return after that, have the card replaced.", reset);
    } else if (v[GPU_REMAP_PENDING] > 0 || v[GPU_RETIRED_PENDING] > 0 || has_just_remapped(card)) {
        f = found_errors(q, card, SEVERITY_CRITICAL, REPAIR_PENDING);
        WHY(f, "bad memory: needs reset");
        SUMMARY(f, "bad memory was found, and stays in use until the GPU is reset");
        ADVICE(f, "Stop its jobs and reset the GPU: %s.", reset);
    } else if (grows_fast(q, corrected, T_ECC_RATE)) {
        f = found_errors(q, card, SEVERITY_WARNING, CLIMBING);
        WHY(f, "ECC errors climbing");
        SUMMARY(f, "corrected memory errors are climbing fast: %.0f in %s", corrected.amount,
                words_for_span(corrected.seconds).text);
        ADVICE(f,
               "No data is lost yet. Checkpoint the job, and when the GPU is free reset it: %s. If they go on, have "
               "the card replaced.",
               reset);
    } else if (card->gpu->fault == FAULT_BAD_INFOROM) {
        f = found_errors(q, card, SEVERITY_WARNING, BAD_RECORDS);
        WHY(f, "infoROM corrupted");
        SUMMARY(f, "the infoROM, which keeps the record of bad memory, is corrupted");
        ADVICE(f, "Power-cycle the machine. If it stays, ask the vendor to reflash or replace the card.");
        cite_fact(&f->hint, "fault", NAN, "the driver answers that the infoROM is corrupted");
    } else if (v[GPU_ECC_CORRECTED] > 0) {
        f = found_errors(q, card, SEVERITY_INFO, A_FEW);
        SUMMARY(f, "memory had %s, and lost nothing", words_for_count(v[GPU_ECC_CORRECTED], "corrected error").text);
        ADVICE(f, "Nothing to do, unless the count starts to climb.");
    }
    return f ? FOUND : isnan(v[GPU_ECC_CORRECTED]) && isnan(v[GPU_REMAP_FAILED]) ? BLIND : QUIET;
}

const struct rule gpu_ecc_errors = {
    .name = "gpu-ecc-errors",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 1,
    .check_gpu = check_ecc,
    .explains_its_job = true,
    .demotes = { &collective_stall },
    .severity = "Critical for uncorrected errors and a pending or failed remap; a warning for corrected errors that "
                "climb fast; info for a few.",
    .fires_on = "Uncorrected memory errors, a remap that is pending or failed, or corrected errors.",
    .quiet_on = "Lifetime totals, and rows that were remapped long ago.",
    .signals = "ecc_*_volatile, remapped_rows_*, retired_pages_*",
    .remedy = "Reset the GPU. Errors that return after a reset mean replacement.",
    .thresholds = { T_ECC_RATE },
};
