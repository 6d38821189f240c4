#include "diagnose/chronicle.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_EPISODES = 200, MAX_PAST_HINTS = 48 };

static const struct hint *hint_with_key(const struct hint_list *list, const struct hint_key *key)
{
    for (size_t i = 0; i < list->count; i++)
        if (hint_key_equal(&list->keys[i], key))
            return &list->hints[i];
    return NULL;
}

/* The oldest of the least severe that have ended. */
static void drop_an_episode(struct chronicle *chronicle)
{
    struct episode *episodes = chronicle->episodes;
    size_t spare = 0;

    for (size_t i = 1; i < chronicle->episode_count; i++)
        if (!isnan(episodes[i].until) &&
            (isnan(episodes[spare].until) || episodes[i].severity < episodes[spare].severity))
            spare = i;

    const size_t after = --chronicle->episode_count - spare;

    memmove(&episodes[spare], &episodes[spare + 1], after * sizeof *episodes);
    memmove(&chronicle->episode_keys[spare], &chronicle->episode_keys[spare + 1], after * sizeof(struct hint_key));
}

static struct episode *open_episode(struct chronicle *chronicle, const struct hint *hint, const struct hint_key *key)
{
    double since = hint->since;

    for (size_t i = chronicle->episode_count; i-- > 0;) {
        if (!hint_key_equal(&chronicle->episode_keys[i], key))
            continue;
        if (isnan(chronicle->episodes[i].until))
            return &chronicle->episodes[i];
        since = fmax(since, chronicle->episodes[i].until);
        break;
    }
    if (chronicle->episode_count == MAX_EPISODES)
        drop_an_episode(chronicle);
    chronicle->episode_keys = alloc_grown(chronicle->episode_keys, chronicle->episode_count, sizeof *key);
    chronicle->episode_keys[chronicle->episode_count] = *key;

    struct episode *episode = APPEND(chronicle->episodes, chronicle->episode_count);

    *episode = (struct episode){ .name = hint->name, .since = since, .until = NAN };
    return episode;
}

static bool supersedes(const struct hint *hint, enum severity earlier, const struct scene *scene)
{
    return hint->severity >= earlier || (scene_is_settling(scene) && earlier == SEVERITY_WARNING);
}

static void note_episode(struct chronicle *chronicle, const struct hint *hint, const struct hint_key *key,
                         const struct scene *scene)
{
    struct episode *episode = open_episode(chronicle, hint, key);

    gpu_set_merge(&episode->gpus, &hint->gpus);
    episode->last_seen = hint->last_seen;
    if (supersedes(hint, episode->severity, scene)) {
        episode->severity = hint->severity;
        memcpy(episode->why, hint->why, sizeof episode->why);
        memcpy(episode->summary, hint->summary, sizeof episode->summary);
    }
}

static void note_worst(struct hint_list *worst, const struct hint *hint, const struct hint_key *key,
                       const struct scene *scene)
{
    for (size_t i = 0; i < worst->count; i++) {
        struct hint *kept = &worst->hints[i];

        /* The same trouble on other GPUs, later, is another hint. */
        if (!hint_key_equal(&worst->keys[i], key) ||
            (key->scope == SCOPE_GPU && !gpu_set_meets(&kept->gpus, &hint->gpus)))
            continue;

        const double since = fmin(kept->since, hint->since), raised = kept->raised;

        if (supersedes(hint, kept->severity, scene) &&
            (hint->severity != kept->severity || gpu_set_count(&hint->gpus) >= gpu_set_count(&kept->gpus)))
            *kept = *hint;
        kept->since = since;
        kept->raised = raised;
        kept->last_seen = hint->last_seen;
        return;
    }
    if (worst->count == MAX_PAST_HINTS) {
        hint_list_sort(worst);
        if (worst->hints[worst->count - 1].severity > hint->severity)
            return;
        worst->count--;
    }
    hint_list_add(worst, hint, key);
}

void chronicle_note(struct chronicle *chronicle, const struct hint_list *current, const struct scene *scene)
{
    for (size_t i = 0; i < chronicle->episode_count; i++) {
        struct episode *episode = &chronicle->episodes[i];
        const struct hint *hint = isnan(episode->until) ? hint_with_key(current, &chronicle->episode_keys[i]) : NULL;
        /* An alarm that has faded to info is over. */
        const bool faded = hint && hint->severity == SEVERITY_INFO && !supersedes(hint, episode->severity, scene);

        if (isnan(episode->until) && (!hint || faded))
            episode->until = fmax(episode->since, episode->last_seen);
    }
    for (size_t i = 0; i < current->count; i++) {
        /* "Too early to tell" is no event. */
        if (rules[current->keys[i].rule] == &unexplained_underuse && scene_is_settling(scene))
            continue;
        note_episode(chronicle, &current->hints[i], &current->keys[i], scene);
        note_worst(&chronicle->worst, &current->hints[i], &current->keys[i], scene);
    }
}

static bool explains(const struct hint_list *worst, size_t cause_at, size_t symptom_at)
{
    const struct rule *rule = rules[worst->keys[cause_at].rule], *other = rules[worst->keys[symptom_at].rule];
    const struct hint *cause = &worst->hints[cause_at], *symptom = &worst->hints[symptom_at];

    if (hint_is_aside(cause) || cause->since > symptom->last_seen + RECENT_S || cause->last_seen < symptom->last_seen)
        return false;
    if (rule == other)
        return worst->keys[symptom_at].scope == SCOPE_GPU && cause->severity > symptom->severity;
    return other == &unexplained_underuse || (rule_absorbs(rule, other) && cause->severity >= symptom->severity &&
                                              symptom->last_seen - symptom->since < 3 * RECENT_S);
}

/* A symptom can be seen a few seconds before its cause. That was no trouble of its own. */
static bool was_explained(const struct hint_list *worst, size_t at)
{
    struct gpu_set left = worst->hints[at].gpus;

    for (size_t i = 0; i < worst->count; i++) {
        if (explains(worst, i, at)) {
            gpu_set_remove(&left, &worst->hints[i].gpus);
            gpu_set_remove(&left, &worst->hints[i].waiting);
        }
    }
    return gpu_set_count(&left) == 0 && gpu_set_count(&worst->hints[at].gpus) > 0;
}

void chronicle_sum_up(const struct chronicle *chronicle, struct hint_list *list)
{
    const struct hint_list *worst = &chronicle->worst;
    struct hint_list all = { 0 };

    for (size_t i = 0; i < worst->count; i++)
        if (!was_explained(worst, i))
            hint_list_add(&all, &worst->hints[i], &worst->keys[i]);
    for (size_t i = 0; i < list->count; i++)
        if (!hint_with_key(&all, &list->keys[i]))
            hint_list_add(&all, &list->hints[i], &list->keys[i]);
    hint_list_sort(&all);
    hint_list_free(list);
    *list = all;
}

void chronicle_free(struct chronicle *chronicle)
{
    free(chronicle->episodes);
    free(chronicle->episode_keys);
    hint_list_free(&chronicle->worst);
}
