#include "diagnose/verdict.h"

#include "diagnose/ranking.h"

/* How a GPU without a hint is doing. */
enum mood { FLAT_OUT, BUSY, TAKING_TURNS, LIGHT, LOADING, LOADED_IDLE, IDLE, ASLEEP, UNMEASURED, SILENT, MOOD_COUNT };

static const char *const mood_words[MOOD_COUNT] = {
    [FLAT_OUT] = "flat out",
    [BUSY] = "busy",
    [TAKING_TURNS] = "taking turns",
    [LIGHT] = "lightly used",
    [LOADING] = "loading",
    [LOADED_IDLE] = "loaded, idle",
    [IDLE] = "idle",
    [ASLEEP] = "asleep",
    [UNMEASURED] = "use unknown",
    [SILENT] = "not answering",
};

static enum mood mood_of(const struct card *card, const struct settings *settings)
{
    if (card->gpu->state != GPU_OK)
        return card->gpu->state == GPU_ASLEEP ? ASLEEP : SILENT;
    if (isnan(card->load))
        return UNMEASURED;
    if (!card->in_use)
        return IDLE;
    if (card->load >= FLAT_OUT_PCT)
        return FLAT_OUT;
    if (card->loading)
        return LOADING;
    if (card->load < IDLE_PCT)
        return card->computes ? LOADED_IDLE : IDLE;
    if (card->work && card->work->takes_turns)
        return TAKING_TURNS;
    return card->load >= settings->threshold[T_UNDERUSED] ? BUSY : LIGHT;
}

static enum status status_of(const struct hint *hint)
{
    static const enum status statuses[SEVERITY_COUNT] = { STATUS_OK, STATUS_WARNING, STATUS_CRITICAL };

    return statuses[hint->severity];
}

static void judge_gpu(const struct report *report, const struct card *card, enum mood mood, struct gpu_verdict *verdict)
{
    *verdict = (struct gpu_verdict){ .status = mood == SILENT ? STATUS_UNKNOWN : STATUS_OK };
    for (size_t i = 0; i < report->hint_count && !verdict->hint; i++) {
        const struct hint *hint = &report->hints[i];

        if (hint_is_aside(hint) || (mood == SILENT && hint->severity != SEVERITY_CRITICAL))
            continue;
        if (gpu_set_has(&hint->gpus, card->gpu->index)) {
            *verdict = (struct gpu_verdict){ .status = status_of(hint), .hint = hint };
            TEXT_COPY(verdict->why, hint->why);
        } else if (gpu_set_has(&hint->waiting, card->gpu->index)) {
            verdict->hint = hint;
            TEXT_FORMAT(verdict->why, "waits for GPU %d", gpu_set_next(&hint->gpus, -1));
        }
    }
    if (!verdict->hint)
        TEXT_COPY(verdict->why, mood_words[mood]);
}

static bool is_gpu_source(const struct source_status *source)
{
    return !text_equal(source->name, SOURCE_NAME_HOST) && !text_equal(source->name, SOURCE_NAME_KERNEL_LOG);
}

const struct source_status *unreadable_driver(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->source_count; i++)
        if (is_gpu_source(&snapshot->sources[i]) && snapshot->sources[i].state > SOURCE_ABSENT)
            return &snapshot->sources[i];
    return NULL;
}

static void say_no_gpu(struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;

    if (snapshot_is_import(snapshot)) {
        TEXT_COPY(report->headline, "No fault found, in a file that has no GPU readings");
        return;
    }
    report->status = STATUS_UNKNOWN;
    TEXT_COPY(report->headline, "No GPU found");
    for (size_t i = 0; i < snapshot->source_count && !report->advice[0]; i++)
        if (is_gpu_source(&snapshot->sources[i]))
            TEXT_COPY(report->advice, snapshot->sources[i].remedy);
    TEXT_APPEND(report->advice, "%s`gpuwhy doctor` says what was tried; `gpuwhy --demo` shows a simulated node.",
                report->advice[0] ? " " : "");
}

static void say_all_is_well(struct report *report, const size_t moods[MOOD_COUNT], size_t total)
{
    const char *separator = ": ";

    TEXT_COPY(report->headline, moods[UNMEASURED] + moods[LIGHT] ? "No fault found" : "All is well");
    for (size_t mood = 0; mood < MOOD_COUNT; mood++) {
        if (moods[mood] == 0)
            continue;
        if (mood == UNMEASURED)
            TEXT_APPEND(report->headline, "%sthe use of %s is unknown", separator,
                        words_for_count((double)moods[mood], "GPU").text);
        else if (total == 1)
            TEXT_APPEND(report->headline, ": the GPU is %s", mood_words[mood]);
        else
            TEXT_APPEND(report->headline, "%s%s %s", separator, words_for_count((double)moods[mood], "GPU").text,
                        mood_words[mood]);
        separator = mood == LOADED_IDLE ? "; " : ", ";
    }
}

static void say_hint(struct report *report, const struct hint *hint)
{
    report->status = status_of(hint);
    TEXT_COPY(report->headline, hint->summary);
    TEXT_COPY(report->advice, hint->advice);
}

void verdict_give(struct report *report, struct gpu_verdict *verdicts, const struct scene *scene,
                  const struct settings *settings, bool jobs_pending)
{
    const struct source_status *unreadable = unreadable_driver(scene->snapshot);
    const struct hint *first = report->hint_count && !hint_is_aside(report->hints) ? report->hints : NULL;
    size_t moods[MOOD_COUNT] = { 0 };

    for (size_t i = 0; i < scene->card_count; i++) {
        const enum mood mood = mood_of(&scene->cards[i], settings);

        judge_gpu(report, &scene->cards[i], mood, &verdicts[i]);
        moods[mood]++;
    }
    report->status = STATUS_OK;
    report->advice[0] = '\0';

    if (first && first->severity > SEVERITY_INFO) {
        say_hint(report, first);
    } else if (unreadable) {
        report->status = STATUS_UNKNOWN;
        TEXT_FORMAT(report->headline, "Cannot read the GPUs (%s): %s", unreadable->name, unreadable->detail);
        TEXT_COPY(report->advice, unreadable->remedy);
    } else if (moods[SILENT] > 0) {
        report->status = STATUS_UNKNOWN;
        TEXT_FORMAT(report->headline, "No fresh readings from %s", words_for_count((double)moods[SILENT], "GPU").text);
    } else if (scene->card_count == 0) {
        say_no_gpu(report);
    } else if (first) {
        say_hint(report, first);
        for (size_t i = 0; i < report->hint_count && jobs_pending; i++) {
            if (report->hints[i].name == unexplained_underuse.name) {
                say_hint(report, &report->hints[i]);
                report->status = STATUS_UNKNOWN;
            }
        }
    } else {
        say_all_is_well(report, moods, scene->card_count);
    }
}
