#include "diagnose/events.h"

bool event_next(const struct scene *scene, marker_test *wanted, marker_match *alike, size_t *position,
                struct event *out)
{
    const struct marker *markers = scene->markers->items;

    while (*position < scene->markers->count) {
        const size_t at = (*position)++;
        bool opens_a_group = wanted(&markers[at]);

        for (size_t i = at; opens_a_group && i-- > 0;)
            opens_a_group = !(wanted(&markers[i]) && alike(&markers[i], &markers[at]));
        if (!opens_a_group)
            continue;

        *out = (struct event){ .first = &markers[at] };
        for (size_t i = at; i < scene->markers->count; i++) {
            if (wanted(&markers[i]) && alike(&markers[i], out->first)) {
                out->last = &markers[i];
                out->count += markers[i].count;
            }
        }
        return true;
    }
    return false;
}

bool markers_share_card(const struct marker *a, const struct marker *b)
{
    return text_equal(a->pci, b->pci);
}

bool marker_is_recent(const struct inquiry *q, const struct marker *marker)
{
    const double age = isnan(marker->ts) ? q->scene->watched_s : q->scene->snapshot->ts - marker->ts;

    return !(age >= limit_of(q, T_RECENT));
}

struct words marker_age(const struct scene *scene, const struct marker *marker)
{
    const double age = scene->snapshot->ts - marker->ts;
    struct words words = { "" };

    if (!isnan(age) && !snapshot_is_import(scene->snapshot))
        TEXT_FORMAT(words.text, " %s ago", words_for_span(age).text);
    return words;
}

const struct card *marker_card(const struct scene *scene, const struct marker *marker)
{
    /* An older dcgm-exporter gives no addresses, but the card's last Xid is the marker's. */
    for (size_t i = 0; marker->kind == MARKER_XID && !marker->pci[0] && i < scene->card_count; i++)
        if (scene->cards[i].now[GPU_LAST_XID] == marker->code)
            return &scene->cards[i];
    return scene_card_at(scene, marker->pci);
}

struct words marker_gpu(const struct scene *scene, const struct marker *marker)
{
    const struct card *card = marker_card(scene, marker);
    struct words words = { "A GPU" };

    if (card)
        TEXT_FORMAT(words.text, "GPU %d", card->gpu->index);
    else if (marker->pci[0])
        TEXT_FORMAT(words.text, "The GPU at %s", marker->pci);
    return words;
}

struct finding *found_event(struct inquiry *q, const struct event *event, const char *subject, enum severity severity)
{
    const struct card *card = marker_card(q->scene, event->last);
    struct finding *f = found_on_node(q, subject, severity);

    f->proven = true;
    f->hint.since = isnan(event->first->ts) ? f->hint.since : event->first->ts;
    f->hint.last_seen = isnan(event->last->ts) ? f->hint.last_seen : event->last->ts;
    if (card)
        gpu_set_add(&f->hint.gpus, card->gpu->index);
    cite_fact(&f->hint, "count", event->count, "logged %s: %s",
              event->count > 1 ? words_for_count(event->count, "time").text : "once", event->last->msg);
    return f;
}
