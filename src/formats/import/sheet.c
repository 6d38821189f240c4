#include "formats/import/sheet.h"

#include "formats/import/combine.h"
#include "formats/import/jobs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PROCS = 8192 };

/* A clock that is set back, or rows of a round that finish out of turn, stay within this. */
static const double DISORDER_S = 0.5;

void sheet_init(struct sheet *sheet)
{
    *sheet = (struct sheet){ .next_ts = NAN, .latest_of_day = NAN };
}

void sheet_free(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->ready_count; i++)
        snapshot_release(sheet->ready[i]);
    snapshot_release(sheet->draft);
    snapshot_release(sheet->latest);
    snapshot_release(sheet->companion);
    free(sheet->ready);
    free(sheet->readings);
    free(sheet->lost);
}

struct snapshot *sheet_begin(struct sheet *sheet, const struct format *format)
{
    sheet_finish(sheet);
    sheet->format = format;
    sheet->draft = snapshot_new();
    sheet->draft->ts = sheet->next_ts;
    sheet->draft->clock = sheet->next_ts = NAN;
    return sheet->draft;
}

bool sheet_is_drafting(const struct sheet *sheet, const struct format *format)
{
    return sheet->draft && sheet->format == format;
}

static void refuse_count(struct sheet *sheet)
{
    sheet_refuse(sheet, "it has more than 1,024 GPUs");
}

struct reading *sheet_add(struct sheet *sheet)
{
    if (sheet->reading_count == MAX_GPUS) {
        refuse_count(sheet);
        sheet->reading_count--;
    }

    struct reading *reading = APPEND(sheet->readings, sheet->reading_count);

    reading_init(reading);
    return reading;
}

static bool has_identity(const struct gpu *gpu)
{
    return gpu->index >= 0 || gpu->pci[0] || gpu->uuid[0];
}

struct reading *sheet_find(struct sheet *sheet, const struct gpu *gpu)
{
    for (size_t i = 0; has_identity(gpu) && i < sheet->reading_count; i++) {
        const struct gpu *other = &sheet->readings[i].gpu;

        /* UUIDs that were masked alike are told apart by their index. */
        if ((other->index == gpu->index || other->index < 0 || gpu->index < 0) && gpu_same(other, gpu))
            return &sheet->readings[i];
    }
    return NULL;
}

bool sheet_add_row(struct sheet *sheet, const struct format *format, const struct reading *row)
{
    const bool begins = !sheet_is_drafting(sheet, format) || sheet_find(sheet, &row->gpu);

    if (begins)
        sheet_begin(sheet, format);
    *sheet_add(sheet) = *row;
    return begins;
}

void sheet_add_lost(struct sheet *sheet, const struct gpu *gpu)
{
    for (size_t i = 0; i < sheet->lost_count; i++)
        if (gpu_same(&sheet->lost[i], gpu))
            return;
    if (sheet->lost_count == MAX_GPUS)
        refuse_count(sheet);
    else
        *APPEND(sheet->lost, sheet->lost_count) = *gpu;
}

struct proc *sheet_add_proc(struct sheet *sheet, int pid, int gpu_index)
{
    if (sheet->draft->proc_count == MAX_PROCS) {
        sheet_refuse(sheet, "it has more than %d processes at once", MAX_PROCS);
        sheet->draft->proc_count--;
    }
    return snapshot_add_proc(sheet->draft, pid, gpu_index);
}

enum proc_kind proc_kind_of(const char *type)
{
    /* Windows calls every desktop program "C+G". */
    if (spelled_within(type, "G"))
        return PROC_GRAPHICS;
    return spelled_after(type, "C") || spelled_after(type, "M") ? PROC_COMPUTE : PROC_KIND_UNKNOWN;
}

static void settle_gpus(struct sheet *sheet, struct snapshot *snapshot)
{
    for (size_t i = 0; i < sheet->reading_count; i++) {
        const struct gpu *gpu = reading_finish(&sheet->readings[i]);

        if (gpu->index >= MAX_GPUS)
            refuse_count(sheet);
        combine_add_gpu(snapshot, gpu);
    }
    sheet->reading_count = 0;
}

static void settle_lost(struct sheet *sheet, struct snapshot *snapshot)
{
    size_t kept = 0;

    for (size_t i = 0; i < sheet->lost_count; i++) {
        const struct gpu *lost = &sheet->lost[i], *listed = snapshot_same_gpu(snapshot, lost);

        if (listed && i < sheet->old_lost_count)
            continue;
        if (listed)
            gpu_set_lost(&snapshot->gpus[listed - snapshot->gpus], lost->fault, lost->detail);
        else
            combine_add_gpu(snapshot, lost);
        sheet->lost[kept++] = *lost;
    }
    sheet->lost_count = sheet->old_lost_count = kept;
}

static void settle_time(struct sheet *sheet, struct snapshot *snapshot)
{
    const struct snapshot *latest = sheet->latest;

    if (!isnan(snapshot->ts)) {
        sheet->disordered |= latest && sheet->latest_format == sheet->format && snapshot->ts < latest->ts - DISORDER_S;
        snapshot->clock = 0;
        return;
    }
    sheet->undated |= latest && sheet->latest_format == sheet->format && isnan(snapshot->clock);
    if (isnan(snapshot->clock))
        snapshot->clock = latest ? latest->clock + sheet->format->interval_s : 0;
    if (latest)
        snapshot->ts = latest->ts + fmax(0, snapshot->clock - latest->clock);
}

/* A host may get a new name as time goes on. Two names at one time are two machines, whose cards would be mixed up. */
static void check_host(struct sheet *sheet, const struct snapshot *snapshot)
{
    const struct snapshot *latest = sheet->latest;

    if (latest && sheet->latest_format == sheet->format && latest->host[0] && snapshot->host[0] &&
        !text_equal(latest->host, snapshot->host) && !(snapshot->ts > latest->ts + DISORDER_S))
        sheet_refuse(sheet,
                     "it holds readings of several hosts, such as %s and %s: explain each host's lines by themselves",
                     latest->host, snapshot->host);
}

/* Two formats in one file describe one machine, so each lends the other what it lacks. */
static void join_formats(struct sheet *sheet, struct snapshot *snapshot)
{
    if (sheet->latest && sheet->latest_format != sheet->format) {
        snapshot_release(sheet->companion);
        sheet->companion = snapshot_retain(sheet->latest);
        /* The latest is still waiting in `ready`, since a file is read one instant ahead. */
        if (isnan(sheet->latest->ts))
            sheet->latest->ts = snapshot->ts;
        combine(sheet->latest, snapshot, fmax(0, snapshot->ts - sheet->latest->ts));
    }
    if (sheet->companion)
        combine(snapshot, sheet->companion,
                isnan(snapshot->ts) ? snapshot->clock - sheet->companion->clock : snapshot->ts - sheet->companion->ts);
}

void sheet_finish(struct sheet *sheet)
{
    struct snapshot *snapshot = sheet->draft;

    if (!snapshot)
        return;
    sheet->draft = NULL;
    sheet->cut_off |= sheet->incomplete;
    sheet->incomplete = false;
    settle_gpus(sheet, snapshot);
    if (snapshot->gpu_count > 0 || sheet->lost_count > sheet->old_lost_count)
        settle_lost(sheet, snapshot);
    if (snapshot->gpu_count == 0 && snapshot->source_count == 0 && isnan(snapshot->node[NODE_MEM_TOTAL])) {
        snapshot_release(snapshot);
        return;
    }
    check_host(sheet, snapshot);
    settle_time(sheet, snapshot);
    jobs_derive(snapshot, sheet->latest);
    join_formats(sheet, snapshot);
    snapshot_release(sheet->latest);
    sheet->latest = snapshot_retain(snapshot);
    sheet->latest_format = sheet->format;
    *APPEND(sheet->ready, sheet->ready_count) = snapshot;
}

double sheet_time(struct sheet *sheet, const struct line *line, const char *text)
{
    bool ambiguous = false;
    const char *rest = NULL;
    const double number = spelled_number(text, GROUPS_NEVER, &rest);
    const bool is_count = !*rest && !isnan(counted_date(number));
    const double ts = is_count ? counted_date(number) : spelled_date(text, &sheet->date_order, &ambiguous);

    if (ambiguous)
        sheet_refuse(sheet, "on line %zu, \"%s\" may have the day or the month first: write dates as 2026/07/14",
                     line->number, text);
    return ts;
}

double sheet_elapsed(struct sheet *sheet, const char *text)
{
    double period = NAN;
    const double of_day = spelled_time_of_day(text, &period), step = of_day - sheet->latest_of_day;

    if (isnan(of_day))
        return NAN;
    sheet->elapsed += isnan(step) ? 0 : step < -DISORDER_S ? step + period : step;
    sheet->latest_of_day = of_day;
    return sheet->elapsed;
}

bool sheet_damage(struct sheet *sheet, const struct line *line, const char *why)
{
    if (sheet->damaged++ == 0) {
        sheet->first_damaged = line->number;
        sheet->first_damage = line->unterminated ? "it is cut off" : why;
    }
    return true;
}

void sheet_refuse(struct sheet *sheet, const char *format, ...)
{
    char text[sizeof sheet->refusal];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!sheet->refusal[0])
        TEXT_COPY(sheet->refusal, text);
}
