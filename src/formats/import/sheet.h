/* What the readers of one file write on: the instant being read, the finished ones, and what went wrong. */
#pragma once

#include "formats/import/dates.h"
#include "formats/import/fields.h"
#include "formats/import/lines.h"
#include "model/alloc.h"
#include "model/snapshot.h"
#include "model/text.h"

#include <math.h>

#define MAY_BE_CUT "it ends without a line break, so its last value may be cut short"

struct sheet;

/* A file may hold several formats, as a bug report or a pasted session does. Each line goes to whoever takes it. */
struct format {
    const char *title;  /* for a sentence */
    const char *source; /* its name in sources[] */
    double interval_s;  /* what is assumed between instants that have no time */
    bool has_rows;      /* a line among its own that nobody takes is damage */
    bool lists_processes;
    size_t state_size; /* zeroed at first */
    /* It changes the line only if it takes it. */
    bool (*take)(void *state, struct sheet *sheet, struct line *line);
};

extern const struct format smi_table_format, smi_query_format, smi_csv_format, smi_dmon_format, smi_error_format,
    dcgm_format, gputui_format, gpur_format;

struct sheet {
    const struct format *format; /* of the draft, or of the latest one; NULL between the parts of a file */
    struct snapshot *draft;      /* or NULL. Its ts is NaN, and so is its clock, unless the reader sets them */
    struct reading *readings;    /* the draft's GPUs */
    size_t reading_count;
    bool incomplete; /* the draft stops in mid-report, unless more comes */
    double next_ts;  /* a date on a line of its own, for the next draft */
    enum date_order date_order;
    double latest_of_day, elapsed; /* for times without a date */
    double latest_marker_ts;

    struct gpu *lost; /* named by error messages; each stays lost until it has readings again */
    size_t lost_count, old_lost_count;

    struct snapshot **ready; /* oldest first. Without a date, ts is NaN and clock counts from the first */
    size_t ready_count;
    struct snapshot *latest, *companion; /* the companion is the latest of another format */
    const struct format *latest_format;

    const char *caveat; /* something that had to be assumed */
    bool cut_off, undated, disordered;
    size_t damaged, first_damaged;
    const char *first_damage;
    char refusal[300];
};

void sheet_init(struct sheet *sheet);
void sheet_free(struct sheet *sheet);

/* Finishes any draft, and starts another. */
struct snapshot *sheet_begin(struct sheet *sheet, const struct format *format);
void sheet_finish(struct sheet *sheet);
bool sheet_is_drafting(const struct sheet *sheet, const struct format *format);

/* Adds a GPU to the draft. Its address holds until the next. One too many is a refusal. */
struct reading *sheet_add(struct sheet *sheet);
/* The draft's GPU of that identity, or NULL. */
struct reading *sheet_find(struct sheet *sheet, const struct gpu *gpu);
/* For formats with a row for each GPU: a GPU's second row starts the next instant. Returns whether this one did. */
bool sheet_add_row(struct sheet *sheet, const struct format *format, const struct reading *row);
void sheet_add_lost(struct sheet *sheet, const struct gpu *gpu);
/* Adds a process to the draft. Its address holds likewise. */
struct proc *sheet_add_proc(struct sheet *sheet, int pid, int gpu_index);
/* From a type as tools write it: "C", "G", "C+G", "Compute". */
enum proc_kind proc_kind_of(const char *type);

/* A time in any spelling, or NaN. One that could be either of two days is a refusal. */
double sheet_time(struct sheet *sheet, const struct line *line, const char *text);
/* For a time of day without a date: the seconds since the first such. NaN for anything else. */
double sheet_elapsed(struct sheet *sheet, const char *text);
/* Counts a line that is skipped, in whole or in part. why is static text. Returns true, as the line is taken. */
bool sheet_damage(struct sheet *sheet, const struct line *line, const char *why);
void sheet_refuse(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2, 3);
