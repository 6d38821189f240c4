/* The readings are the recording decoder's to read. This adds what a recording has worked out afresh. */
#include "formats/report_reader.h"

#include "formats/pull_values.h"
#include "formats/recording.h"
#include "model/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_HINTS = 512, MOST_PENDING = 128 };

static void find_column(struct evidence *evidence)
{
    static const struct metric_table *const tables[] = {
        [SCOPE_GPU] = &gpu_metrics, [SCOPE_JOB] = &job_metrics, [SCOPE_NODE] = &node_metrics
    };

    evidence->column = evidence->scope == SCOPE_NONE ? -1 : metric_find(tables[evidence->scope], evidence->metric);
    if (evidence->column < 0)
        evidence->scope = SCOPE_NONE;
}

static void read_evidence(struct json_reader *reader, struct evidence *evidence)
{
    struct json_key key;

    *evidence = (struct evidence){ .metric = "", .unit = "", .value = NAN, .threshold = NAN, .gpu_index = -1 };
    EACH_MEMBER (reader, &key) {
        if (key_equals(key, "metric"))
            evidence->metric = pull_lasting(reader);
        else if (key_equals(key, "unit"))
            evidence->unit = pull_lasting(reader);
        else if (key_equals(key, "value"))
            evidence->value = pull_reading(reader);
        else if (key_equals(key, "threshold"))
            evidence->threshold = pull_reading(reader);
        else if (key_equals(key, "msg"))
            PULL_CLEAN(reader, evidence->msg);
        else if (key_equals(key, "scope"))
            evidence->scope = pull_choice(reader, scope_names, SCOPE_COUNT, SCOPE_NONE);
        else if (key_equals(key, "gpu"))
            pull_integer(reader, &evidence->gpu_index);
        else
            pull_skip(reader);
    }
    find_column(evidence);
}

static bool read_hint_list(struct json_reader *reader, struct json_key key, struct hint *hint)
{
    if (key_equals(key, "gpus")) {
        pull_gpu_set(reader, &hint->gpus);
    } else if (key_equals(key, "waiting_gpus")) {
        pull_gpu_set(reader, &hint->waiting);
    } else if (key_equals(key, "pids")) {
        EACH_ITEM (reader)
            pull_integer(reader, hint->pid_count < MAX_HINT_PIDS ? &hint->pids[hint->pid_count++] : &(int){ 0 });
    } else if (key_equals(key, "evidence")) {
        EACH_ITEM (reader)
            read_evidence(reader, hint->evidence_count < MAX_EVIDENCE ? &hint->evidence[hint->evidence_count++]
                                                                      : &(struct evidence){ 0 });
    } else {
        return false;
    }
    return true;
}

static void read_hint(struct json_reader *reader, struct hint *hint)
{
    struct json_key key;

    *hint =
        (struct hint){ .name = "", .category = "", .confidence = NAN, .since = NAN, .raised = NAN, .last_seen = NAN };
    EACH_MEMBER (reader, &key) {
        if (key_equals(key, "name"))
            hint->name = pull_lasting(reader);
        else if (key_equals(key, "category"))
            hint->category = pull_lasting(reader);
        else if (key_equals(key, "severity"))
            hint->severity = pull_choice(reader, severity_names, SEVERITY_COUNT, SEVERITY_INFO);
        else if (key_equals(key, "hardware"))
            hint->hardware = pull_number(reader) > 0;
        else if (key_equals(key, "confidence"))
            hint->confidence = fmin(1, fmax(0, pull_reading(reader)));
        else if (key_equals(key, "why"))
            PULL_CLEAN(reader, hint->why);
        else if (key_equals(key, "summary"))
            PULL_CLEAN(reader, hint->summary);
        else if (key_equals(key, "advice"))
            PULL_CLEAN(reader, hint->advice);
        else if (key_equals(key, "job_id"))
            PULL_CLEAN(reader, hint->job_id);
        else if (key_equals(key, "since"))
            hint->since = pull_time(reader);
        else if (key_equals(key, "raised"))
            hint->raised = pull_time(reader);
        else if (key_equals(key, "last_seen"))
            hint->last_seen = pull_time(reader);
        else if (!read_hint_list(reader, key, hint))
            pull_skip(reader);
    }
}

static void read_hints(struct json_reader *reader, struct held_report *held)
{
    EACH_ITEM (reader) {
        if (held->report.hint_count < MOST_HINTS)
            read_hint(reader, APPEND(held->hints, held->report.hint_count));
        else
            pull_skip(reader);
    }
}

static void read_pending(struct json_reader *reader, struct held_report *held)
{
    EACH_ITEM (reader) {
        if (held->report.pending_count < MOST_PENDING)
            *APPEND(held->pending, held->report.pending_count) = pull_lasting(reader);
        else
            pull_skip(reader);
    }
}

static void read_verdict(struct json_reader *reader, struct held_report *held)
{
    struct report *report = &held->report;
    struct json_key key;

    EACH_MEMBER (reader, &key) {
        if (key_equals(key, "status"))
            report->status = pull_choice(reader, status_names, STATUS_COUNT, STATUS_UNKNOWN);
        else if (key_equals(key, "headline"))
            PULL_CLEAN(reader, report->headline);
        else if (key_equals(key, "advice"))
            PULL_CLEAN(reader, report->advice);
        else if (key_equals(key, "watched_s"))
            report->watched_s = pull_reading(reader);
        else if (key_equals(key, "pending"))
            read_pending(reader, held);
        else
            pull_skip(reader);
    }
}

static void read_gpu_verdicts(struct json_reader *reader, struct held_report *held)
{
    size_t position = 0;
    struct json_key key;

    EACH_ITEM (reader) {
        struct gpu_verdict *verdict = position < held->snapshot->gpu_count ? &held->verdicts[position++] : NULL;

        EACH_MEMBER (reader, &key) {
            if (verdict && key_equals(key, "status"))
                verdict->status = pull_choice(reader, status_names, STATUS_COUNT, STATUS_UNKNOWN);
            else if (verdict && key_equals(key, "why"))
                PULL_CLEAN(reader, verdict->why);
            else
                pull_skip(reader);
        }
    }
}

static bool read_judgement(struct held_report *held, const char *text, size_t length)
{
    struct json_reader reader = pull_start(text, length);
    struct json_key key;
    double clock = NAN;

    EACH_MEMBER (&reader, &key) {
        if (key_equals(key, "verdict"))
            read_verdict(&reader, held);
        else if (key_equals(key, "hints"))
            read_hints(&reader, held);
        else if (key_equals(key, "gpus"))
            read_gpu_verdicts(&reader, held);
        else if (key_equals(key, "clock_s"))
            clock = pull_reading(&reader);
        else
            pull_skip(&reader);
    }
    if (clock >= 0 && clock < LONGEST_CLOCK_S)
        held->snapshot->clock = clock;
    return pull_finish(&reader) && held->report.headline[0];
}

/* The hint that a GPU's few words come from. */
static const struct hint *hint_behind(const struct report *report, int index, const char *why)
{
    for (size_t i = 0; i < report->hint_count; i++) {
        const struct hint *hint = &report->hints[i];

        if (gpu_set_has(&hint->gpus, index) ? text_equal(hint->why, why) : gpu_set_has(&hint->waiting, index))
            return hint;
    }
    return NULL;
}

static struct held_report *hold(struct snapshot *snapshot)
{
    struct held_report *held = alloc_zeroed(1, sizeof *held);

    held->snapshot = snapshot;
    held->verdicts = alloc_zeroed(snapshot->gpu_count, sizeof *held->verdicts);
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        held->verdicts[i].status = STATUS_UNKNOWN;
    held->markers = snapshot->markers;
    for (size_t i = 0; i < held->markers.count; i++)
        held->markers.items[i].recalled = false;
    snapshot->markers = (struct marker_list){ 0 };
    snapshot->recorded = false;
    snapshot->origin = snapshot->origin == ORIGIN_DEMO ? ORIGIN_DEMO : ORIGIN_REMOTE;
    held->report = (struct report){
        .snapshot = snapshot, .status = STATUS_UNKNOWN, .verdicts = held->verdicts, .markers = &held->markers
    };
    return held;
}

struct held_report *report_read(const char *text, size_t length, char *error, size_t size)
{
    struct recording_decoder *decoder = recording_decoder_new();
    struct snapshot *snapshot = NULL;
    const bool is_refused = recording_decode(decoder, text, length, &snapshot) == RECORDING_REFUSED;
    struct held_report *held = snapshot ? hold(snapshot) : NULL;

    text_copy(error, size, is_refused ? recording_refusal(decoder) : "its reply is not a gpuwhy report");
    recording_decoder_free(decoder);
    if (!held || !read_judgement(held, text, length)) {
        held_report_free(held);
        return NULL;
    }
    held->report.hints = held->hints;
    held->report.pending = held->pending;
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        held->verdicts[i].hint = hint_behind(&held->report, snapshot->gpus[i].index, held->verdicts[i].why);
    return held;
}

void held_report_free(struct held_report *held)
{
    if (!held)
        return;
    snapshot_release(held->snapshot);
    marker_list_free(&held->markers);
    free(held->verdicts);
    free(held->hints);
    free(held->episodes);
    free(held->pending);
    free(held);
}
