/* nvidia-smi --query-gpu=... --format=csv, as it wrote it or as a spreadsheet saved it again. */
#include "formats/import/sheet.h"

#include <ctype.h>
#include <string.h>

enum { MAX_COLUMNS = 512, ROW_SIZE = 32 * 1024, MOST_NAMELESS_GPUS = 16 };

/* The rows of one round are written within this of each other. */
static const double ROUND_S = 0.09;

struct csv {
    const struct field *fields[MAX_COLUMNS];
    bool has_unit[MAX_COLUMNS];
    const char *larger_units[MAX_COLUMNS]; /* where the header was converted from nvidia-smi's own */
    size_t column_count;
    char separator;
    bool has_identity;
    double latest_ts;
    size_t last_cell_length; /* in the latest row */

    /* The line being read */
    char text[ROW_SIZE];
    char *cells[MAX_COLUMNS];
    size_t cell_count;
};

/* Unquotes the cell at `at` in place, and returns where the next starts, or NULL. */
static char *cut_cell(char *at, char separator, bool needs_space)
{
    char *out = at;
    bool quoted = false;

    for (; *at && (quoted || *at != separator || (needs_space && at[1] != ' ')); at++) {
        if (*at != '"' || (quoted && at[1] == '"' && at++))
            *out++ = *at;
        else
            quoted = !quoted;
    }

    char *next = *at ? at + 1 : NULL;

    *out = '\0';
    return next;
}

/* With needs_space, a comma without a space after it is a decimal comma. */
static void split_cells(struct csv *csv, const char *text, char separator, bool needs_space)
{
    const size_t length = strlen(text);

    csv->cell_count = 0;
    if (length >= sizeof csv->text)
        return;
    for (char *cell = memcpy(csv->text, text, length + 1), *next = NULL; cell && csv->cell_count < MAX_COLUMNS;
         cell = next) {
        next = cut_cell(cell, separator, needs_space);
        csv->cells[csv->cell_count++] = trimmed(cell);
    }
}

static const struct field *field_of(const char *cell)
{
    const struct key key = key_of(cell);

    return field_find(&key);
}

static bool cells_are_header(const struct csv *csv)
{
    enum { DISTINCTIVE_LENGTH = 8 };
    bool names_a_reading = false;

    for (size_t i = 0; i < csv->cell_count; i++) {
        const char *cell = csv->cells[i];
        const struct field *field = field_of(cell);

        if (isdigit((unsigned char)*cell) || strchr(cell, '=') || (csv->cell_count == 1 && !strchr(cell, '.')))
            return false;
        names_a_reading |= field && field->id < NUMBER_FIELD_COUNT && strlen(field->key.text) >= DISTINCTIVE_LENGTH;
    }
    return names_a_reading;
}

static bool take_header(struct csv *csv, struct sheet *sheet, const char *text)
{
    const char separator = (char)(strchr(text, '\t') ? '\t' : strchr(text, ';') ? ';' : strchr(text, '|') ? '|' : ',');

    split_cells(csv, text, separator, false);
    if (!cells_are_header(csv))
        return false;
    csv->separator = separator;
    csv->column_count = csv->cell_count;
    csv->has_identity = false;
    while (!csv->cells[csv->column_count - 1][0])
        csv->column_count--;
    for (size_t i = 0; i < csv->column_count; i++) {
        const struct field *field = csv->fields[i] = field_of(csv->cells[i]);

        csv->has_unit[i] = strchr(csv->cells[i], '[');
        csv->larger_units[i] = strcasestr(csv->cells[i], "[GiB]")   ? "GiB"
                               : strcasestr(csv->cells[i], "[GHz]") ? "GHz"
                                                                    : NULL;
        csv->has_identity |= field && field->id >= FIELD_INDEX && field->id <= FIELD_PCI;
    }
    sheet_begin(sheet, &smi_csv_format);
    return true;
}

/* With --format=csv,noheader, a pasted command line is all that names the columns. */
static bool take_command(struct csv *csv, struct sheet *sheet, const char *text)
{
    const char *option = strstr(text, "--query-gpu");
    char list[4096];

    if (!option || !strstr(text, "noheader"))
        return false;
    option += strlen("--query-gpu");
    option += strspn(option, "= \"'");
    text_clean(list, sizeof list, option, strcspn(option, " \"'"));
    return take_header(csv, sheet, list);
}

static bool cells_fit(const struct csv *csv)
{
    for (size_t i = csv->column_count; i < csv->cell_count; i++)
        if (csv->cells[i][0])
            return false;
    return csv->cell_count >= csv->column_count;
}

static bool ends_in_digit(const char *cell)
{
    return cell[0] && isdigit((unsigned char)cell[strlen(cell) - 1]);
}

/* For a row without a line break: its last value lacks a unit that others have, or is shorter than the one above. */
static bool is_cut_short(const struct csv *csv)
{
    const size_t last = csv->column_count - 1;

    for (size_t i = 0; csv->has_unit[last] && ends_in_digit(csv->cells[last]) && i < last; i++)
        if (csv->has_unit[i] && isdigit((unsigned char)csv->cells[i][0]) && !ends_in_digit(csv->cells[i]))
            return true;
    return strlen(csv->cells[last]) < csv->last_cell_length &&
           (ends_in_digit(csv->cells[last]) || !csv->cells[last][0]);
}

struct row {
    struct reading reading;
    const char *time, *host;
    size_t numbers, nonsense;
};

static void read_cells(const struct csv *csv, struct row *row)
{
    reading_init(&row->reading);
    row->reading.groups_by_point = csv->separator == ';';
    for (size_t i = 0; i < csv->column_count; i++) {
        const struct field *field = csv->fields[i];
        const char *cell = csv->cells[i];
        char with_unit[48];

        if (!field)
            continue;
        if (field->id < NUMBER_FIELD_COUNT && csv->larger_units[i] && ends_in_digit(cell)) {
            TEXT_FORMAT(with_unit, "%s %s", cell, csv->larger_units[i]);
            cell = with_unit;
        }
        if (field->id == FIELD_TIME)
            row->time = cell;
        else if (field->id == FIELD_HOST && !is_no_value(cell))
            row->host = cell;
        else if (!reading_set(&row->reading, field, cell))
            row->nonsense++;
        else
            row->numbers += field->id < NUMBER_FIELD_COUNT && *cell;
    }
}

/* Without a column that tells GPUs apart, rows written together are taken for different GPUs. */
static void place_nameless_row(const struct csv *csv, struct sheet *sheet, double ts)
{
    if (fabs(ts - csv->latest_ts) > ROUND_S && sheet->reading_count > 0)
        sheet_begin(sheet, &smi_csv_format);
    if (sheet->reading_count > 0)
        sheet->caveat = "no column tells the GPUs apart, so rows of one moment were taken for different GPUs";
    if (sheet->reading_count == MOST_NAMELESS_GPUS)
        sheet_refuse(sheet, "its rows may be GPUs or moments: add index and timestamp to --query-gpu");
}

static void set_time(const struct csv *csv, struct sheet *sheet, double ts, double elapsed)
{
    sheet->draft->ts = ts;
    sheet->draft->clock = elapsed;
    if (sheet->latest && fmax(ts, elapsed) == csv->latest_ts)
        sheet->caveat =
            "readings of one GPU share a time, as when a spreadsheet drops the seconds, so lengths are rough";
}

static bool take_row(struct csv *csv, struct sheet *sheet, const struct line *line)
{
    struct row row = { .host = "" };

    if (line->unterminated && is_cut_short(csv))
        return false;
    read_cells(csv, &row);

    const struct gpu *gpu = &row.reading.gpu;
    const double ts = row.time ? sheet_time(sheet, line, row.time) : NAN;
    const double elapsed = row.time && isnan(ts) ? sheet_elapsed(sheet, row.time) : NAN, moment = fmax(ts, elapsed);

    if (row.nonsense > row.numbers || row.numbers == 0 ||
        (csv->has_identity && gpu->index < 0 && !gpu->uuid[0] && !gpu->pci[0]))
        return false;
    if (row.time && isnan(moment))
        return sheet_damage(sheet, line, "its timestamp is not a time, such as 2026/07/14 08:00:00");
    if (row.nonsense > 0)
        sheet_damage(sheet, line, "one of its values is not a number, and is left unknown");
    if (!csv->has_identity)
        place_nameless_row(csv, sheet, moment);
    sheet_add_row(sheet, &smi_csv_format, &row.reading);
    if (sheet->reading_count == 1 && row.time)
        set_time(csv, sheet, ts, elapsed);
    TEXT_COPY(sheet->draft->host, row.host);
    if (line->unterminated && csv->last_cell_length == 0 && ends_in_digit(line->text))
        sheet->caveat = MAY_BE_CUT;
    csv->latest_ts = moment;
    csv->last_cell_length = strlen(csv->cells[csv->column_count - 1]);
    return true;
}

static bool take_csv_line(void *state, struct sheet *sheet, struct line *line)
{
    struct csv *csv = state;

    if (sheet->format == &smi_csv_format) {
        split_cells(csv, line->text, csv->separator, false);
        if (!cells_fit(csv))
            split_cells(csv, line->text, csv->separator, true);
        if (cells_fit(csv) && !cells_are_header(csv) && take_row(csv, sheet, line))
            return true;
    }
    return take_command(csv, sheet, line->text) || (!strchr(line->text, ':') && take_header(csv, sheet, line->text));
}

const struct format smi_csv_format = {
    .title = "nvidia-smi --query-gpu",
    .source = "nvidia-smi",
    .interval_s = 1,
    .has_rows = true,
    .state_size = sizeof(struct csv),
    .take = take_csv_line,
};
