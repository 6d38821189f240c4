#include "sources/demo/demo.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/clock.h"
#include "sources/demo/stage.h"

#include <math.h>
#include <stdlib.h>

/* A tour stop is trouble and then recovery, so that hints are seen to go as well as to come. */
enum { PAST_S = 600, USUAL_LEAD_S = 25, TROUBLE_S = 40, STOP_S = 52 };

struct demo {
    const struct scenario *scenario; /* NULL on the tour */
    double opened_ts, opened_clock;
    double previous; /* the time of the last snapshot, in seconds from the opening */
};

static const struct scenario *tour_stop(double since_first_trouble, double *t)
{
    size_t stops = 1; /* the toured scenarios come first in the table */

    while (scenarios[stops].toured)
        stops++;
    if (since_first_trouble < 0) {
        *t = since_first_trouble;
        return scenarios;
    }
    *t = fmod(since_first_trouble, STOP_S);
    *t = *t < TROUBLE_S ? *t : -1;
    return &scenarios[(size_t)(since_first_trouble / STOP_S) % stops];
}

static struct snapshot *simulate(struct demo *demo, double now)
{
    const struct scenario *scenario = demo->scenario;
    struct stage stage = { .snapshot = snapshot_new(), .step = now - demo->previous };

    if (scenario)
        stage.t = now + (scenario->lead_s > 0 ? scenario->lead_s : USUAL_LEAD_S);
    else
        scenario = tour_stop(now + USUAL_LEAD_S, &stage.t);
    demo->previous = now;

    stage.snapshot->origin = ORIGIN_DEMO;
    stage.snapshot->ts = demo->opened_ts + now;
    stage.snapshot->clock = PAST_S + now;
    TEXT_COPY(stage.snapshot->scenario, scenario->name);
    scenario_play(scenario, &stage);
    snapshot_round(stage.snapshot);
    return stage.snapshot;
}

struct demo *demo_open(const char *scenario)
{
    if (scenario[0] && !scenario_find(scenario))
        return NULL;

    struct demo *demo = alloc_zeroed(1, sizeof *demo);

    *demo = (struct demo){ .scenario = scenario_find(scenario),
                           .opened_ts = os_wall_time(),
                           .opened_clock = os_monotonic(),
                           .previous = -PAST_S - 1 };
    return demo;
}

struct snapshot *demo_next_past(struct demo *demo)
{
    return demo->previous < -1 ? simulate(demo, demo->previous + 1) : NULL;
}

static struct snapshot *produce(void *self, double *next)
{
    struct demo *demo = self;

    (void)next;
    return simulate(demo, os_monotonic() - demo->opened_clock);
}

struct producer demo_producer(struct demo *demo)
{
    return (struct producer){ .self = demo, .produce = produce, .close = free };
}

const char *demo_scenario_name(size_t position)
{
    return position < scenario_count ? scenarios[position].name : NULL;
}
