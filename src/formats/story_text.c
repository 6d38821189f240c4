#include "formats/story_text.h"

#include "formats/plain.h"
#include "os/local_time.h"

#include <math.h>
#include <string.h>

enum { HOUR_S = 3600, DAY_S = 86400, LABEL_WIDTH = 44, MOST_JOBS = 15, MOST_EPISODES = 40 };

struct words story_length_words(double seconds)
{
    static const struct {
        double size, part;
        char unit, part_unit;
    } units[] = { { DAY_S, HOUR_S, 'd', 'h' }, { HOUR_S, 60, 'h', 'm' }, { 60, 1, 'm', 's' } };
    struct words words;

    seconds = round(seconds);
    TEXT_FORMAT(words.text, "%.0fs", seconds);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        const double rounded = round(seconds / units[i].part) * units[i].part, rest = fmod(rounded, units[i].size);

        if (seconds >= units[i].size) {
            TEXT_FORMAT(words.text, "%.0f%c", floor(rounded / units[i].size), units[i].unit);
            if (rest > 0)
                TEXT_APPEND(words.text, " %.0f%c", rest / units[i].part, units[i].part_unit);
            break;
        }
    }
    return words;
}

static struct words local_words(double ts, const char *format)
{
    struct words words = { "-" };

    os_local_time(words.text, sizeof words.text, format, ts);
    return words;
}

static bool is_same_day(double a, double b)
{
    return text_equal(local_words(a, "%F").text, local_words(b, "%F").text);
}

/* Clean text in a column of that width, cut where it is too long. */
static void write_column(struct buffer *out, const char *text, size_t width)
{
    char cut[256];

    TEXT_COPY(cut, text);
    for (size_t size = strlen(cut); text_width(cut, strlen(cut)) > width; size--)
        text_copy(cut, size, text);
    buffer_printf(out, "%s%*s", cut, (int)(width - text_width(cut, strlen(cut))), "");
}

static void write_period(struct buffer *out, const struct snapshot *last, const struct story *story)
{
    char line[400] = "";

    if (last->host[0])
        TEXT_FORMAT(line, "%s, ", last->host);
    if (!isnan(story->start))
        TEXT_APPEND(line, "%s to %s", local_words(story->start, "%F %T").text,
                    local_words(story->end, is_same_day(story->start, story->end) ? "%T %Z" : "%F %T %Z").text);
    /* A log has events, which cover no time. */
    if (story->gpu_count > 0) {
        TEXT_APPEND(line, "%s%s in %s", isnan(story->start) ? "" : ": ", story_length_words(story->covered_s).text,
                    words_for_count((double)story->samples, "sample").text);
        if (story->gaps > 0)
            TEXT_APPEND(line, ", not counting %s", words_for_count((double)story->gaps, "gap").text);
    }
    buffer_text(out, "\n");
    buffer_paragraph(out, "", line, PLAIN_WIDTH);
}

/* The time of day, with the date where the timeline spans several; without dates, the time into the files. */
static struct words start_words(const struct story *story, double ts)
{
    struct words words;

    if (!isnan(story->start))
        return local_words(ts, is_same_day(fmin(story->start, story->episodes[0].since), story->end) ? "%T" : "%F %T");
    TEXT_FORMAT(words.text, "at %s", story_length_words(fmax(0, ts - story->points[0].ts)).text);
    return words;
}

static void write_episode(struct buffer *out, const struct story *story, const struct episode *episode)
{
    const double length = story_episode_end(story, episode) - episode->since;
    char gpus[64], span[48] = "";

    gpu_set_format(&episode->gpus, gpus, sizeof gpus);
    if (length >= 0.5)
        TEXT_FORMAT(span, "%s%s", story_length_words(length).text, isnan(episode->until) ? "+" : "");
    buffer_printf(out, "  %-10s  %-9s %-9s %s%s%s\n", start_words(story, episode->since).text, span,
                  severity_names[episode->severity], episode->name, gpus[0] ? " on GPU " : "", gpus);
    buffer_paragraph(out, "      ", episode->summary, PLAIN_WIDTH);
}

/* The least severity at which the timeline is short enough to read. */
static enum severity severity_shown(const struct story *story)
{
    size_t alarms = 0;

    for (size_t i = 0; i < story->episode_count; i++)
        alarms += story->episodes[i].severity > SEVERITY_INFO;
    return story->episode_count > MOST_EPISODES && alarms > 0 ? SEVERITY_WARNING : SEVERITY_INFO;
}

static void write_timeline(struct buffer *out, const struct story *story)
{
    const enum severity least = severity_shown(story);
    size_t hidden = 0;
    bool lasts = false;

    if (story->episode_count == 0)
        return;
    for (size_t i = 0; i < story->episode_count; i++)
        lasts |= isnan(story->episodes[i].until);
    buffer_printf(out, "\nTimeline%s\n", lasts ? " (+ marks what lasted to the end)" : "");
    for (size_t i = 0; i < story->episode_count; i++) {
        if (story->episodes[i].severity >= least)
            write_episode(out, story, &story->episodes[i]);
        else
            hidden++;
    }
    if (hidden > 0)
        buffer_printf(out, "  and %zu of severity info, which --json lists\n", hidden);
}

struct words story_energy_words(double joules)
{
    const double watt_hours = joules / HOUR_S;
    struct words words = { "-" };

    if (watt_hours >= 1000)
        TEXT_FORMAT(words.text, "%.1f kWh", watt_hours / 1000);
    else if (watt_hours >= 0)
        TEXT_FORMAT(words.text, "%.*f Wh", watt_hours < 10 ? 2 : 0, watt_hours);
    return words;
}

static void write_heading(struct buffer *out, const struct story *story, const char *title)
{
    buffer_printf(out, "\n%-*s %9s %9s%s %11s\n", LABEL_WIDTH + 2, title, "BUSY", "IDLE",
                  story->total.unknown_s > 0 ? "   UNKNOWN" : "", "ENERGY");
}

static void write_usage(struct buffer *out, const struct story *story, const char *label, const struct usage *usage)
{
    const int decimals = usage_seconds(&story->total) < HOUR_S ? 4 : 2;

    buffer_text(out, "  ");
    write_column(out, label, LABEL_WIDTH);
    if (usage->busy_s + usage->idle_s > 0)
        buffer_printf(out, " %9.*f %9.*f", decimals, usage->busy_s / HOUR_S, decimals, usage->idle_s / HOUR_S);
    else
        buffer_printf(out, " %9s %9s", "-", "-");
    if (story->total.unknown_s > 0)
        buffer_printf(out, " %9.*f", decimals, usage->unknown_s / HOUR_S);
    buffer_printf(out, " %11s\n", story_energy_words(usage->energy_j).text);
}

static void write_causes(struct buffer *out, const struct story *story)
{
    const double known_s = story->total.busy_s + story->total.idle_s;
    char label[64] = "total";

    write_heading(out, story, "GPU-hours by cause");
    for (const struct story_cause *cause = story->causes; cause < story->causes + story->cause_count; cause++)
        write_usage(out, story,
                    text_equal(cause->name, CAUSE_NO_FAULT) ? "no fault found"
                    : text_equal(cause->name, CAUSE_NO_JOB) ? "not in use"
                                                            : cause->name,
                    &cause->usage);
    if (known_s > 0)
        TEXT_APPEND(label, ": %.0f%% busy", 100 * story->total.busy_s / known_s);
    write_usage(out, story, label, &story->total);
}

static void write_jobs(struct buffer *out, const struct story *story)
{
    struct usage rest = USAGE_NONE;
    char label[256], gpus[64];

    write_heading(out, story, "GPU-hours by job");
    for (size_t i = 0; i < story->job_count && i < MOST_JOBS; i++) {
        const struct story_job *job = &story->jobs[i];

        gpu_set_format(&job->gpus, gpus, sizeof gpus);
        TEXT_FORMAT(label, "%s (%s%sGPU %s)", job->name[0] ? job->name : job->id, job->user, job->user[0] ? ", " : "",
                    gpus);
        write_usage(out, story, label, &job->usage);
    }
    for (size_t i = MOST_JOBS; i < story->job_count; i++)
        usage_add(&rest, &story->jobs[i].usage, 1);
    if (story->job_count > MOST_JOBS)
        write_usage(out, story, "the rest, which --json lists", &rest);
}

void story_text(struct buffer *out, const struct report *report, const struct story *story)
{
    if (story->samples > 1) {
        plain_verdict(out, report);
        write_period(out, report->snapshot, story);
        write_timeline(out, story);
        if (story->cause_count > 0)
            write_causes(out, story);
        if (story->job_count > 0)
            write_jobs(out, story);
        plain_findings(out, report);
    } else if (report->snapshot->gpu_count > 0) {
        plain_report(out, report);
    } else {
        plain_verdict(out, report);
        write_timeline(out, story);
        plain_findings(out, report);
    }
    if (story->note_count > 0)
        buffer_text(out, "\nNotes:\n");
    for (size_t i = 0; i < story->note_count; i++)
        buffer_paragraph(out, "  - ", story->notes[i], PLAIN_WIDTH);
}
