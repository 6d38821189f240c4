#include "play.h"

#include "model/text.h"

static const double some_day = 1.8e9;

void play_begin(struct play *play)
{
    *play = (struct play){ 0 };
    settings_init(&play->settings);
    play->diagnoser = diagnoser_new(&play->settings);
}

void play_end(struct play *play)
{
    diagnoser_free(play->diagnoser);
}

struct stage play_frame(const char *scenario, double clock, double t)
{
    struct stage stage = { .snapshot = snapshot_new(), .t = t, .step = 1 };

    stage.snapshot->clock = clock;
    stage.snapshot->ts = some_day + clock;
    scenario_play(scenario_find(scenario), &stage);
    return stage;
}

void play_add(struct play *play, struct snapshot *snapshot)
{
    snapshot_round(snapshot);
    play->report = diagnoser_add(play->diagnoser, snapshot);
    snapshot_release(snapshot);
    play->clock++;
}

void play_for(struct play *play, const char *scenario, int seconds, tweak *change)
{
    for (int t = 0; t < seconds; t++) {
        struct stage stage = play_frame(scenario, play->clock, t);

        if (change)
            change(&stage);
        play_add(play, stage.snapshot);
    }
}

void play_conclude(struct play *play)
{
    play->report = diagnoser_conclude(play->diagnoser);
}

const struct hint *play_hint(const struct play *play, const char *name)
{
    for (size_t i = 0; i < play->report->hint_count; i++)
        if (text_equal(play->report->hints[i].name, name))
            return &play->report->hints[i];
    return NULL;
}
