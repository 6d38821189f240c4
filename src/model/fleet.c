#include "model/fleet.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MOST_WARNINGS = 8 };

static void *copy_of(const void *items, size_t count, size_t size)
{
    return count ? memcpy(alloc_resized(NULL, count, size), items, count * size) : NULL;
}

static struct kept_report copy_report(const struct report *report)
{
    const size_t gpu_count = report->snapshot->gpu_count;
    struct kept_report kept = {
        .report = *report,
        .verdicts = copy_of(report->verdicts, gpu_count, sizeof *report->verdicts),
        .hints = copy_of(report->hints, report->hint_count, sizeof *report->hints),
        .markers = alloc_zeroed(1, sizeof *kept.markers),
        .pending = copy_of(report->pending, report->pending_count, sizeof *report->pending),
    };

    /* Only its count of references changes. */
    snapshot_retain((struct snapshot *)report->snapshot);
    marker_list_extend(kept.markers, report->markers);
    for (size_t i = 0; i < gpu_count; i++)
        if (report->verdicts[i].hint)
            kept.verdicts[i].hint = kept.hints + (report->verdicts[i].hint - report->hints);
    kept.report.verdicts = kept.verdicts;
    kept.report.hints = kept.hints;
    kept.report.markers = kept.markers;
    kept.report.pending = kept.pending;
    kept.report.episodes = NULL;
    kept.report.episode_count = 0;
    return kept;
}

void report_keep(struct kept_report *kept, const struct report *report)
{
    const struct kept_report copy = report ? copy_report(report) : (struct kept_report){ 0 };

    snapshot_release((struct snapshot *)kept->report.snapshot);
    if (kept->markers)
        marker_list_free(kept->markers);
    free(kept->markers);
    free(kept->verdicts);
    free(kept->hints);
    free(kept->pending);
    *kept = copy;
}

struct fleet_node *fleet_add_node(struct fleet *fleet, const char *host, const char *address)
{
    struct fleet_node *node = APPEND(fleet->nodes, fleet->node_count);

    TEXT_COPY(node->host, host);
    TEXT_COPY(node->address, address);
    return node;
}

struct pace *paces_new(size_t count)
{
    struct pace *paces = alloc_zeroed(count, sizeof *paces);

    for (size_t i = 0; i < count; i++)
        paces[i] = (struct pace){ NAN, NAN, NAN, NAN };
    return paces;
}

/* The newest reading weighs half, so a change shows soon and one odd instant does not. */
static void blend(double *mean, double reading)
{
    *mean = isnan(*mean) ? reading : (*mean + reading) / 2;
}

void paces_blend(struct pace *paces, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];

        blend(&paces[i].load, gpu_load(gpu));
        blend(&paces[i].power, gpu->value[GPU_POWER]);
        blend(&paces[i].temp, gpu->value[GPU_TEMP]);
        blend(&paces[i].clock, gpu->value[GPU_CLOCK]);
    }
}

static bool has_same_gpus(const struct snapshot *a, const struct snapshot *b)
{
    bool same = a && a->gpu_count == b->gpu_count;

    for (size_t i = 0; same && i < a->gpu_count; i++)
        same = gpu_same(&a->gpus[i], &b->gpus[i]);
    return same;
}

void fleet_node_take_report(struct fleet_node *node, const struct report *report)
{
    if (!has_same_gpus(node->own.report.snapshot, report->snapshot)) {
        free(node->paces);
        node->paces = paces_new(report->snapshot->gpu_count);
    }
    paces_blend(node->paces, report->snapshot);
    report_keep(&node->own, report);
    node->silence[0] = '\0';
    node->awaited = false;
}

void fleet_node_fall_silent(struct fleet_node *node, const char *why)
{
    report_keep(&node->own, NULL);
    TEXT_COPY(node->silence, why);
    node->awaited = false;
}

void fleet_warn(struct fleet *fleet, const char *warning)
{
    char clean[sizeof *fleet->warnings];

    TEXT_COPY(clean, warning);
    for (size_t i = 0; i < fleet->warning_count; i++)
        if (text_equal(fleet->warnings[i], clean))
            return;
    if (clean[0] && fleet->warning_count < MOST_WARNINGS)
        memcpy(APPEND(fleet->warnings, fleet->warning_count), clean, sizeof clean);
}

void fleet_forget_judgement(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->cause_count; i++)
        free(fleet->causes[i].nodes);
    free(fleet->causes);
    free(fleet->ranked);
    fleet->causes = NULL;
    fleet->ranked = NULL;
    fleet->cause_count = fleet->gpu_count = 0;
    memset(fleet->tally, 0, sizeof fleet->tally);
}

void fleet_node_free(struct fleet_node *node)
{
    report_keep(&node->own, NULL);
    report_keep(&node->judged, NULL);
    free(node->paces);
    if (node->timeline)
        timeline_free(node->timeline);
}

void fleet_free(struct fleet *fleet)
{
    fleet_forget_judgement(fleet);
    for (size_t i = 0; i < fleet->node_count; i++)
        fleet_node_free(&fleet->nodes[i]);
    free(fleet->nodes);
    free(fleet->warnings);
    *fleet = (struct fleet){ 0 };
}

double fleet_node_load(const struct fleet_node *node)
{
    const struct snapshot *snapshot = node->own.report.snapshot;
    double sum = 0, known = 0;

    for (size_t i = 0; snapshot && i < snapshot->gpu_count; i++) {
        const double load = gpu_load(&snapshot->gpus[i]);

        sum += isnan(load) ? 0 : load;
        known += !isnan(load);
    }
    return known > 0 ? sum / known : NAN;
}

double fleet_node_hottest(const struct fleet_node *node)
{
    const struct snapshot *snapshot = node->own.report.snapshot;
    double hottest = NAN;

    for (size_t i = 0; snapshot && i < snapshot->gpu_count; i++)
        hottest = fmax(hottest, snapshot->gpus[i].value[GPU_TEMP]);
    return hottest;
}

int host_compare(const char *a, const char *b)
{
    for (; *a && *a == *b && !strchr(DIGITS, *a); a++)
        b++;

    const size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);

    if (a_digits == 0 || b_digits == 0)
        return (unsigned char)*a - (unsigned char)*b;
    if (a_digits != b_digits)
        return a_digits < b_digits ? -1 : 1;

    const int order = strncmp(a, b, a_digits);

    return order ? order : host_compare(a + a_digits, b + b_digits);
}
