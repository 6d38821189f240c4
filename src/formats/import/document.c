#include "formats/import/document.h"

#include "formats/import/monitors.h"
#include "formats/recording.h"

#include <stdlib.h>
#include <string.h>

/* A file that shows nothing known this far in is not read on, however much it unpacks to. */
enum { PATIENCE_BYTES = 2 * 1024 * 1024, LONGEST_TEXT_LINE = 64 * 1024 };

/* In the order that they are offered a line. */
static const struct format *const formats[TEXT_FORMAT_COUNT] = {
    &smi_error_format, &smi_table_format, &smi_dmon_format, &dcgm_format, &smi_csv_format, &smi_query_format,
};

struct document *document_new(struct packed from, struct events *events, double written)
{
    struct document *document = alloc_zeroed(1, sizeof *document);

    sheet_init(&document->sheet);
    document->lines = lines_new(from, &document->status);
    document->log = (struct log_reader){ .events = events, .now = written, .first_ts = NAN };
    document->is_trace = json_is_trace(document->lines);
    return document;
}

static void free_readers(struct document *document)
{
    if (document->lines)
        lines_free(document->lines);
    if (document->decoder)
        recording_decoder_free(document->decoder);
    document->lines = NULL;
    document->decoder = NULL;
    for (size_t i = 0; i < TEXT_FORMAT_COUNT; i++) {
        free(document->states[i]);
        document->states[i] = NULL;
    }
    buffer_free(&document->json.text);
    log_end(&document->log);
}

void document_free(struct document *document)
{
    free_readers(document);
    sheet_free(&document->sheet);
    free(document->summary);
    free(document);
}

static void take_recorded(struct document *document, const struct line *line)
{
    struct sheet *sheet = &document->sheet;
    struct snapshot *snapshot = NULL;

    if (!document->decoder)
        document->decoder = recording_decoder_new();
    document->is_recording = true;

    const enum recording_result result = recording_decode(document->decoder, line->text, line->length, &snapshot);

    if (result == RECORDING_SNAPSHOT) {
        *APPEND(sheet->ready, sheet->ready_count) = snapshot;
    } else if (result == RECORDING_DAMAGED) {
        sheet_damage(sheet, line, "it is not a whole record");
    } else {
        sheet_refuse(sheet, "%s", recording_refusal(document->decoder));
        document->is_unknown = strstr(sheet->refusal, "version");
    }
}

static void note_summary(struct document *document, const struct line *line)
{
    free(document->summary);
    document->summary =
        document->records++ == 0 && strstr(line->text, "\"exit_code\"") ? alloc_string(line->text) : NULL;
}

static void take_record(struct document *document, const struct line *line)
{
    struct sheet *sheet = &document->sheet;

    note_summary(document, line);
    if (document->is_recording || (!sheet->latest && recording_recognize(line->text, line->length)))
        take_recorded(document, line);
    else if (!json_is_within_limits(sheet, line))
        return;
    else if (strstr(line->text, "\"__REALTIME_TIMESTAMP\"") || strstr(line->text, "\"MESSAGE\""))
        log_take(&document->log, line);
    else if (!monitors_take(sheet, line))
        sheet_damage(sheet, line, "it is not a whole record");
}

/* The output of `date`, or the line above nvidia-smi's table. */
static bool take_date(struct sheet *sheet, const char *text)
{
    const char *labelled = text_after(text, "Date: ");
    bool ambiguous = false;
    const double ts = spelled_date(labelled ? labelled : text, &sheet->date_order, &ambiguous);

    sheet->next_ts = isnan(ts) ? sheet->next_ts : ts;
    return !isnan(ts);
}

/* nvidia-bug-report.sh draws a line under each command's output. */
static bool take_bug_report_frame(struct document *document, const char *text)
{
    if (text_after(text, "Start of NVIDIA bug report log file")) {
        document->is_bug_report = document->is_text = true;
        return true;
    }
    if (!text_after(text, "____________________"))
        return false;
    sheet_finish(&document->sheet);
    document->sheet.format = NULL;
    log_end(&document->log);
    return true;
}

static bool offer(struct document *document, struct line *line)
{
    struct sheet *sheet = &document->sheet;

    for (size_t i = 0; i < TEXT_FORMAT_COUNT; i++) {
        if (!document->states[i])
            document->states[i] = alloc_zeroed(1, formats[i]->state_size + 1);
        if (formats[i]->take(document->states[i], sheet, line))
            return true;
    }
    return false;
}

static bool take_known_text(struct document *document, struct line *line)
{
    if (take_bug_report_frame(document, line->text) || offer(document, line) ||
        (!line->unterminated && take_date(&document->sheet, line->text)))
        return true;

    if (log_is_cut_in_code(line))
        return sheet_damage(&document->sheet, line, "it is cut off");

    const bool is_log = log_take(&document->log, line);

    document->is_text |= is_log;
    return is_log;
}

static void take_text(struct document *document, struct line *line)
{
    struct sheet *sheet = &document->sheet;
    const char *text = line->text;

    if (line->length == 0 ||
        (!document->is_recording && line->length < LONGEST_TEXT_LINE && take_known_text(document, line)))
        return;

    const bool every_line_counts =
        document->is_recording || sheet->incomplete || (sheet->format && sheet->format->has_rows);

    document->looks_headerless |= strstr(text, " MiB,") || strstr(text, " %,") || strstr(text, ", GPU-");
    if (every_line_counts && !line_is_aside(line) && !document->is_bug_report)
        sheet_damage(sheet, line, "it does not fit the lines around it");
}

static bool is_recognized(const struct document *document)
{
    const struct sheet *sheet = &document->sheet;

    return document->is_recording || document->is_bug_report || document->log.recognized || sheet->format ||
           sheet->latest || sheet->lost_count > 0;
}

static void take_line(struct document *document, struct line *line)
{
    document->bytes_passed += is_recognized(document) ? 0 : line->indent + line->length + 1;
    /* What looks odd inside a record is part of its text. */
    if (*line->text != '{' && document->json.depth == 0)
        line_tidy(line);

    const enum json_line kind = document->is_text ? NOT_JSON : json_gather(&document->json, &document->sheet, line);

    if (kind == JSON_RECORD)
        take_record(document, line);
    else if (kind == NOT_JSON)
        take_text(document, line);
}

static void refuse_empty(struct document *document)
{
    struct sheet *sheet = &document->sheet;

    document->is_unknown = !is_recognized(document);
    if (sheet->damaged > 0 && !document->is_unknown)
        sheet_refuse(sheet, "no line of it could be read (line %zu: %s)", sheet->first_damaged, sheet->first_damage);
    else if (sheet->format)
        sheet_refuse(sheet, "it starts as %s, but has no readings", sheet->format->title);
    else if (document->status.cut_off || document->status.damaged_frames > 0 || document->json.depth > 0)
        sheet_refuse(sheet, "it is cut off or damaged before its first whole record");
    else if (document->looks_headerless)
        sheet_refuse(sheet,
                     "it looks like nvidia-smi's CSV without the header that names its columns: leave out noheader");
    else
        sheet_refuse(sheet,
                     document->bytes_passed > 0 || document->status.binary ? "its format is unknown" : "it is empty");
}

static void finish(struct document *document)
{
    struct sheet *sheet = &document->sheet;

    sheet_finish(sheet);
    if (sheet->lost_count > sheet->old_lost_count) {
        sheet_begin(sheet, &smi_error_format);
        sheet_finish(sheet);
    }
    sheet->cut_off |= document->status.cut_off || document->json.depth > 0;
    if (document->status.failure)
        sheet_refuse(sheet, "%s", document->status.failure);
    else if (!sheet->refusal[0] && document->coverage.instants + sheet->ready_count == 0 && !document->log.recognized)
        refuse_empty(document);
    free_readers(document);
}

static void note_contents(struct document *document, const struct snapshot *snapshot)
{
    const struct format *format = document->sheet.latest_format;

    document->coverage.instants++;
    document->coverage.processes |= snapshot->proc_count > 0 || (format && format->lists_processes);
    for (size_t i = 0; i < snapshot->gpu_count && !document->is_recording; i++)
        for (size_t metric = 0; metric < GPU_METRIC_COUNT; metric++)
            document->coverage.metrics[metric] |= !isnan(snapshot->gpus[i].value[metric]);
}

struct snapshot *document_next(struct document *document)
{
    struct sheet *sheet = &document->sheet;
    struct line line;

    /* It reads one instant ahead, so that a file of one instant is read to its end, with any log that follows. */
    while (document->lines && !document->is_trace && sheet->ready_count < 2 && !sheet->refusal[0]) {
        if (document->bytes_passed < PATIENCE_BYTES && lines_next(document->lines, &line))
            take_line(document, &line);
        else
            finish(document);
    }
    log_flush(&document->log);
    if (sheet->ready_count == 0 || sheet->refusal[0])
        return NULL;

    struct snapshot *snapshot = sheet->ready[0];

    memmove(sheet->ready, sheet->ready + 1, --sheet->ready_count * sizeof *sheet->ready);
    note_contents(document, snapshot);
    return snapshot;
}
