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

/* Of the known values, which it sorts. Unknown when the first, which is the newest, is. */
static double median(double *values, size_t count)
{
    size_t known = 0;

    if (isnan(values[0]))
        return NAN;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        size_t at = known;

        if (isnan(value))
            continue;
        for (known++; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return (values[(known - 1) / 2] + values[known / 2]) / 2;
}

/* Nodes are sampled at different instants, so one of them may be caught in a pause that all of them make. */
static struct pace usual_pace(const struct pace *looks, size_t count)
{
    double loads[MOST_LOOKS] = { 0 }, powers[MOST_LOOKS] = { 0 }, temps[MOST_LOOKS] = { 0 }, clocks[MOST_LOOKS] = { 0 };

    for (size_t i = 0; i < count; i++) {
        loads[i] = looks[i].load;
        powers[i] = looks[i].power;
        temps[i] = looks[i].temp;
        clocks[i] = looks[i].clock;
    }
    return (struct pace){ median(loads, count), median(powers, count), median(temps, count), median(clocks, count) };
}

void fleet_node_look(struct fleet_node *node, const struct snapshot *snapshot)
{
    if (node->pace_count != snapshot->gpu_count) {
        node->pace_count = snapshot->gpu_count;
        node->paces = alloc_resized(node->paces, node->pace_count, sizeof *node->paces);
        node->looks = alloc_resized(node->looks, node->pace_count * MOST_LOOKS, sizeof *node->looks);
        node->look_count = 0;
    }
    node->look_count += node->look_count < MOST_LOOKS;
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];
        struct pace *looks = &node->looks[i * MOST_LOOKS];

        memmove(looks + 1, looks, (node->look_count - 1) * sizeof *looks);
        *looks = (struct pace){ gpu_load(gpu), gpu->value[GPU_POWER], gpu->value[GPU_TEMP], gpu->value[GPU_CLOCK] };
        node->paces[i] = usual_pace(looks, node->look_count);
    }
}

void fleet_node_take_report(struct fleet_node *node, const struct report *report)
{
    const struct snapshot *last = node->own.report.snapshot;

    if (!last || node->look_count == 0 || last->ts != report->snapshot->ts ||
        last->gpu_count != report->snapshot->gpu_count)
        fleet_node_look(node, report->snapshot);
    report_keep(&node->own, report);
    node->silence[0] = '\0';
    node->awaited = false;
}

void fleet_node_fall_silent(struct fleet_node *node, const char *why)
{
    report_keep(&node->own, NULL);
    TEXT_COPY(node->silence, why);
    node->look_count = 0;
    node->renewed = 0;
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
    free(node->looks);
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
