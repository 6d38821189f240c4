#include "trace/beats.h"

#include "model/alloc.h"
#include "trace/survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KEPT = 4096, FEWEST_TO_TRIM = 4 };

void beats_add(struct beats *beats, int64_t time)
{
    if (beats->kept < MOST_KEPT)
        *APPEND(beats->times, beats->kept) = time;
    beats->count++;
    beats->last = time;
}

static int by_value(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;

    return (x > y) - (x < y);
}

/* The lengths of the steps between those two beats, the shortest first. The caller frees them. */
static int64_t *sorted_lengths(const struct beats *beats, size_t first, size_t last)
{
    int64_t *lengths = alloc_zeroed(last - first + 1, sizeof *lengths);

    for (size_t i = first; i < last; i++)
        lengths[i - first] = beats->times[i + 1] - beats->times[i];
    qsort(lengths, last - first, sizeof *lengths, by_value);
    return lengths;
}

/* Warm-up ends with the last step, in the first tenth, that is twice as long as nearly all the later ones. */
static void trim(const struct beats *beats, size_t *first, size_t *last)
{
    const size_t early = *last / 10 + 1, rest = *last - early;
    int64_t *lengths = sorted_lengths(beats, early, *last);
    const int64_t usual = lengths[rest - 2];

    for (size_t i = 0; i < early; i++)
        if ((beats->times[i + 1] - beats->times[i]) / 2 > usual)
            *first = i + 1;
    if (beats->kept == beats->count && (beats->times[*last] - beats->times[*last - 1]) / 4 > usual)
        --*last;
    free(lengths);
}

struct rhythm beats_rhythm(const struct beats *beats)
{
    size_t first = 0, last = beats->kept - 1;

    if (beats->kept >= FEWEST_TO_TRIM)
        trim(beats, &first, &last);

    const size_t count = last - first, left_out = beats->kept - 1 - last;
    struct rhythm rhythm = {
        .first = beats->times[first],
        .last = left_out ? beats->times[last] : beats->last,
        .ends_early = left_out > 0,
        .steps = { .count = beats->count - first - left_out, .median_s = NAN, .shortest_s = NAN, .longest_s = NAN },
    };

    if (count == 0)
        return rhythm;

    int64_t *lengths = sorted_lengths(beats, first, last);
    const int64_t median = lengths[count / 2];
    double capped = 0;

    /* The median must stand for most of the time, apart from a few pauses such as checkpoints. */
    for (size_t i = 0; i < count; i++)
        capped += in_seconds(lengths[i + 2 < count || count < 8 ? i : count - 3]);
    rhythm.regular = median > 0 && in_seconds(median) * (double)count >= 0.75 * capped &&
                     lengths[3 * (count - 1) / 4] - lengths[count / 4] <= median / 2;
    rhythm.steps.median_s = in_seconds(median);
    rhythm.steps.shortest_s = in_seconds(lengths[0]);
    rhythm.steps.longest_s = in_seconds(lengths[count - 1]);
    free(lengths);
    return rhythm;
}

void beats_drop_slow_first(struct beats *beats, int64_t end)
{
    if (beats->kept < 2 || beats->kept >= FEWEST_TO_TRIM)
        return;

    const int64_t *times = beats->times, usual = later(end - beats->last, beats->last - times[1]);

    if ((times[1] - times[0]) / 2 > usual) {
        beats->count--;
        memmove(beats->times, times + 1, --beats->kept * sizeof *times);
    }
}

void beats_free(struct beats *beats)
{
    free(beats->times);
}

void echoes_see_launch(struct echoes *echoes, uint32_t correlation)
{
    if (echoes->step_is_new && correlation != 0 && echoes->launch_count < MOST_KEPT)
        *APPEND(echoes->launches, echoes->launch_count) = correlation;
    echoes->step_is_new = false;
}

void echoes_see_work(struct echoes *echoes, uint32_t correlation, int64_t start)
{
    if (echoes->beats.kept < echoes->launch_count && correlation >= echoes->launches[echoes->beats.kept])
        beats_add(&echoes->beats, start);
}

void echoes_free(struct echoes *echoes)
{
    beats_free(&echoes->beats);
    free(echoes->launches);
}
