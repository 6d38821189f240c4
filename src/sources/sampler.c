#include "sources/sampler.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"
#include "os/system.h"
#include "sources/host/host.h"
#include "sources/roster.h"
#include "sources/sanity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if defined(__APPLE__)
static const struct source *const sources[] = { &apple_source };
#elif defined(_WIN32)
static const struct source *const sources[] = { &nvml_source, &windows_source };
#else
static const struct source *const sources[] = { &nvml_source, &drm_source, &kernel_log_source };
#endif

static const double starting_recheck_s = 0.2;
static const double late_after_s = 1.5;
/* Without persistence mode, starting the driver of a large node can take well over 10 s. */
static const double stuck_after_s = 30;

struct surveyor {
    struct task task; /* first, so that a task is its surveyor */
    const struct source *source;
    void *self;
    struct survey filling, latest;
    bool answered;
};

struct annotator {
    struct task task;
    struct host *host;
    struct snapshot *snapshot;
    bool answered, is_of_this_tick;
};

struct sampler {
    struct source_config config;
    struct crew *crew;
    struct roster *roster;
    struct surveyor surveyors[COUNT_OF(sources)];
    struct annotator annotator;
    struct marker_list markers;
    struct sanity sanity;
};

static void run_survey(struct task *task)
{
    struct surveyor *surveyor = (struct surveyor *)task;

    surveyor->source->survey(surveyor->self, &surveyor->filling, &task->pulse);
}

static void run_annotate(struct task *task)
{
    struct annotator *annotator = (struct annotator *)task;

    host_annotate(annotator->host, annotator->snapshot, &task->pulse);
}

static void clear_survey(struct survey *survey)
{
    free(survey->devices);
    marker_list_free(&survey->markers);
    *survey = (struct survey){ 0 };
}

static void collect_survey(struct sampler *sampler, struct surveyor *surveyor)
{
    if (!task_collect(&surveyor->task))
        return;
    clear_survey(&surveyor->latest);
    surveyor->latest = surveyor->filling;
    surveyor->filling = (struct survey){ 0 };
    surveyor->answered = true;
    marker_list_extend(&sampler->markers, &surveyor->latest.markers);
}

static double silence_of(const struct task *task)
{
    return task->state == TASK_BUSY ? os_monotonic() - task->pulse.last_beat : 0;
}

static void plan_surveys(void *self)
{
    struct sampler *sampler = self;

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        struct surveyor *surveyor = &sampler->surveyors[i];

        collect_survey(sampler, surveyor);
        if (surveyor->task.state == TASK_IDLE) {
            TEXT_COPY(surveyor->filling.status.name, surveyor->source->name);
            crew_submit(sampler->crew, &surveyor->task);
        }
    }
}

static void plan_reads(void *self)
{
    struct sampler *sampler = self;

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        struct surveyor *surveyor = &sampler->surveyors[i];

        collect_survey(sampler, surveyor);
        if (surveyor->source->read)
            roster_list(sampler->roster, surveyor->source, surveyor->self, &surveyor->latest,
                        silence_of(&surveyor->task) > late_after_s);
    }
    roster_read(sampler->roster, sampler->crew);
}

static void describe_silence(struct source_status *status, const struct task *task, bool answered)
{
    const double silence = silence_of(task);

    status->state = answered || silence > stuck_after_s ? SOURCE_HUNG : SOURCE_STARTING;
    status->fault = SOURCE_FAULT_NONE;
    TEXT_FORMAT(status->detail, "no answer for %s", words_for_span(silence).text);
    status->remedy[0] = '\0';
}

static void write_source(const struct surveyor *surveyor, struct snapshot *snapshot)
{
    struct source_status *status = snapshot_add_source(snapshot, surveyor->source->name);
    const double silence = silence_of(&surveyor->task);

    if (surveyor->answered && silence <= late_after_s) {
        *status = surveyor->latest.status;
        return;
    }
    describe_silence(status, &surveyor->task, surveyor->answered);
    if (surveyor->source->read) {
        status->fault = silence > stuck_after_s ? SOURCE_DRIVER_STUCK : SOURCE_FAULT_NONE;
        TEXT_FORMAT(status->detail, "the driver has not answered for %s", words_for_span(silence).text);
        TEXT_COPY(status->remedy, "A driver can take some seconds to start. If it lasts, look in " OS_DRIVER_LOG
                                  ", and reboot to clear a hung driver.");
    }
}

static struct snapshot *merge(const struct sampler *sampler)
{
    struct snapshot *snapshot = snapshot_new();

    snapshot->ts = os_wall_time();
    snapshot->clock = os_monotonic();
    snapshot->origin = sampler->config.root[0] ? ORIGIN_SYSROOT : ORIGIN_LIVE;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        write_source(&sampler->surveyors[i], snapshot);
    roster_write(sampler->roster, snapshot);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (sources[i]->join)
            sources[i]->join(snapshot);
    return snapshot;
}

static void plan_annotation(void *self)
{
    struct sampler *sampler = self;
    struct annotator *annotator = &sampler->annotator;

    roster_collect(sampler->roster);
    if (task_collect(&annotator->task))
        snapshot_release(annotator->snapshot);
    annotator->is_of_this_tick = annotator->task.state == TASK_IDLE;
    if (annotator->is_of_this_tick) {
        annotator->snapshot = merge(sampler);
        crew_submit(sampler->crew, &annotator->task);
    }
}

/* Reading /proc can block too, behind a process that is stuck in the driver. Then the GPUs are shown without it. */
static struct snapshot *read_everything(struct sampler *sampler)
{
    static const struct shift shifts[] = {
        { .plan = plan_surveys, .patience = 0.3 },
        { .plan = plan_reads, .patience = READ_PATIENCE_S },
        { .plan = plan_annotation, .patience = 1 },
    };
    struct annotator *annotator = &sampler->annotator;
    struct snapshot *snapshot = NULL;

    crew_run(sampler->crew, shifts, COUNT_OF(shifts), sampler);
    if (annotator->is_of_this_tick && task_collect(&annotator->task)) {
        snapshot = annotator->snapshot;
        annotator->snapshot = NULL;
        annotator->answered = true;
        return snapshot;
    }
    snapshot = merge(sampler);
    describe_silence(snapshot_add_source(snapshot, SOURCE_NAME_HOST), &annotator->task,
                     annotator->answered || silence_of(&annotator->task) > late_after_s);
    return snapshot;
}

/* PCIe errors are mostly logged by the port above a card. Give them to the card, when it is alone below that port. */
static void attribute_to_card(const char *root, const struct snapshot *snapshot, struct marker *marker)
{
    const struct gpu *below = NULL;
    size_t count = 0;

    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        char path[OS_PATH_SIZE];

        if (os_resolve(path, sizeof path, root, "/sys/bus/pci/devices/%s", snapshot->gpus[i].pci) &&
            strstr(path, marker->pci)) {
            below = &snapshot->gpus[i];
            count++;
        }
    }
    if (count == 1)
        TEXT_COPY(marker->pci, below->pci);
}

static struct snapshot *produce(void *self, double *next)
{
    struct sampler *sampler = self;
    struct snapshot *snapshot = read_everything(sampler);

    snapshot->markers = sampler->markers;
    sampler->markers = (struct marker_list){ 0 };
    for (size_t i = 0; i < snapshot->markers.count; i++)
        if (snapshot->markers.items[i].kind == MARKER_AER && snapshot->markers.items[i].pci[0])
            attribute_to_card(sampler->config.root, snapshot, &snapshot->markers.items[i]);
    sanity_enforce(&sampler->sanity, snapshot);
    snapshot_round(snapshot);

    *next = roster_next_verdict(sampler->roster);
    for (size_t i = 0; i < snapshot->source_count; i++)
        if (snapshot->sources[i].state == SOURCE_STARTING)
            *next = fmin(*next, os_monotonic() + starting_recheck_s);
    return snapshot;
}

static void close_sampler(void *self)
{
    struct sampler *sampler = self;

    /* A stuck task still uses all of it. */
    if (!crew_free(sampler->crew))
        return;
    roster_free(sampler->roster);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        clear_survey(&sampler->surveyors[i].filling);
        clear_survey(&sampler->surveyors[i].latest);
        sources[i]->close(sampler->surveyors[i].self);
    }
    snapshot_release(sampler->annotator.snapshot);
    host_close(sampler->annotator.host);
    free(sampler);
}

struct producer sampler_open(struct source_config config)
{
    struct sampler *sampler = alloc_zeroed(1, sizeof *sampler);

    sampler->config = config;
    sanity_init(&sampler->sanity);
    sampler->crew = crew_new();
    sampler->roster = roster_new(config.root);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        sampler->surveyors[i].task.run = run_survey;
        sampler->surveyors[i].source = sources[i];
        sampler->surveyors[i].self = sources[i]->open(&sampler->config);
    }
    sampler->annotator.task.run = run_annotate;
    sampler->annotator.host = host_open(&sampler->config);
    return (struct producer){ .self = sampler, .produce = produce, .close = close_sampler };
}
