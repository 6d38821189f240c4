/* A reply of Prometheus's, all the way to the fleet's text and JSON. */
#include "fuzz.h"

#include "cli/fleet_prometheus.h"
#include "diagnose/fleet_judge.h"
#include "formats/fleet_report.h"
#include "sources/prometheus/frames.h"

#include <jansson.h>

static void hear_series(void *harvest, const struct prometheus_sample *series, const struct point *points, size_t count)
{
    harvest_add(harvest, series, points, count);
}

static void hear_warning(void *harvest, const char *text)
{
    (void)harvest;
    REQUIRE(text != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct harvest *harvest = harvest_new((struct grid){ .end = 90, .step = 30, .frames = 3 });
    const struct reply_listener listener = { harvest, hear_series, hear_warning };
    struct settings settings;
    const struct prometheus_survey survey = { .settings = &settings, .instance = "" };
    struct fleet fleet = { .ts = harvest->grid.end };
    struct buffer out = { 0 };
    char error[400];

    settings_init(&settings);
    prometheus_read_reply((const char *)bytes, length, &listener, error, sizeof error);
    REQUIRE(fuzz_is_clean(error));
    for (const struct plot *plot = harvest->plots; plot < harvest->plots + harvest->plot_count; plot++)
        fleet_node_from_plot(fleet_add_node(&fleet, plot_name(plot), plot->instance), harvest, plot, &survey);
    harvest_free(harvest);
    fleet_judge(&fleet, &settings, 60);
    REQUIRE(fuzz_is_clean(fleet.headline));
    fleet_json(&out, &fleet);

    json_t *parsed = json_loadb(out.bytes, out.length, JSON_DECODE_INT_AS_REAL, NULL);

    REQUIRE(parsed != NULL);
    json_decref(parsed);
    fleet_text(&out, &fleet);
    buffer_free(&out);
    fleet_free(&fleet);
    return 0;
}
