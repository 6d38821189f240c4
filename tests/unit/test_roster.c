#include "unit.h"

#include "sources/roster.h"

static void read_state(void *self, void *handle, struct snapshot *out, struct pulse *pulse)
{
    (void)self;
    (void)pulse;
    out->gpus[0].state = *(enum gpu_state *)handle;
}

struct team {
    struct roster *roster;
    struct crew *crew;
};

static void plan_reads(void *context)
{
    const struct team *team = context;

    roster_read(team->roster, team->crew);
}

/* Reads one GPU that answers with that state, and gives the time at which the roster wants its next tick. */
static double next_tick_after(enum gpu_state state)
{
    static const struct source source = { .name = "scripted", .read = read_state };
    struct device device = { .handle = &state };
    struct roster *roster = roster_new("");
    struct crew *crew = crew_new();

    gpu_init(&device.identity);
    roster_list(roster, &source, NULL, &(struct survey){ .devices = &device, .device_count = 1 }, false);
    crew_run(crew, &(struct shift){ plan_reads, 60 }, 1, &(struct team){ roster, crew });
    roster_collect(roster);

    const double next = roster_next_verdict(roster);

    while (!crew_free(crew))
        continue;
    roster_free(roster);
    return next;
}

TEST(a_gpu_that_begins_to_fail_is_looked_at_again_whatever_the_interval)
{
    const double next = next_tick_after(GPU_STALE);

    assert_true(next < os_monotonic() + 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_that_begins_to_fail_is_looked_at_again_whatever_the_interval),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
