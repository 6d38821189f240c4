#include "diagnose/ranking.h"

#include <stdlib.h>
#include <string.h>

/* A shown finding on its way to a hint. */
struct candidate {
    const struct entry *entry;
    enum severity severity;
    const struct candidate *absorbed_by;
    size_t hint; /* its place in the list, once it has one */
    bool placed; /* or not to be */
};

bool hint_is_aside(const struct hint *hint)
{
    return hint->severity == SEVERITY_INFO &&
           (text_equal(hint->category, "hardware_health") || text_equal(hint->category, "stability"));
}

static bool lists(const struct rule *const *list, size_t size, const struct rule *rule)
{
    for (size_t i = 0; i < size; i++)
        if (list[i] == rule)
            return true;
    return false;
}

bool rule_absorbs(const struct rule *cause, const struct rule *symptom)
{
    return lists(cause->absorbs, COUNT_OF(cause->absorbs), symptom);
}

static bool concerns_the_same(const struct rule *rule, const struct finding *cause, const struct finding *symptom)
{
    if (rule->explains_its_job && (!cause->hint.job_id[0] || text_equal(cause->hint.job_id, symptom->hint.job_id)))
        return true;
    if (cause->scope == SCOPE_JOB && symptom->scope == SCOPE_JOB)
        return text_equal(cause->subject, symptom->subject);
    return gpu_set_meets(&cause->hint.gpus, &symptom->hint.gpus) ||
           gpu_set_meets(&cause->hint.waiting, &symptom->hint.gpus);
}

static void weigh(const struct candidate *cause, struct candidate *symptom)
{
    const struct finding *of_cause = &cause->entry->finding, *of_symptom = &symptom->entry->finding;
    const struct rule *rule = rules[cause->entry->rule], *other = rules[symptom->entry->rule];
    const bool alarms = of_cause->hint.severity > SEVERITY_INFO;

    if (rule == other || cause->absorbed_by || !concerns_the_same(rule, of_cause, of_symptom))
        return;
    if (of_cause->ignored && of_cause->hint.severity < of_symptom->hint.severity)
        return;
    if (other == &unexplained_underuse) {
        symptom->placed |= !hint_is_aside(&of_cause->hint);
    } else if (rule_absorbs(rule, other)) {
        if (!symptom->absorbed_by && (alarms || of_symptom->hint.severity == SEVERITY_INFO))
            symptom->absorbed_by = cause;
    } else if (alarms && lists(rule->demotes, COUNT_OF(rule->demotes), other)) {
        symptom->severity = SEVERITY_INFO;
    }
}

static struct hint_key key_of(const struct entry *entry)
{
    struct hint_key key = { .rule = entry->rule, .variant = entry->finding.variant, .scope = entry->finding.scope };

    if (key.scope != SCOPE_GPU)
        TEXT_COPY(key.subject, entry->finding.subject);
    return key;
}

static bool merges_with(const struct candidate *a, const struct candidate *b)
{
    const struct finding *x = &a->entry->finding, *y = &b->entry->finding;

    return a == b || (!b->placed && !b->absorbed_by && a->entry->rule == b->entry->rule && x->scope == SCOPE_GPU &&
                      y->scope == SCOPE_GPU && x->variant == y->variant && a->severity == b->severity);
}

static void name_the_gpus(struct hint *hint)
{
    static const char placeholder[] = "{gpus}";
    char ranges[64], list[64] = "";

    gpu_set_format(&hint->gpus, ranges, sizeof ranges);
    TEXT_FORMAT(hint->summary, "GPU%s %s: %s", gpu_set_count(&hint->gpus) > 1 ? "s" : "", ranges, hint->summary);
    for (int index = gpu_set_next(&hint->gpus, -1); index >= 0 && strlen(list) + 6 < sizeof list;
         index = gpu_set_next(&hint->gpus, index))
        TEXT_APPEND(list, "%s%d", list[0] ? "," : "", index);
    for (const char *at = NULL; (at = strstr(hint->advice, placeholder));)
        TEXT_FORMAT(hint->advice, "%.*s%s%s", (int)(at - hint->advice), hint->advice, list, at + strlen(placeholder));
}

static void place(struct hint_list *list, struct candidate *candidates, size_t count, size_t first)
{
    const struct candidate *leader = &candidates[first], *heaviest = leader;
    const struct hint_key key = key_of(leader->entry);

    for (size_t i = first; i < count; i++)
        if (merges_with(leader, &candidates[i]) &&
            candidates[i].entry->finding.weight > heaviest->entry->finding.weight)
            heaviest = &candidates[i];
    hint_list_add(list, &heaviest->entry->finding.hint, &key);

    struct hint *hint = &list->hints[list->count - 1];

    hint->severity = leader->severity;
    for (size_t i = first; i < count; i++) {
        const struct hint *part = &candidates[i].entry->finding.hint;

        if (!merges_with(leader, &candidates[i]))
            continue;
        candidates[i].placed = true;
        candidates[i].hint = list->count - 1;
        gpu_set_merge(&hint->gpus, &part->gpus);
        gpu_set_merge(&hint->waiting, &part->waiting);
        hint->since = fmin(hint->since, part->since);
        hint->raised = fmin(hint->raised, part->raised);
        for (size_t p = 0; p < part->pid_count; p++)
            hint_add_pid(hint, part->pids[p]);
    }
    if (key.scope == SCOPE_GPU)
        name_the_gpus(hint);
}

static void cite_symptom(struct hint *cause, const struct hint *symptom)
{
    for (size_t i = 0; i < cause->evidence_count; i++)
        if (cause->evidence[i].metric == symptom->name)
            return;
    cite_fact(cause, symptom->name, NAN, "it also explains: %s", symptom->summary);
}

static int by_rank(const void *a, const void *b)
{
    const struct entry *x = ((const struct candidate *)a)->entry, *y = ((const struct candidate *)b)->entry;

    return x->rule != y->rule ? x->rule - y->rule : strcmp(x->finding.subject, y->finding.subject);
}

void rank_findings(const struct ledger *ledger, struct hint_list *list)
{
    struct candidate *candidates = alloc_zeroed(ledger->count, sizeof *candidates);
    size_t count = 0;

    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->entries[i]->shown)
            candidates[count++] = (struct candidate){ .entry = ledger->entries[i],
                                                      .placed = ledger->entries[i]->finding.ignored,
                                                      .severity = ledger->entries[i]->finding.hint.severity };
    qsort(candidates, count, sizeof *candidates, by_rank);

    for (size_t symptom = 0; symptom < count; symptom++)
        for (size_t cause = 0; cause < symptom; cause++)
            weigh(&candidates[cause], &candidates[symptom]);

    list->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct candidate *cause = candidates[i].absorbed_by;

        if (candidates[i].placed)
            continue;
        if (!cause)
            place(list, candidates, count, i);
        else if (!cause->entry->finding.ignored)
            cite_symptom(&list->hints[cause->hint], &candidates[i].entry->finding.hint);
    }
    free(candidates);
    hint_list_sort(list);
}

void hint_list_add(struct hint_list *list, const struct hint *hint, const struct hint_key *key)
{
    list->keys = alloc_grown(list->keys, list->count, sizeof *list->keys);
    list->keys[list->count] = *key;
    *APPEND(list->hints, list->count) = *hint;
}

void hint_list_free(struct hint_list *list)
{
    free(list->hints);
    free(list->keys);
    *list = (struct hint_list){ 0 };
}

bool hint_key_equal(const struct hint_key *a, const struct hint_key *b)
{
    return a->rule == b->rule && a->variant == b->variant && a->scope == b->scope && text_equal(a->subject, b->subject);
}

static bool outranks(const struct hint_list *list, size_t a, size_t b)
{
    const struct hint *x = &list->hints[a], *y = &list->hints[b];

    if (x->severity != y->severity)
        return x->severity > y->severity;
    if (hint_is_aside(x) != hint_is_aside(y))
        return hint_is_aside(y);
    return list->keys[a].rule < list->keys[b].rule;
}

void hint_list_sort(struct hint_list *list)
{
    for (size_t i = 1; i < list->count; i++) {
        for (size_t at = i; at > 0 && outranks(list, at, at - 1); at--) {
            const struct hint hint = list->hints[at];
            const struct hint_key key = list->keys[at];

            list->hints[at] = list->hints[at - 1];
            list->keys[at] = list->keys[at - 1];
            list->hints[at - 1] = hint;
            list->keys[at - 1] = key;
        }
    }
}
