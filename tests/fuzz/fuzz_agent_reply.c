/* An agent's report on the first line, and its history after it. */
#include "fuzz.h"

#include "diagnose/revision.h"
#include "formats/json_history.h"
#include "formats/plain.h"

#include <math.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *text = (const char *)bytes, *newline = length ? memchr(text, '\n', length) : NULL;
    const size_t first = newline ? (size_t)(newline - text) : length;
    char error[240];
    struct held_report *held = report_read(text, first, error, sizeof error);

    if (!held)
        return 0;

    struct timeline *timeline = timeline_new();
    struct buffer out = { 0 };
    struct settings settings;

    settings_init(&settings);
    settings.only_hardware = true;
    history_read(timeline, held, text + first, length - first);
    REQUIRE(fuzz_is_clean(held->report.headline));
    plain_report(&out, &held->report);
    report_revise(&held->report, held->hints, held->verdicts, &settings);
    json_history(&out, &held->report, timeline, (struct history_query){ .since = -INFINITY });
    buffer_free(&out);
    timeline_free(timeline);
    held_report_free(held);
    return 0;
}
