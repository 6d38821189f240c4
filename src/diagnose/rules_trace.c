/* Rules on a trace: each answers for one cause of the gaps in a loop. */
#include "diagnose/inquiry.h"
#include "diagnose/trace_judge.h"

#include <string.h>

#define TRACE_COMMAND "run --trace"
#define TRACE_SEVERITY "A warning when it recurs; info when it is one or two long gaps, or only early."

/* Writes "GPU 0 waits 40% of the loop", then what for. */
static const struct gpu_figures *find(const struct trace_inquiry *q, enum gap_cause cause,
                                      struct trace_finding *finding, const char *what_for)
{
    const struct gpu_figures *gpu = trace_find(q, cause, finding);

    if (!gpu)
        return NULL;
    WHY(finding, "waits %s", what_for);
    SUMMARY(finding, "%s %.0f%% of the loop %s", trace_subject(q, &finding->hint, gpu).text, 100 * finding->weight,
            what_for);
    ADVICE(finding, "%s", q->rule->remedy);
    return gpu;
}

static void cite_calls(struct hint *hint, const struct tallies *calls, const char *verb)
{
    for (size_t i = 0; i < calls->count && i < 2; i++)
        cite_fact(hint, "call_idle_s", calls->items[i].seconds, "%s of idle time %s %s, in %s",
                  words_for_duration(calls->items[i].seconds).text, verb, calls->items[i].name,
                  words_for_count((double)calls->items[i].count, "gap").text);
}

static bool check_launch_bound(const struct trace_inquiry *q, struct trace_finding *finding)
{
    const struct gpu_figures *gpu = find(q, GAP_LAUNCH, finding, "for the next launch");

    if (!gpu)
        return false;
    if (gpu->kernels > 0) {
        const double kernels = (double)gpu->kernels, mean_s = gpu->kernel_s / kernels;

        TEXT_APPEND(finding->hint.summary, ": its kernels are tiny, %s on average", words_for_duration(mean_s).text);
        cite_fact(&finding->hint, "mean_kernel_us", mean_s * 1e6, "%.0f%% of the %s take under %d µs",
                  100 * (double)gpu->tiny_kernels / kernels, words_for_count(kernels, "kernel").text, TINY_KERNEL_US);
    }
    if (gpu->graph_kernels > gpu->kernels / 2)
        ADVICE(finding, "The kernels come from CUDA graphs already: capture more work in each graph, fuse kernels, or "
                        "raise the batch size.");
    return true;
}

const struct rule launch_bound = {
    .name = "launch-bound",
    .category = "workload_pattern",
    .confidence = 0.85,
    .command = TRACE_COMMAND,
    .check_trace = check_launch_bound,
    .severity = TRACE_SEVERITY,
    .fires_on = "Kernels are so short that the GPU finishes each before the host has launched the next.",
    .quiet_on = "Tiny kernels that are queued ahead and keep the GPU busy.",
    .signals = "gaps of up to 200 µs beside short kernels, and when each was launched",
    .remedy = "Launch fewer, larger kernels: use CUDA graphs (`torch.compile(mode=\"reduce-overhead\")`), fuse "
              "operations, or raise the batch size.",
    .thresholds = { T_LAUNCH_GAPS },
};

static bool check_sync_in_loop(const struct trace_inquiry *q, struct trace_finding *finding)
{
    const struct tallies *calls = &q->figures->sync_calls;

    if (!find(q, GAP_SYNC, finding, "after synchronizations"))
        return false;
    if (calls->count > 0)
        TEXT_APPEND(finding->hint.summary, ": %s keeps the host from queueing work ahead", calls->items[0].name);
    cite_calls(&finding->hint, calls, "follows");
    return true;
}

const struct rule sync_in_loop = {
    .name = "sync-in-loop",
    .category = "workload_pattern",
    .confidence = 0.85,
    .command = TRACE_COMMAND,
    .check_trace = check_sync_in_loop,
    .severity = TRACE_SEVERITY,
    .fires_on = "The host keeps waiting for the GPU to drain, and the GPU then waits for new work.",
    .quiet_on = "A synchronization in each step that costs little; long host work after one, which is host-bound.",
    .signals = "gaps that follow a synchronizing call, or a copy of a few bytes to the host",
    .remedy = "Take the synchronization out of the loop: keep results on the GPU, and call `.item()`, `.cpu()` or "
              "print only every so many steps. `torch.cuda.set_sync_debug_mode(1)` shows where PyTorch waits.",
    .thresholds = { T_LOOP_GAPS },
};

static void cite_bytes(struct hint *hint, const struct gpu_figures *gpu, double bytes, const char *memory)
{
    if (bytes > 0)
        cite_fact(hint, "copied_bytes", bytes, "The loop copies %s %s, %s a second", words_for_bytes(bytes).text,
                  memory, words_for_bytes(bytes / gpu->loop_s).text);
}

static bool check_pageable_copies(const struct trace_inquiry *q, struct trace_finding *finding)
{
    const struct gpu_figures *gpu = find(q, GAP_PAGEABLE, finding, "for pageable copies");

    if (!gpu)
        return false;
    cite_bytes(&finding->hint, gpu, gpu->pageable_bytes, "to or from memory that is not pinned");
    if (gpu->pageable_bytes > 0 && gpu->pageable_bytes < 1024 * (double)gpu->idle[GAP_PAGEABLE].gaps)
        ADVICE(finding, "The copies are tiny, but each holds the host up: make constants and indexes on the GPU once, "
                        "outside the loop, in place of `torch.tensor(x, device=...)` in each step.");
    return true;
}

const struct rule pageable_copies = {
    .name = "pageable-copies",
    .category = "io_bound",
    .confidence = 0.9,
    .command = TRACE_COMMAND,
    .check_trace = check_pageable_copies,
    .severity = TRACE_SEVERITY,
    .fires_on = "No kernel runs while data is copied to or from host memory that is not pinned.",
    .quiet_on = "Weights copied in at the start; copies that kernels overlap.",
    .signals = "copies' kind of memory, and the calls that stage them",
    .remedy = "Copy from pinned memory, without blocking: `pin_memory=True` in the DataLoader and "
              "`.to(device, non_blocking=True)`, or `cudaMallocHost` and `cudaMemcpyAsync`.",
    .thresholds = { T_LOOP_GAPS },
};

static bool check_unoverlapped_copies(const struct trace_inquiry *q, struct trace_finding *finding)
{
    const struct gpu_figures *gpu = find(q, GAP_COPY, finding, "for unoverlapped copies");

    if (gpu)
        cite_bytes(&finding->hint, gpu, gpu->pinned_bytes, "to or from the GPU");
    return gpu;
}

const struct rule unoverlapped_copies = {
    .name = "unoverlapped-copies",
    .category = "io_bound",
    .confidence = 0.85,
    .command = TRACE_COMMAND,
    .check_trace = check_unoverlapped_copies,
    .severity = TRACE_SEVERITY,
    .fires_on = "Copies and kernels take turns, where they could run together.",
    .quiet_on = "Copies on another stream that kernels overlap; copies within the GPU's memory.",
    .signals = "the time of copies that no kernel covers",
    .remedy = "Copy the next batch from pinned memory on a second stream while this one computes, or copy less: keep "
              "data on the GPU, and send it in its smallest type.",
    .thresholds = { T_LOOP_GAPS },
};

static bool check_allocation_in_loop(const struct trace_inquiry *q, struct trace_finding *finding)
{
    if (!find(q, GAP_ALLOCATION, finding, "for memory allocation"))
        return false;
    cite_calls(&finding->hint, &q->figures->allocation_calls, "is in");
    return true;
}

const struct rule allocation_in_loop = {
    .name = "allocation-in-loop",
    .category = "workload_pattern",
    .confidence = 0.9,
    .command = TRACE_COMMAND,
    .check_trace = check_allocation_in_loop,
    .severity = TRACE_SEVERITY,
    .fires_on = "The GPU stands still while the thread that feeds it allocates or frees memory.",
    .quiet_on = "Allocation at the start; allocation while kernels run, or on another thread.",
    .signals = "the time of allocating and freeing calls within gaps",
    .remedy = "Allocate once and reuse the buffers, or use a pool such as `cudaMallocAsync`. In PyTorch, drop calls "
              "of `torch.cuda.empty_cache()`, and try `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`.",
    .thresholds = { T_LOOP_GAPS },
};

static void cite_host_work(const struct trace_figures *figures, struct trace_finding *finding)
{
    const struct tallies *const marked[] = { &figures->host_ranges, &figures->host_operations };
    const struct tallies *functions = &figures->host_functions;
    const double host_s = trace_figures_total(figures).idle[GAP_HOST].seconds;
    const struct tally *chief = NULL;

    for (size_t i = 0; i < COUNT_OF(marked); i++) {
        const struct tally *top = marked[i]->items;

        if (marked[i]->count == 0)
            continue;
        chief = !chief && top->seconds >= host_s / 2 ? top : chief;
        cite_fact(&finding->hint, "host_range_s", top->seconds, "%s of the gaps are within %s",
                  words_for_duration(top->seconds).text, top->name);
    }
    if (chief)
        TEXT_APPEND(finding->hint.summary, ", mostly in %.120s", chief->name);
    if (functions->count > 0)
        TEXT_APPEND(finding->hint.summary, "; top function: %.120s", functions->items[0].name);
    for (size_t i = 0; i < functions->count && i < 3; i++)
        cite_fact(&finding->hint, "host_function_s", functions->items[i].seconds,
                  "In the gaps, the job's threads spent %s in %s", words_for_duration(functions->items[i].seconds).text,
                  functions->items[i].name);
}

static bool waits_for_a_data_loader(const struct tallies *ranges)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (strstr(ranges->items[i].name, "DataLoader") && ranges->items[i].seconds >= ranges->items[0].seconds / 2)
            return true;
    return false;
}

/* Many short gaps between tiny kernels are the framework's own cost for each operation. */
static bool is_slow_to_dispatch(const struct gpu_figures *gpu)
{
    const struct charge *host = &gpu->idle[GAP_HOST];

    return gpu->tiny_kernels > gpu->kernels / 2 && host->gaps > gpu->kernels / 4 && host->gaps > 2 * gpu->steps.count &&
           host->seconds < 0.001 * (double)host->gaps;
}

static bool check_host_bound(const struct trace_inquiry *q, struct trace_finding *finding)
{
    const struct gpu_figures *gpu = find(q, GAP_HOST, finding, "for host work");

    if (!gpu)
        return false;
    cite_host_work(q->figures, finding);
    if (gpu->steps.count == 0 && finding->hint.severity > SEVERITY_INFO)
        cite_fact(&finding->hint, "steps", 0,
                  "The work has no regular steps: a server may only be waiting for requests");
    if (gpu->host_after_sync_s >= gpu->idle[GAP_HOST].seconds / 4)
        cite_fact(&finding->hint, "host_after_sync_s", gpu->host_after_sync_s,
                  "Without the synchronization before it, up to %s of it could overlap the GPU's work",
                  words_for_duration(gpu->host_after_sync_s).text);
    if (waits_for_a_data_loader(&q->figures->host_ranges) || waits_for_a_data_loader(&q->figures->host_operations))
        ADVICE(finding,
               "The DataLoader is late: raise `num_workers` and `prefetch_factor`, set `persistent_workers=True`, "
               "or move decoding and augmentation to the GPU.");
    else if (gpu->host_after_sync_s >= gpu->idle[GAP_HOST].seconds / 2)
        ADVICE(finding, "The host and the GPU take turns: drop the synchronization before the host's work (`.item()`, "
                        "`.cpu()`, `synchronize()`), or move it after that work, so that they overlap.");
    else if (is_slow_to_dispatch(gpu))
        ADVICE(finding, "The host is slow between tiny kernels: use `torch.compile` or CUDA graphs, or raise the batch "
                        "size. A profiler's `with_stack` and `record_shapes` add to this, so measure without them.");
    return true;
}

const struct rule host_bound = {
    .name = "host-bound",
    .category = "cpu_bound",
    .confidence = 0.8,
    .command = TRACE_COMMAND,
    .check_trace = check_host_bound,
    .severity = TRACE_SEVERITY,
    .fires_on = "The GPU has nothing queued while the host computes, reads or sleeps.",
    .quiet_on = "Start-up, warm-up and wind-down; gaps in which records were lost; GPUs that take turns.",
    .signals = "gaps that nothing else explains, with the ranges and sampled functions in them",
    .remedy = "Prepare the next step's input on other threads or processes while the GPU computes, or move that work "
              "to the GPU.",
    .thresholds = { T_HOST_GAPS },
};

static bool check_slow_rank(const struct trace_inquiry *q, struct trace_finding *finding)
{
    const struct gpu_figures *slow = q->figures->slowest_rank;
    const struct gpu_figures *gpu = slow ? find(q, GAP_RANK, finding, "for the slowest rank") : NULL;
    struct hint *hint = &finding->hint;

    if (!gpu || gpu_set_has(&q->settings->ignored_on[rule_position(q->rule)], slow->index))
        return false;

    const struct words label = trace_gpu_label(q->figures, slow);
    enum gap_cause cause = GAP_HOST;

    for (enum gap_cause other = 0; other < GAP_COLLECTIVE; other++)
        cause = slow->idle[other].seconds > slow->idle[cause].seconds ? other : cause;
    TEXT_APPEND(hint->summary, ": %s comes last to the collectives", label.text);
    cite_fact(hint, "collective_s", slow->collective_s, "The slowest, %s, spends %s in collectives, against %s on %s",
              label.text, words_for_duration(slow->collective_s).text, words_for_duration(gpu->collective_s).text,
              trace_gpu_label(q->figures, gpu).text);
    if (slow->idle[cause].seconds - gpu->idle[cause].seconds > slow->loop_busy_s - gpu->loop_busy_s)
        cite_fact(hint, "slow_rank_idle_s", slow->idle[cause].seconds, "It loses %s to %s",
                  words_for_duration(slow->idle[cause].seconds).text, gap_causes[cause].words);
    else
        cite_fact(hint, "slow_rank_busy_s", slow->loop_busy_s, "Its kernels take %s, against %s",
                  words_for_duration(slow->loop_busy_s).text, words_for_duration(gpu->loop_busy_s).text);
    WHY(finding, "the slowest rank");
    hint->waiting = hint->gpus;
    hint->gpus = (struct gpu_set){ 0 };
    gpu_set_add(&hint->gpus, slow->index);
    hint->pid_count = 0;
    hint_add_pid(hint, slow->pid);
    return true;
}

const struct rule slow_rank = {
    .name = "slow-rank",
    .category = "workload_pattern",
    .confidence = 0.8,
    .command = TRACE_COMMAND,
    .check_trace = check_slow_rank,
    .severity = TRACE_SEVERITY,
    .fires_on = "One rank comes late to the collectives, and the others wait for it there.",
    .quiet_on = "Ranks that spend about the same time in collectives; the trace of one rank alone.",
    .signals = "each rank's time in collective kernels",
    .remedy = "Look at that rank: give it an equal share of the data and of the CPUs, move logging and checkpoints off "
              "it, and run `gpuwhy check` on its node.",
    .thresholds = { T_LOOP_GAPS },
};

static bool check_collective_wait(const struct trace_inquiry *q, struct trace_finding *finding)
{
    if (!find(q, GAP_COLLECTIVE, finding, "in collectives"))
        return false;
    if (q->figures->gpu_count == 1)
        cite_fact(&finding->hint, "ranks", 1,
                  "One rank's trace cannot tell a slow network from a slow peer: explain all ranks' traces together");
    return true;
}

const struct rule collective_wait = {
    .name = "collective-wait",
    .category = "workload_pattern",
    .confidence = 0.8,
    .command = TRACE_COMMAND,
    .check_trace = check_collective_wait,
    .severity = TRACE_SEVERITY,
    .fires_on = "Collectives run with no other kernel beside them.",
    .quiet_on = "Collectives that computation overlaps; time spent waiting for one rank, which is slow-rank.",
    .signals = "the time of NCCL's and RCCL's kernels that no other kernel covers",
    .remedy = "Overlap communication with computation, or communicate less often: accumulate gradients under "
              "`no_sync()`, or raise the batch size. `NCCL_DEBUG=INFO` shows whether NVLink or RDMA is in use.",
    .thresholds = { T_HOST_GAPS },
};
