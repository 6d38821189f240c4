/* nvidia-smi dmon, with any of its column groups, with or without -o DT, in columns or as CSV. */
#include "formats/import/sheet.h"

#include <ctype.h>
#include <string.h>

enum { MAX_COLUMNS = 64, ROW_SIZE = 1024 };

struct dmon {
    const struct field *fields[MAX_COLUMNS];
    size_t column_count;
    int date_column, time_column; /* or -1 */
    size_t row_length;            /* of the latest row, or the header; all are as long */
};

struct row {
    char text[ROW_SIZE];
    char *words[MAX_COLUMNS];
    size_t count;
};

static void split_row(struct row *row, const char *text)
{
    TEXT_COPY(row->text, text + (*text == '#'));
    for (char *comma = strchr(row->text, ','); comma; comma = strchr(comma, ','))
        *comma = ' ';
    row->count = split_words(row->text, row->words, MAX_COLUMNS);
    row->count = row->count > MAX_COLUMNS ? 0 : row->count;
}

/* "# gpu  pwr  gtemp ...". pmon's header has a pid, and is not ours. */
static bool take_header(struct dmon *dmon, struct sheet *sheet, const struct line *line, const struct row *row)
{
    static const char *const telltales[] = { "pwr", "gtemp", "sm", "pclk", "fb", "rxpci", "sbecc", "pviol", "smutil" };
    struct dmon header = { .column_count = row->count, .date_column = -1, .time_column = -1 };
    bool has_index = false, has_telltale = false;

    for (size_t i = 0; i < row->count; i++) {
        const struct key key = key_of(row->words[i]);

        if (key_is(&key, "pid"))
            return false;
        header.fields[i] = field_find(&key);
        header.date_column = key_is(&key, "date") ? (int)i : header.date_column;
        header.time_column = key_is(&key, "time") ? (int)i : header.time_column;
        has_index |= key_is(&key, "gpu") && i <= 2;
        has_telltale |= text_index(key.text, telltales, COUNT_OF(telltales)) >= 0;
    }
    if (!has_index || !has_telltale)
        return false;
    header.row_length = strstr(line->text, "  ") ? line->indent + line->length : 0;
    *dmon = header;
    if (sheet->format != &smi_dmon_format)
        sheet_begin(sheet, &smi_dmon_format);
    return true;
}

/* A time of day alone gives the intervals, but no date. */
static void set_time(const struct dmon *dmon, struct sheet *sheet, const struct line *line, const struct row *row)
{
    char text[64];

    if (dmon->date_column < 0) {
        sheet->draft->clock = sheet_elapsed(sheet, row->words[dmon->time_column]);
        return;
    }
    TEXT_FORMAT(text, "%s %s", row->words[dmon->date_column], row->words[dmon->time_column]);
    sheet->draft->ts = sheet_time(sheet, line, text);
}

static bool take_row(struct dmon *dmon, struct sheet *sheet, const struct line *line, const struct row *row)
{
    struct reading reading;
    bool sound = true;

    if (row->count != dmon->column_count || (line->unterminated && line->indent + line->length < dmon->row_length))
        return false;
    dmon->row_length = line->indent + line->length;
    reading_init(&reading);
    for (size_t i = 0; i < row->count; i++)
        sound &= reading_set(&reading, dmon->fields[i], row->words[i]);
    if (!sound || reading.gpu.index < 0)
        return false;
    sheet_add_row(sheet, &smi_dmon_format, &reading);
    if (sheet->reading_count == 1 && dmon->time_column >= 0)
        set_time(dmon, sheet, line, row);
    return true;
}

static bool take_dmon_line(void *state, struct sheet *sheet, struct line *line)
{
    const char *first = line->text + strspn(line->text, "# \t");
    const bool ours = sheet->format == &smi_dmon_format;
    struct row row;

    if (spelled_after(first, "gpu") || spelled_after(first, "date") || spelled_after(first, "time")) {
        split_row(&row, line->text);
        return take_header(state, sheet, line, &row);
    }
    if (!ours || !isdigit((unsigned char)*line->text))
        return ours && spelled_within(first, "Idx");
    split_row(&row, line->text);
    return take_row(state, sheet, line, &row);
}

const struct format smi_dmon_format = {
    .title = "nvidia-smi dmon",
    .source = "nvidia-smi",
    .interval_s = 1,
    .has_rows = true,
    .state_size = sizeof(struct dmon),
    .take = take_dmon_line,
};
