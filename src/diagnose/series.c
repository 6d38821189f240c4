#include "diagnose/series.h"

#include <math.h>

enum { FEWEST_FRAMES = 3, LONGEST_STEP_S = 130 };

struct series series_last(const struct timeline *timeline, const struct track *track, enum tier tier, double seconds)
{
    struct series series = { .timeline = timeline, .track = track, .tier = tier, .frames = 1 };
    size_t beyond = timeline_frames(timeline, tier);

    /* Half a second less keeps a frame on the edge from coming and going with jitter. */
    while (series.frames < beyond) {
        const size_t middle = (series.frames + beyond) / 2;

        if (series_age(series, middle) < seconds - 0.5)
            series.frames = middle + 1;
        else
            beyond = middle;
    }
    while (series.frames < FEWEST_FRAMES && series.frames < timeline_frames(timeline, tier) &&
           series_age(series, series.frames) <= LONGEST_STEP_S * (double)series.frames)
        series.frames++;
    return series;
}

double series_at(struct series series, int column, size_t age)
{
    return track_value(series.track, series.tier, column, age);
}

double series_age(struct series series, size_t age)
{
    return timeline_time(series.timeline, series.tier, 0).clock -
           timeline_time(series.timeline, series.tier, age).clock;
}

double series_mean(struct series series, int column)
{
    double sum = 0, known = 0;

    for (size_t age = 0; age < series.frames; age++) {
        const double value = series_at(series, column, age);

        sum += isnan(value) ? 0 : value;
        known += !isnan(value);
    }
    return known > 0 ? sum / known : NAN;
}

static double fold(struct series series, int column, double (*pick)(double, double))
{
    double result = NAN;

    for (size_t age = 0; age < series.frames; age++)
        result = pick(result, series_at(series, column, age));
    return result;
}

double series_max(struct series series, int column)
{
    return fold(series, column, fmax);
}

double series_min(struct series series, int column)
{
    return fold(series, column, fmin);
}

struct growth series_growth(struct series series, int column)
{
    double later = NAN, amount = 0;
    size_t oldest = 0, known = 0;

    for (size_t age = 0; age < series.frames; age++) {
        const double value = series_at(series, column, age);

        if (isnan(value))
            continue;
        amount += later > value ? later - value : 0;
        later = value;
        oldest = age;
        known++;
    }
    return (struct growth){ .amount = known > 1 ? amount : NAN, .seconds = series_age(series, oldest) };
}

double series_load(struct series series, size_t age)
{
    const double util = series_at(series, GPU_UTIL, age);
    double values[GPU_METRIC_COUNT];

    if (!isnan(util))
        return fmax(util, fmax(series_at(series, GPU_ENCODER, age), series_at(series, GPU_DECODER, age)));
    for (size_t i = 0; i < GPU_LOAD_INPUT_COUNT; i++)
        values[gpu_load_inputs[i]] = series_at(series, gpu_load_inputs[i], age);
    return gpu_load_from(values);
}
