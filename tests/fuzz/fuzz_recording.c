/* Lines of a recording, through all that `explain` does with them. What is read must be written so as to read again. */
#include "fuzz.h"

#include "diagnose/review.h"
#include "diagnose/story_teller.h"
#include "formats/csv_report.h"
#include "formats/recording.h"
#include "formats/story_text.h"

#include <string.h>

static void check(struct recording_decoder *decoder, const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    struct snapshot *again = NULL;
    struct buffer out = { 0 };

    REQUIRE(snapshot->origin != ORIGIN_LIVE && fuzz_is_clean(snapshot->host) && fuzz_is_clean(report->headline));
    for (size_t i = 0; i < snapshot->proc_count; i++)
        REQUIRE(fuzz_is_clean(snapshot->procs[i].cmd) && snapshot_gpu(snapshot, snapshot->procs[i].gpu_index));
    recording_encode(&out, report, 1);
    REQUIRE(recording_recognize(out.bytes, out.length));
    REQUIRE(recording_decode(decoder, out.bytes, out.length, &again) == RECORDING_SNAPSHOT);
    REQUIRE(again->gpu_count == snapshot->gpu_count && again->proc_count == snapshot->proc_count);
    csv_rows(&out, report, true);
    snapshot_release(again);
    buffer_free(&out);
}

static void conclude(struct review *review, struct story_teller *teller)
{
    const struct report whole = review_conclude(review);
    const struct story story = story_teller_finish(teller, &whole);
    struct buffer out = { 0 };

    story_text(&out, &whole, &story);
    story_json(&out, &whole, &story);
    buffer_free(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct settings settings;

    settings_init(&settings);

    struct recording_decoder *decoder = recording_decoder_new();
    struct review *review = review_new(&settings);
    struct story_teller *teller = story_teller_new();
    bool any = false;

    for (size_t at = 0, taken = 0; at < length; at += taken + 1) {
        const char *line = (const char *)bytes + at, *end = memchr(line, '\n', length - at);
        struct snapshot *snapshot = NULL;

        taken = end ? (size_t)(end - line) : length - at;
        if (recording_decode(decoder, line, taken, &snapshot) != RECORDING_SNAPSHOT)
            continue;

        const struct report *report = review_add(review, snapshot);

        check(decoder, report);
        story_teller_add(teller, report);
        snapshot_release(snapshot);
        any = true;
    }
    if (any)
        conclude(review, teller);
    story_teller_free(teller);
    review_free(review);
    recording_decoder_free(decoder);
    return 0;
}
