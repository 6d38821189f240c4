/* What the agent has to say about the last report. A body is made when it is first asked for, and then shared. */
#pragma once

#include "formats/json_history.h"
#include "formats/prometheus_report.h"

/* Bytes that last for as long as some reply is still sending them. */
struct body {
    struct buffer text;
    size_t references;
};

/* Empty, with one reference. */
struct body *body_new(void);
struct body *body_retain(struct body *body);
/* Accepts NULL. */
void body_release(struct body *body);

struct content_config {
    double interval; /* between reports */
    bool dcgm_names;
    xid_words *xid_meaning; /* for dcgm_names; may be NULL */
};

struct content;

struct content *content_new(struct content_config config);
void content_free(struct content *content);

/* Here and below, now is on a clock that never jumps. The report and the timeline must hold until the next call. */
void content_publish(struct content *content, const struct report *report, const struct timeline *timeline, double now);
/* Whether reports have stopped coming, or the drivers have stopped answering for every GPU. */
bool content_is_stalled(const struct content *content, double now);
bool content_is_ready(const struct content *content);
/* Seconds since the last report. */
double content_age(const struct content *content, double now);

/*
 * These need it to be ready. The body is lent until the next call. Once reports have stopped, the first two say that
 * nothing is known.
 */
struct body *content_snapshot(struct content *content, double now);
struct body *content_metrics(struct content *content, double now);
/* NULL when making histories has had its share of time or memory. */
struct body *content_history(struct content *content, struct history_query query, double now);

struct body *content_page(struct content *content);
