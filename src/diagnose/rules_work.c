/* What a busy GPU is busy with. */
#include "diagnose/signs.h"

enum { SM_FULL_PCT = 80, TENSOR_LONG_S = 60, FP64_PCT = 10, FEW_SMS_PCT = 50 };
enum { OCCUPANCY_RATIO = 3, LIGHT_PIPE_PCT = 5, LIGHT_DRAM_PCT = 30 };

static enum outcome check_memory_bound(struct inquiry *q, const struct card *card)
{
    if (isnan(card->now[GPU_MEM_UTIL]) && isnan(card->now[GPU_DRAM_ACTIVE]))
        return BLIND;
    if (!card->in_use || !card_is_memory_bound(q, card))
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_INFO, 0);
    const double time = series_mean(card->recent, GPU_MEM_UTIL), dram = series_mean(card->recent, GPU_DRAM_ACTIVE);
    const double tensor = series_mean(card->recent, GPU_TENSOR_ACTIVE);

    f->proven = q->scene->watched_s == 0;
    f->weight = fmax(time, dram);
    WHY(f, "memory-bound");
    SUMMARY(f, "limited by memory bandwidth, not arithmetic: memory is %.0f%% busy", isnan(dram) ? time : dram);
    ADVICE(f, "Do more with each byte: larger batches, quantized weights, fused kernels (torch.compile, "
              "FlashAttention). More power or a higher core clock will not help.");
    cite_gpu(f, card, GPU_DRAM_ACTIVE, dram, NAN, "%.0f%% of the memory bandwidth in use", dram);
    cite_gpu(f, card, GPU_MEM_UTIL, time, limit_of(q, T_MEMORY_BUSY), "memory read or written %.0f%% of the time",
             time);
    cite_gpu(f, card, GPU_TENSOR_ACTIVE, tensor, NAN, "tensor cores %.0f%% busy", tensor);
    cite_load(f, q, card, T_NONE);
    return FOUND;
}

const struct rule memory_bandwidth_bound = {
    .name = "memory-bandwidth-bound",
    .category = "workload_pattern",
    .confidence = 0.8,
    .check_gpu = check_memory_bound,
    .hold_s = 2,
    .absorbs = { &tensor_cores_idle },
    .severity = "info",
    .fires_on = "Memory is the busy part of the GPU; arithmetic is not.",
    .quiet_on = "An idle card's slow memory clock.",
    .signals = "dram_active_pct, mem_util_pct, tensor_active_pct, clocks_mhz",
    .remedy = "Larger batches, quantization, fused kernels.",
    .thresholds = { T_MEMORY_BUSY, T_LOADED },
};

static enum outcome check_video(struct inquiry *q, const struct card *card)
{
    const double encoder = series_mean(card->recent, GPU_ENCODER), decoder = series_mean(card->recent, GPU_DECODER);
    const double util = series_mean(card->recent, GPU_UTIL), fuller = fmax(encoder, decoder);

    if (isnan(fuller))
        return BLIND;
    if (!above(q, fuller, T_VIDEO_FULL) || util >= raise_or_keep(q, FEW_SMS_PCT, FEW_SMS_PCT + 15))
        return QUIET;

    const bool encodes = fuller == encoder;
    const char *engine = encodes ? "encoder" : "decoder";
    struct finding *f = found_on_gpu(q, card, SEVERITY_INFO, encodes);

    f->proven = q->scene->watched_s == 0;
    WHY(f, "video %s full", engine);
    SUMMARY(f, "limited by the video %s, which is %.0f%% busy while the rest has room", engine, fuller);
    ADVICE(f, encodes ? "Use a faster preset or a lower resolution, or spread the streams over more GPUs."
                      : "Decode fewer or smaller frames, or move some streams to the CPU or another GPU.");
    cite_gpu(f, card, encodes ? GPU_ENCODER : GPU_DECODER, fuller, limit_of(q, T_VIDEO_FULL), "%s %.0f%% busy", engine,
             fuller);
    cite_gpu(f, card, GPU_UTIL, util, NAN, "SMs %.0f%% busy", util);
    return FOUND;
}

const struct rule video_engine_bound = {
    .name = "video-engine-bound",
    .category = "workload_pattern",
    .confidence = 0.95,
    .check_gpu = check_video,
    .hold_s = 2,
    .severity = "info",
    .fires_on = "The encoder or decoder is full while the SMs idle.",
    .quiet_on = "A video engine with room to spare.",
    .signals = "enc_util_pct, dec_util_pct, util_pct",
    .remedy = "A faster preset, a lower resolution, or more GPUs.",
    .thresholds = { T_VIDEO_FULL },
};

/*
 * An SM counts as active with a single warp on it. Large matrix products run on few warps by design, so low occupancy
 * matters only when no pipe and no memory is kept busy either. Work that fills its SMs has a third or so of their
 * warp slots in use.
 */
static bool has_few_warps(const struct inquiry *q, const struct card *card)
{
    const struct series s = card->recent;
    const double occupancy = series_mean(s, GPU_SM_OCCUPANCY), ease = raise_or_keep(q, 1, 1.4);

    return occupancy >= 1 && below(q, OCCUPANCY_RATIO * occupancy, T_SM_LOW) &&
           series_mean(s, GPU_TENSOR_ACTIVE) < LIGHT_PIPE_PCT * ease &&
           !(series_mean(s, GPU_FP64_ACTIVE) >= LIGHT_PIPE_PCT * ease) &&
           series_mean(s, GPU_DRAM_ACTIVE) < LIGHT_DRAM_PCT * ease && card_power_pct(card) < raise_or_keep(q, 60, 70);
}

static enum outcome check_underfilled(struct inquiry *q, const struct card *card)
{
    const double sm = series_mean(card->recent, GPU_SM_ACTIVE), util = series_mean(card->recent, GPU_UTIL);
    const bool few_sms = below(q, sm, T_SM_LOW);

    if (isnan(sm))
        return q->scene->watched_s == 0 && card->load >= FLAT_OUT_PCT ? EARLY : BLIND;
    if (!card->computes || !(util >= raise_or_keep(q, FLAT_OUT_PCT, 80)) || !(few_sms || has_few_warps(q, card)) ||
        card_is_memory_bound(q, card) || (card_spins_in(q, card, TIER_FINE, 0) && card_has_company(q, card)))
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_WARNING, 0);
    const double occupancy = series_mean(card->recent, GPU_SM_OCCUPANCY);

    f->weight = -sm;
    WHY(f, few_sms ? "only %.0f%% of SMs used" : "SMs only %.0f%% filled", few_sms ? sm : occupancy);
    SUMMARY(f, "%.0f%% \"busy\", but the kernels are so small that only %.0f%% of the SMs%s", util,
            few_sms ? sm : occupancy, few_sms ? " have work" : "' capacity is in use");
    ADVICE(f, "Give each kernel more to do: a larger batch, fused kernels, several streams. Under MPS, check "
              "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE. A job that cannot grow can share the GPU through MIG or MPS.");
    cite_gpu(f, card, GPU_SM_ACTIVE, sm, few_sms ? limit_of(q, T_SM_LOW) : NAN, "%.0f%% of the SMs at work", sm);
    cite_gpu(f, card, GPU_UTIL, util, NAN, "some kernel runs %.0f%% of the time", util);
    cite_gpu(f, card, GPU_SM_OCCUPANCY, occupancy, few_sms ? NAN : limit_of(q, T_SM_LOW) / OCCUPANCY_RATIO,
             "occupancy %.0f%%", occupancy);
    return FOUND;
}

const struct rule sm_underfilled = {
    .name = "sm-underfilled",
    .category = "workload_pattern",
    .confidence = 0.85,
    .check_gpu = check_underfilled,
    .hold_s = 4,
    .severity = "warning",
    .fires_on = "Utilization is near 100%, but few SMs are active, or they hold few warps and do little. It needs "
                "Hopper or later.",
    .quiet_on = "GPUs that wait for each other in a collective; low occupancy with busy tensor cores or memory.",
    .signals = "util_pct, sm_active_pct, sm_occupancy_pct",
    .remedy = "Larger batches and fused kernels, or share the GPU.",
    .thresholds = { T_SM_LOW },
};

static bool computes_without_tensors(const struct inquiry *q, struct series series)
{
    return series_mean(series, GPU_SM_ACTIVE) >= raise_or_keep(q, SM_FULL_PCT, SM_FULL_PCT - 15) &&
           below(q, series_mean(series, GPU_TENSOR_ACTIVE), T_TENSOR_IDLE) &&
           !(series_mean(series, GPU_FP64_ACTIVE) > FP64_PCT);
}

static enum outcome check_tensor(struct inquiry *q, const struct card *card)
{
    if (isnan(series_max(card->recent, GPU_TENSOR_ACTIVE)))
        return BLIND;
    if (!card->computes || !(q->shown || computes_without_tensors(q, card->recent)))
        return QUIET;

    const struct series minute = card_last(card, TIER_FINE, TENSOR_LONG_S + 2);

    if (!computes_without_tensors(q, minute) || !has_lasted(q, series_age(minute, minute.frames - 1), TENSOR_LONG_S))
        return EARLY;

    struct finding *f = found_on_gpu(q, card, SEVERITY_INFO, 0);
    const double sm = series_mean(minute, GPU_SM_ACTIVE), tensor = series_mean(minute, GPU_TENSOR_ACTIVE);

    WHY(f, "tensor cores unused");
    SUMMARY(f, "the SMs are %.0f%% busy, but the tensor cores are unused", sm);
    ADVICE(f, "If this is a neural network, it probably runs in fp32: try bf16 autocast, or TF32 "
              "(torch.set_float32_matmul_precision(\"high\")). Small models and other work may gain nothing.");
    cite_gpu(f, card, GPU_TENSOR_ACTIVE, tensor, limit_of(q, T_TENSOR_IDLE), "tensor cores %.1f%% busy", tensor);
    cite_gpu(f, card, GPU_SM_ACTIVE, sm, SM_FULL_PCT, "%.0f%% of the SMs at work", sm);
    return FOUND;
}

const struct rule tensor_cores_idle = {
    .name = "tensor-cores-idle",
    .category = "workload_pattern",
    .confidence = 0.7,
    .check_gpu = check_tensor,
    .severity = "info",
    .fires_on = "The SMs have been full for a minute, or for a whole check, and the tensor cores are unused.",
    .quiet_on = "Double-precision and memory-bound work.",
    .signals = "sm_active_pct, tensor_active_pct, fp64_active_pct",
    .remedy = "bf16 autocast, or TF32.",
    .thresholds = { T_TENSOR_IDLE },
};
