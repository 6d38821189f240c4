#include "diagnose/review.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>

/* Each run of gpuwhy works out the time of a kernel log's line anew. */
static const double same_moment_s = 2;

struct review {
    struct diagnoser *diagnoser;
    bool has_diagnosed; /* in this session */
    double session, clock;

    struct marker_list of_session, skipped;
    struct marker_list of_period;
    struct marker_list of_past_sessions; /* which read the same kernel log, unless the machine restarted */
};

static bool holds(const struct marker_list *list, const struct marker *marker)
{
    for (const struct marker *other = list->items; other < list->items + list->count; other++)
        if (!(fabs(other->ts - marker->ts) > same_moment_s) && text_equal(other->msg, marker->msg))
            return true;
    return false;
}

static void follow_session(struct review *review, struct snapshot *snapshot)
{
    if (snapshot->session > 0)
        snapshot->clock = snapshot->session_clock;
    if (snapshot->session != review->session || snapshot->clock < review->clock) {
        if (review->has_diagnosed)
            diagnoser_restart(review->diagnoser);
        review->has_diagnosed = false;
        marker_list_extend(&review->of_past_sessions, &review->of_session);
        review->of_session.count = review->skipped.count = 0;
    }
    review->session = snapshot->session;
    review->clock = snapshot->clock;
}

static void take_markers(struct review *review, struct marker_list *markers)
{
    size_t kept = 0;

    for (size_t i = 0; i < markers->count; i++)
        if (!markers->items[i].recalled || !holds(&review->of_session, &markers->items[i]))
            markers->items[kept++] = markers->items[i];
    markers->count = kept;

    /* What is recalled is older than what is new, though a line lists it later. */
    struct marker_list ordered = { 0 };

    for (int recalled = 1; recalled >= 0; recalled--)
        for (size_t i = 0; i < markers->count; i++)
            if (markers->items[i].recalled == recalled)
                marker_list_add(&ordered, &markers->items[i]);
    marker_list_free(markers);
    *markers = ordered;
    marker_list_extend(&review->of_session, markers);
}

void review_skip(struct review *review, struct snapshot *snapshot)
{
    follow_session(review, snapshot);
    take_markers(review, &snapshot->markers);
    marker_list_extend(&review->skipped, &snapshot->markers);
}

const struct report *review_add(struct review *review, struct snapshot *snapshot)
{
    struct marker_list *markers = &snapshot->markers;

    follow_session(review, snapshot);
    take_markers(review, markers);
    for (size_t i = 0; i < markers->count; i++)
        if (!holds(&review->of_past_sessions, &markers->items[i]))
            marker_list_add(&review->of_period, &markers->items[i]);
    if (review->skipped.count > 0) {
        marker_list_extend(&review->skipped, markers);
        marker_list_free(markers);
        *markers = review->skipped;
        review->skipped = (struct marker_list){ 0 };
    }
    review->has_diagnosed = true;
    return diagnoser_add(review->diagnoser, snapshot);
}

void review_begin_period(struct review *review)
{
    review->of_period.count = 0;
    diagnoser_forget_past(review->diagnoser);
}

struct report review_conclude(struct review *review)
{
    struct report report = *diagnoser_conclude(review->diagnoser);

    report.markers = &review->of_period;
    return report;
}

const struct timeline *review_timeline(const struct review *review)
{
    return diagnoser_timeline(review->diagnoser);
}

struct review *review_new(const struct settings *settings)
{
    struct review *review = alloc_zeroed(1, sizeof *review);

    review->diagnoser = diagnoser_new(settings);
    review->clock = -INFINITY;
    return review;
}

void review_free(struct review *review)
{
    diagnoser_free(review->diagnoser);
    marker_list_free(&review->of_session);
    marker_list_free(&review->skipped);
    marker_list_free(&review->of_period);
    marker_list_free(&review->of_past_sessions);
    free(review);
}
