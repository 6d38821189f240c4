#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "formats/story_text.h"

#include <math.h>

static void put_usage(struct buffer *out, const struct usage *usage)
{
    put_number(out, "busy_gpu_s", usage->busy_s, 3);
    put_number(out, "idle_gpu_s", usage->idle_s, 3);
    put_number(out, "unknown_gpu_s", usage->unknown_s, 3);
    put_number(out, "busy_gpu_hours", usage->busy_s / 3600, 3);
    put_number(out, "idle_gpu_hours", usage->idle_s / 3600, 3);
    put_number(out, "energy_j", usage->energy_j, 0);
    put_number(out, "energy_kwh", usage->energy_j / 3.6e6, 3);
}

static void put_timeline(struct buffer *out, const struct story *story)
{
    put_open(out, "timeline", '[');
    for (const struct episode *episode = story->episodes; episode < story->episodes + story->episode_count; episode++) {
        put_open(out, NULL, '{');
        put_text(out, "name", episode->name);
        put_text(out, "severity", severity_names[episode->severity]);
        put_time(out, "start", isnan(story->start) ? NAN : episode->since);
        put_number(out, "duration_s", story_episode_end(story, episode) - episode->since, 3);
        put_bool(out, "ongoing", isnan(episode->until));
        put_gpu_set(out, "gpus", &episode->gpus);
        put_text(out, "summary", episode->summary);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_causes(struct buffer *out, const struct story *story)
{
    put_open(out, "by_cause", '[');
    for (const struct story_cause *cause = story->causes; cause < story->causes + story->cause_count; cause++) {
        put_open(out, NULL, '{');
        put_text(out, "name", cause->name);
        put_text(out, "severity", severity_names[cause->severity]);
        put_usage(out, &cause->usage);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_jobs(struct buffer *out, const struct story *story)
{
    put_open(out, "by_job", '[');
    for (const struct story_job *job = story->jobs; job < story->jobs + story->job_count; job++) {
        put_open(out, NULL, '{');
        put_text(out, "id", job->id);
        put_text(out, "name", job->name);
        put_text(out, "user", job->user);
        put_gpu_set(out, "gpus", &job->gpus);
        put_usage(out, &job->usage);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_gpus(struct buffer *out, const struct story *story)
{
    put_open(out, "by_gpu", '[');
    for (const struct story_gpu *known = story->gpus; known < story->gpus + story->gpu_count; known++) {
        put_open(out, NULL, '{');
        put_number(out, "index", known->gpu.index, 0);
        put_text(out, "uuid", known->gpu.uuid);
        put_text(out, "name", known->gpu.name);
        put_usage(out, &known->usage);
        put_close(out, '}');
    }
    put_close(out, ']');
}

void story_json_members(struct buffer *out, const struct report *report, const struct story *story)
{
    json_report_members(out, report, report->markers);
    put_open(out, "story", '{');
    put_time(out, "start", story->start);
    put_time(out, "end", story->end);
    put_number(out, "covered_s", story->covered_s, 3);
    put_number(out, "samples", (double)story->samples, 0);
    put_number(out, "gaps", (double)story->gaps, 0);
    put_usage(out, &story->total);
    put_timeline(out, story);
    put_causes(out, story);
    put_jobs(out, story);
    put_gpus(out, story);
    put_open(out, "notes", '[');
    for (size_t i = 0; i < story->note_count; i++)
        put_text(out, NULL, story->notes[i]);
    put_close(out, ']');
    put_close(out, '}');
}

void story_json(struct buffer *out, const struct report *report, const struct story *story)
{
    put_open(out, NULL, '{');
    story_json_members(out, report, story);
    put_close(out, '}');
    buffer_text(out, "\n");
}
