/* nvidia-smi's default table. Column widths changed over the years and pasting loses them, so it is read by words. */
#include "formats/import/sheet.h"

#include <ctype.h>
#include <string.h>

enum { MAX_CELLS = 5, ROW_SIZE = 512 };

enum part { GPUS, MIG_DEVICES, PROCESSES };

struct table {
    enum part part;
    int gpu_rows; /* read of the latest GPU's */
    char driver_version[32];
};

struct row {
    char text[ROW_SIZE];
    char *cells[MAX_CELLS];
    size_t count;
};

/* False when the closing bar is missing. */
static bool split_row(struct row *row, const char *text)
{
    char *cell = row->text, *bar = NULL;

    TEXT_COPY(row->text, text + 1);
    for (row->count = 0; row->count < MAX_CELLS && (bar = strchr(cell, '|')); cell = bar + 1) {
        *bar = '\0';
        row->cells[row->count++] = trimmed(cell);
    }
    return row->count > 0 && !*cell;
}

static char *cut_first_word(char **text)
{
    char *word = *text, *end = word + strcspn(word, " ");

    *text = end + strspn(end, " ");
    *end = '\0';
    return word;
}

static char *cut_last_word(char *text)
{
    char *space = strrchr(text, ' ');

    if (!space)
        return text + strlen(text);
    *space = '\0';
    return space + 1;
}

/* Cuts "432W /  700W" or "N/A / N/A" in two, and returns the second. */
static char *cut_pair(char *text)
{
    char *slash = strstr(text, " /");

    if (!slash)
        return text + strlen(text);
    *slash = '\0';
    return trimmed(slash + 2);
}

static double mebibytes(const char *text)
{
    const char *unit = NULL;
    const double number = spelled_number(text, GROUPS_BY_COMMA, &unit);

    return number >= 0 && spelled_after(unit, "M") ? number : NAN;
}

/* "0  NVIDIA H100 80GB HBM3   On | 00000000:00:09.0 Off | 0" */
static bool read_first_row(const struct table *table, struct sheet *sheet, struct row *row)
{
    struct reading *reading = sheet_add(sheet);
    char *name = row->cells[0];

    reading->gpu.index = spelled_count(cut_first_word(&name));
    cut_last_word(name);
    TEXT_COPY(reading->gpu.driver_version, table->driver_version);
    reading_set_named(reading, "name", trimmed(name));
    /* Where ECC errors are not counted, it shows the mode. */
    reading_set_named(reading, "ecc_uncorrectable_volatile", row->cells[2]);
    return reading_set_named(reading, "pci", row->cells[1]) && reading->gpu.index >= 0;
}

/* "38%  45C  P2  98W / 250W | 819MiB / 8192MiB | 8%  Default" */
static bool read_second_row(struct reading *reading, struct row *row)
{
    static const char *const names[] = { "fan_pct",       "temp_c",       "perf_state",    "power_w",
                                         "power_limit_w", "vram_used_mb", "vram_total_mb", "util_pct" };
    const char *values[COUNT_OF(names)] = { [4] = cut_pair(row->cells[0]), [6] = cut_pair(row->cells[1]) };
    bool sound = true;

    for (size_t i = 0; i < 3; i++)
        values[i] = cut_first_word(&row->cells[0]);
    values[3] = trimmed(row->cells[0]);
    values[5] = trimmed(row->cells[1]);
    values[7] = cut_first_word(&row->cells[2]);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sound &= reading_set_named(reading, names[i], values[i]);
    return sound;
}

static bool read_gpu_row(struct table *table, struct sheet *sheet, struct row *row)
{
    struct reading *latest = sheet->reading_count ? &sheet->readings[sheet->reading_count - 1] : NULL;

    if (row->count != 3 || spelled_after(row->cells[0], "GPU") || spelled_after(row->cells[0], "Fan"))
        return row->count == 3;
    if (isdigit((unsigned char)row->cells[0][0]) && (strchr(row->cells[1], ':') || table->gpu_rows == 0)) {
        table->gpu_rows = 1;
        return read_first_row(table, sheet, row);
    }
    if (!latest || table->gpu_rows == 0)
        return !row->cells[0][0];
    if (table->gpu_rows++ == 1)
        return read_second_row(latest, row);
    return reading_set_named(latest, "mig_enabled", row->cells[2]);
}

/* "0  2  0  0 | 11091MiB / 40448MiB | 60  0 | ..." */
static void read_mig_row(struct sheet *sheet, struct row *row)
{
    char *ids[4];

    if (row->count < 2 || split_words(row->cells[0], ids, COUNT_OF(ids)) != COUNT_OF(ids) ||
        spelled_count(ids[0]) < 0 || sheet->draft->mig_count == MAX_GPUS)
        return;

    struct mig *mig = snapshot_add_mig(sheet->draft, spelled_count(ids[0]));

    mig->instance = spelled_count(ids[1]);
    mig->compute_instance = spelled_count(ids[2]);
    mig->vram_total_mb = mebibytes(cut_pair(row->cells[1]));
    mig->vram_used_mb = mebibytes(row->cells[1]);
}

/* "0  N/A  N/A  5267  C  ffmpeg  230MiB". Older drivers have no instance ids, and the oldest no type. */
static bool read_process_row(struct sheet *sheet, char *text)
{
    int numbers[4];
    size_t count = 0;

    if (!isdigit((unsigned char)*text))
        return true;
    while (count < COUNT_OF(numbers) && (isdigit((unsigned char)*text) || spelled_after(text, "N/A") || *text == '-'))
        numbers[count++] = spelled_count(cut_first_word(&text));
    if (count < 2 || numbers[count - 1] < 0)
        return spelled_after(text, "Not Supported");

    struct proc *proc = sheet_add_proc(sheet, numbers[count - 1], numbers[0]);

    proc->mig_instance = count == 4 ? numbers[1] : -1;
    proc->value[PROC_VRAM] = mebibytes(cut_last_word(text));
    if (text[strspn(text, "CGMOcgmo+")] == ' ')
        proc->kind = proc_kind_of(cut_first_word(&text));
    proc->cmd = snapshot_text(sheet->draft, trimmed(text));
    return true;
}

static void begin_table(struct table *table, struct sheet *sheet, const char *text)
{
    const char *label = spelled_within(text, "Driver Version:");
    const char *version = strchr(label ? label : text, ':');

    *table = (struct table){ 0 };
    if (version) {
        version += strspn(version, ": ");
        text_clean(table->driver_version, sizeof table->driver_version, version, strspn(version, "0123456789."));
    }
    sheet_begin(sheet, &smi_table_format);
    sheet->incomplete = true;
}

/* People often paste a table without its first lines. */
static bool begins_table(const struct sheet *sheet, const char *text)
{
    const char *first = text + strspn(text, "| ");

    if (spelled_after(first, "NVIDIA-SMI ") && spelled_within(first, "Version"))
        return true;
    return spelled_after(first, "GPU") && spelled_within(first, "Bus-Id") &&
           (!sheet_is_drafting(sheet, &smi_table_format) || sheet->reading_count > 0);
}

static bool take_rule(struct table *table, struct sheet *sheet)
{
    const bool ends_box = table->part == PROCESSES || table->gpu_rows > 1;

    table->gpu_rows = 0;
    sheet->incomplete &= !ends_box;
    if (table->part == PROCESSES)
        sheet_finish(sheet);
    return true;
}

static bool take_row(struct table *table, struct sheet *sheet, const struct line *line)
{
    struct row row;
    bool sound = split_row(&row, line->text);

    if (!sound)
        return sheet_damage(sheet, line, "the table's row has no end");
    if (spelled_after(row.cells[0], "Processes:") || spelled_after(row.cells[0], "Compute processes:"))
        table->part = PROCESSES;
    else if (spelled_after(row.cells[0], "MIG devices:"))
        table->part = MIG_DEVICES;
    else if (table->part == GPUS)
        sound = read_gpu_row(table, sheet, &row);
    else if (table->part == MIG_DEVICES)
        read_mig_row(sheet, &row);
    else
        sound = read_process_row(sheet, row.cells[0]);
    sheet->incomplete |= table->part == PROCESSES || table->gpu_rows == 1;
    return sound || sheet_damage(sheet, line, "it is not a row of nvidia-smi's table");
}

static bool take_table_line(void *state, struct sheet *sheet, struct line *line)
{
    struct table *table = state;
    const char *text = line->text;

    if (*text == '|' && begins_table(sheet, text)) {
        begin_table(table, sheet, text);
        return true;
    }
    if (sheet->format != &smi_table_format || (*text != '|' && *text != '+'))
        return false;
    if (!sheet->draft || !text[strspn(text, "|+=")])
        return true;
    return text[strspn(text, "|+-")] ? take_row(table, sheet, line) : take_rule(table, sheet);
}

const struct format smi_table_format = {
    .title = "nvidia-smi's table",
    .source = "nvidia-smi",
    .interval_s = 1,
    .lists_processes = true,
    .state_size = sizeof(struct table),
    .take = take_table_line,
};
