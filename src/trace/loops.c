/*
 * Finds each seat's loop in two walks. The first learns what recurs, and picks the beat: the program's own marks, else
 * the rarest kernel that runs all through. The second times that beat, and the long gaps in case it is irregular.
 */
#include "model/alloc.h"
#include "trace/beats.h"
#include "trace/survey.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How good a beat something makes. */
enum merit { NO_BEAT, A_COPY, A_SLIGHT_KERNEL, A_KERNEL, A_RANGE, A_RANGE_NAMED_STEP, A_PROFILER_STEP };

enum { FEWEST_REPEATS = 4, LENGTH_CLASSES = 64, MOST_HABITS = 256 * 1024 };

/* A kernel, a copy or a family of ranges, as one seat sees it recur. */
struct habit {
    uint32_t seat, name;
    enum role role;
    uint32_t lane; /* a range counts on one thread only */
    uint64_t count;
    uint64_t first_turn, last_turn; /* how many pieces of work had run by then */
    double first_spent, last_spent; /* and how many seconds of kernels */
    int64_t first, last, last_end;
    double seconds;
};

struct pace {
    uint64_t kernels, works;
    double seconds;
    int64_t first_start, first_kernel, active_until;
    uint64_t gaps[LENGTH_CLASSES]; /* by the highest bit of their length */

    const struct habit *beat;
    int64_t long_gap; /* 0 when none recurs */
    int64_t limit;    /* the last step's work starts before this, or follows on without a pause */
    int64_t work_end;
    uint64_t kernels_timed;
    int64_t midway;
    struct beats beats, bursts;
    struct echoes echoes;
};

struct search {
    const struct trace *trace;
    struct survey *survey;
    struct pace *paces; /* by seat */
    struct keys keys;
    struct habit *habits;
    size_t habit_count;
};

static uint32_t name_of(const struct search *s, const struct record *record)
{
    return record->role == ROLE_RANGE ? s->trace->names[record->name].family : record->name;
}

/* Weights that are copied in at the start may outnumber the loop's kernels. */
static uint64_t turn_of(const struct pace *pace, enum role role)
{
    return role == ROLE_COPY || role == ROLE_MEMSET ? pace->works : pace->kernels;
}

static void note_habit(struct search *s, uint32_t seat, const struct record *record)
{
    const uint32_t key[] = { seat, name_of(s, record), is_on_gpu(record->role) ? NO_KEY : record->lane };
    const uint64_t turn = turn_of(&s->paces[seat], record->role);
    uint32_t number = keys_find(&s->keys, key, sizeof key);

    if (number == NO_KEY && s->habit_count == MOST_HABITS)
        return;
    if (number == NO_KEY) {
        number = keys_add(&s->keys, key, sizeof key);
        *APPEND(s->habits, s->habit_count) = (struct habit){ .seat = seat,
                                                             .name = key[1],
                                                             .lane = key[2],
                                                             .role = record->role,
                                                             .first = record->start,
                                                             .first_turn = turn,
                                                             .first_spent = s->paces[seat].seconds };
    }

    struct habit *habit = &s->habits[number];

    habit->count++; /* NOLINT(clang-analyzer-core.NullDereference): every key has its habit */
    habit->last = record->start;
    habit->last_end = record->end;
    habit->last_turn = turn;
    habit->last_spent = s->paces[seat].seconds;
    habit->seconds += in_seconds(record->end - record->start);
}

static void learn_work(struct pace *pace, const struct record *record)
{
    if (pace->works == 0)
        pace->first_start = pace->first_kernel = pace->active_until = record->start;
    if (pace->kernels == 0 && is_kernel(record->role))
        pace->first_kernel = record->start;
    if (record->start > pace->active_until)
        pace->gaps[LENGTH_CLASSES - 1 - __builtin_clzll((uint64_t)(record->start - pace->active_until))]++;
    pace->active_until = later(pace->active_until, record->end);
    pace->works++;
    pace->kernels += is_kernel(record->role);
    pace->seconds += is_kernel(record->role) ? in_seconds(record->end - record->start) : 0;
}

static void learn(struct search *s)
{
    struct survey *survey = s->survey;

    for (size_t i = 0; i < survey->seat_count; i++) {
        survey->seats[i].start = TRACE_LATEST;
        survey->seats[i].end = TRACE_EARLIEST;
    }
    sorter_rewind(s->trace->records);
    for (const struct record *record = NULL; (record = sorter_next(s->trace->records));) {
        const uint32_t *first = &survey->first_seat_of_owner[s->trace->lanes[record->lane].owner];

        for (uint32_t seat = first[0]; seat < first[1]; seat++) {
            survey->seats[seat].start = earlier(survey->seats[seat].start, record->start);
            survey->seats[seat].end = later(survey->seats[seat].end, record->end);
            if (record->role == ROLE_RANGE)
                note_habit(s, seat, record);
        }
        if (is_on_gpu(record->role)) {
            note_habit(s, survey->seat_of_lane[record->lane], record);
            learn_work(&s->paces[survey->seat_of_lane[record->lane]], record);
        }
    }
}

static bool sounds_like_a_step(const char *name)
{
    char lower[64] = "";

    for (size_t i = 0; name[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    return strstr(lower, "step") || strstr(lower, "iter") || strstr(lower, "batch");
}

/* By the count of kernels or by their time, since either may be mostly start-up's. */
static bool spans_most_work(const struct pace *pace, const struct habit *habit)
{
    const double turns = (double)(habit->last_turn - habit->first_turn), spent = habit->last_spent - habit->first_spent;
    const double half = (double)(habit->count - 1) / (double)habit->count / 2;

    return turns > 0 && (turns >= half * (double)turn_of(pace, habit->role) || spent > half * pace->seconds);
}

static enum merit merit_of(const struct search *s, const struct habit *habit)
{
    const struct pace *pace = &s->paces[habit->seat];
    const char *name = trace_name(s->trace, habit->name);
    const bool is_range = habit->role == ROLE_RANGE;

    if (is_range && text_after(name, "ProfilerStep"))
        return A_PROFILER_STEP;
    if (habit->count < 2 || !spans_most_work(pace, habit))
        return NO_BEAT;
    if (is_range && sounds_like_a_step(name))
        return A_RANGE_NAMED_STEP;
    if (habit->count < FEWEST_REPEATS)
        return NO_BEAT;
    if (is_range)
        return A_RANGE;
    if (!is_kernel(habit->role))
        return pace->kernels < FEWEST_REPEATS ? A_COPY : NO_BEAT;
    /* A kernel that takes next to no time may run only every so many steps, for a log. */
    return habit->seconds >= pace->seconds / 200 ? A_KERNEL : A_SLIGHT_KERNEL;
}

/* Of two loops in turn, such as a library's tuning and the job's own, the second if it lasts or computes longer. */
static bool takes_over(const struct habit *second, const struct habit *first)
{
    return second->last - second->first > first->last - first->first ||
           second->last_spent - second->first_spent > first->last_spent - first->first_spent;
}

static bool is_better(const struct search *s, const struct habit *habit, const struct habit *best)
{
    const enum merit merit = merit_of(s, habit), to_beat = best ? merit_of(s, best) : NO_BEAT;

    if (merit > NO_BEAT && best && merit != A_PROFILER_STEP && to_beat != A_PROFILER_STEP &&
        (habit->first > best->last || habit->last < best->first))
        return habit->first > best->last ? takes_over(habit, best) : !takes_over(best, habit);
    if (merit != to_beat || !best)
        return merit > to_beat;
    if (habit->role == ROLE_RANGE)
        return habit->seconds > best->seconds;
    /* Of those that run about as often, the one that opens the step. */
    return habit->count + 1 < best->count || (habit->count <= best->count + 1 && habit->first < best->first);
}

/* Gaps that are at least as long as the ones that recur and cost the most, and gaps that are much longer than those. */
static void weigh_gaps(struct pace *pace, struct seat *seat)
{
    uint64_t as_long = 0;
    double most = 0;

    for (int bit = LENGTH_CLASSES - 3; bit > 0; bit--) {
        const uint64_t alike = pace->gaps[bit] + pace->gaps[bit - 1];

        as_long += pace->gaps[bit];
        if (as_long >= FEWEST_REPEATS && seat->rare_gap == 0)
            seat->rare_gap = 1LL << (bit + 2);
        if (alike + 1 >= FEWEST_REPEATS && 1LL << bit >= SHORT_GAP_NS / 2 &&
            ldexp((double)pace->gaps[bit], bit) > most) {
            most = ldexp((double)pace->gaps[bit], bit);
            pace->long_gap = 1LL << (bit - 1);
        }
    }
    seat->rare_gap = later(seat->rare_gap, SHORT_GAP_NS);
}

static void choose_beats(struct search *s)
{
    for (const struct habit *habit = s->habits; habit < s->habits + s->habit_count; habit++)
        if (is_better(s, habit, s->paces[habit->seat].beat))
            s->paces[habit->seat].beat = habit;
    for (size_t i = 0; i < s->survey->seat_count; i++) {
        struct pace *pace = &s->paces[i];
        const struct habit *beat = pace->beat;

        weigh_gaps(pace, &s->survey->seats[i]);
        pace->limit = !beat ? TRACE_LATEST
                      : beat->count < 2
                          ? beat->last_end
                          : later(beat->last_end, beat->last + (beat->last - beat->first) / (int64_t)(beat->count - 1));
        pace->work_end = pace->active_until = pace->first_start;
    }
}

static void time_beat(const struct search *s, struct pace *pace, const struct record *record)
{
    const struct habit *beat = pace->beat;

    if (beat && beat->name == name_of(s, record) && beat->lane == (is_on_gpu(record->role) ? NO_KEY : record->lane)) {
        beats_add(&pace->beats, record->start);
        pace->echoes.step_is_new = beat->role == ROLE_RANGE;
    }
}

static void time_work(struct pace *pace, const struct record *record)
{
    const bool follows_on = pace->work_end >= pace->limit && record->start - pace->work_end < SHORT_GAP_NS;
    const bool in_loop = pace->beats.count > 0 && (record->start < pace->limit || follows_on);

    if (in_loop && pace->long_gap > 0 &&
        (pace->bursts.count == 0 || record->start - pace->active_until >= pace->long_gap))
        beats_add(&pace->bursts, record->start);
    if ((in_loop || !pace->beat) && (is_kernel(record->role) || pace->kernels < FEWEST_REPEATS))
        pace->work_end = later(pace->work_end, record->end);
    pace->active_until = later(pace->active_until, record->end);
    if (!is_kernel(record->role))
        return;
    echoes_see_work(&pace->echoes, record->correlation, record->start);
    /* A little short of half, so that the second of two steps is all within it. */
    if (++pace->kernels_timed == pace->kernels * 9 / 20)
        pace->midway = record->start;
}

static void time_beats(struct search *s)
{
    sorter_rewind(s->trace->records);
    for (const struct record *record = NULL; (record = sorter_next(s->trace->records));) {
        const uint32_t *first = &s->survey->first_seat_of_owner[s->trace->lanes[record->lane].owner];

        for (uint32_t seat = first[0]; seat < first[1]; seat++) {
            if (record->role == ROLE_RANGE)
                time_beat(s, &s->paces[seat], record);
            else if (gives_work(record->role))
                echoes_see_launch(&s->paces[seat].echoes, record->correlation);
        }
        if (is_on_gpu(record->role)) {
            time_beat(s, &s->paces[s->survey->seat_of_lane[record->lane]], record);
            time_work(&s->paces[s->survey->seat_of_lane[record->lane]], record);
        }
    }
}

/* A host that never waits passes its marks far ahead of the GPU, so they say only how fast it launches. */
static void time_steps_on_gpu(const struct pace *pace, struct step_figures *steps)
{
    const struct beats *echoes = &pace->echoes.beats;

    if (echoes->count == 0 || in_seconds(pace->work_end - pace->beat->last) <= 2 * steps->median_s)
        return;

    struct step_figures timed = beats_rhythm(echoes).steps;

    if (echoes->count == 1)
        timed.median_s = timed.shortest_s = timed.longest_s = in_seconds(pace->work_end - echoes->last);
    if (timed.median_s > steps->median_s) {
        steps->median_s = timed.median_s;
        steps->shortest_s = timed.shortest_s;
        steps->longest_s = timed.longest_s;
    }
}

/* The last mark may stay open while the job saves its results, or a profiler its trace. */
static int64_t end_of_last_step(const struct habit *beat, const struct rhythm *rhythm)
{
    const double longest_s = rhythm->steps.longest_s;

    return in_seconds(beat->last_end - beat->last) > 2 * longest_s ? beat->last + llround(longest_s * 1e9)
                                                                   : beat->last_end;
}

static void settle(const struct search *s, struct pace *pace, struct seat *seat)
{
    seat->mark = NO_KEY;
    seat->steps = (struct step_figures){ .median_s = NAN, .shortest_s = NAN, .longest_s = NAN };
    seat->loop_start = pace->kernels < FEWEST_REPEATS ? pace->first_start : pace->first_kernel;
    seat->loop_end = pace->work_end;
    if (pace->beats.count == 0)
        return;

    const struct habit *beat = pace->beat;

    if (merit_of(s, beat) >= A_RANGE_NAMED_STEP && pace->echoes.beats.count >= 2)
        beats_drop_slow_first(&pace->beats, later(beat->last_end, pace->work_end));

    struct rhythm rhythm = beats_rhythm(&pace->beats);
    const bool marked = merit_of(s, beat) >= (rhythm.regular ? A_RANGE : A_RANGE_NAMED_STEP);

    if (!marked && !rhythm.regular && pace->bursts.count >= FEWEST_REPEATS && beats_rhythm(&pace->bursts).regular)
        rhythm = beats_rhythm(&pace->bursts);
    seat->loop_start = rhythm.first;
    if (rhythm.ends_early)
        seat->loop_end = earlier(seat->loop_end, rhythm.last + llround(rhythm.steps.longest_s * 1e9));
    else if (marked)
        seat->loop_end = later(seat->loop_end, end_of_last_step(beat, &rhythm));
    if (marked || rhythm.regular)
        seat->steps = rhythm.steps;
    /* A profiler opens one more step as it stops. */
    if (merit_of(s, beat) == A_PROFILER_STEP && !rhythm.ends_early && seat->steps.count > 1 &&
        (beat->last >= pace->work_end || (pace->echoes.step_is_new && pace->echoes.launch_count > 0))) {
        seat->loop_end = later(beat->last, pace->work_end);
        seat->steps.count--;
    }
    if (marked && pace->beats.count == 1)
        seat->steps.median_s = seat->steps.shortest_s = seat->steps.longest_s = in_seconds(beat->last_end - beat->last);
    if (marked) {
        time_steps_on_gpu(pace, &seat->steps);
        seat->mark = beat->name;
        TEXT_COPY(seat->steps.mark, trace_name(s->trace, beat->name));
    }
}

void survey_find_loops(struct survey *survey, const struct trace *trace)
{
    struct search s = { .trace = trace,
                        .survey = survey,
                        .paces = alloc_zeroed(survey->seat_count + 1, sizeof *s.paces) };

    learn(&s);
    choose_beats(&s);
    time_beats(&s);
    for (size_t i = 0; i < survey->seat_count; i++) {
        struct seat *seat = &survey->seats[i];

        settle(&s, &s.paces[i], seat);
        seat->end = later(seat->start, seat->end);
        seat->loop_start = earlier(later(seat->loop_start, seat->start), seat->end);
        seat->loop_end = earlier(later(seat->loop_end, seat->loop_start), seat->end);
        seat->midway =
            s.paces[i].midway < seat->loop_end ? later(s.paces[i].midway, seat->loop_start) : seat->loop_start;
        echoes_free(&s.paces[i].echoes);
        beats_free(&s.paces[i].beats);
        beats_free(&s.paces[i].bursts);
    }
    keys_free(&s.keys);
    free(s.habits);
    free(s.paces);
}
