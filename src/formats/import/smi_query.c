/* nvidia-smi -q. Pasting often loses the indentation, so a value is known by its name and the heading before it. */
#include "formats/import/sheet.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 60 };

struct query {
    struct key heading;
    struct key ecc_span; /* "volatile" or "aggregate", which older drivers divide again */
    char driver_version[32];
    bool in_mig;
    size_t mig_indent;
    int instance; /* of the next process */
    bool has_proc;
};

static const char *const ecc_spans[] = { "volatile", "aggregate" };
static const char *const ecc_kinds[] = { "singlebit", "doublebit" };

static struct reading *current_gpu(struct sheet *sheet)
{
    return sheet->reading_count ? &sheet->readings[sheet->reading_count - 1] : NULL;
}

static void begin_report(struct query *query, struct sheet *sheet)
{
    *query = (struct query){ 0 };
    sheet_begin(sheet, &smi_query_format);
}

/* "GPU 00000000:07:00.0" */
static bool take_gpu_heading(struct query *query, struct sheet *sheet, const char *text)
{
    const char *address = spelled_after(text, "GPU ");
    struct gpu gpu = { .index = -1 };

    if (!address || address[strspn(address, "0123456789abcdefABCDEF:.")] || !strchr(address, '.') ||
        !pci_normalize(gpu.pci, address))
        return false;
    if (!sheet_is_drafting(sheet, &smi_query_format) || sheet_find(sheet, &gpu))
        begin_report(query, sheet);

    struct reading *reading = sheet_add(sheet);

    sheet->cut_off |= sheet->incomplete;
    reading->gpu.index = (int)sheet->reading_count - 1;
    TEXT_COPY(reading->gpu.pci, gpu.pci);
    reading_set_named(reading, "driver_version", query->driver_version);
    query->heading = (struct key){ "" };
    query->in_mig = query->has_proc = false;
    return true;
}

static bool is_process_list(const struct key *key)
{
    return key_is(key, "processes") || key_is(key, "computeprocesses");
}

static void take_heading(struct query *query, struct sheet *sheet, const struct line *line, const struct key *key)
{
    query->heading =
        text_index(key->text, ecc_kinds, COUNT_OF(ecc_kinds)) >= 0 ? key_join(&query->ecc_span, key) : *key;
    if (text_index(key->text, ecc_spans, COUNT_OF(ecc_spans)) >= 0)
        query->ecc_span = *key;
    if (key_is(key, "migdevice") && current_gpu(sheet) && sheet->draft->mig_count < MAX_GPUS) {
        snapshot_add_mig(sheet->draft, current_gpu(sheet)->gpu.index);
        query->in_mig = true;
        query->mig_indent = line->indent;
    }
}

static double number_in(const char *value)
{
    const char *unit = NULL;
    const double number = spelled_number(value, GROUPS_BY_COMMA, &unit);

    return *unit && number >= 0 ? number : NAN;
}

static void take_mig_value(const struct query *query, struct mig *mig, const struct key *key, const char *value)
{
    const bool of_memory = strstr(query->heading.text, "fbmemoryusage");

    if (key_is(key, "gpuinstanceid"))
        mig->instance = spelled_count(value);
    else if (key_is(key, "computeinstanceid"))
        mig->compute_instance = spelled_count(value);
    else if (of_memory && key_is(key, "total"))
        mig->vram_total_mb = number_in(value);
    else if (of_memory && key_is(key, "used"))
        mig->vram_used_mb = number_in(value);
}

static void take_process_value(struct query *query, struct sheet *sheet, const struct key *key, const char *value)
{
    struct proc *proc = query->has_proc ? &sheet->draft->procs[sheet->draft->proc_count - 1] : NULL;

    if (key_is(key, "gpuinstanceid")) {
        query->instance = spelled_count(value);
    } else if (key_is(key, "processid")) {
        sheet->incomplete = query->has_proc = spelled_count(value) >= 0;
        if (query->has_proc)
            sheet_add_proc(sheet, spelled_count(value), current_gpu(sheet)->gpu.index)->mig_instance = query->instance;
    } else if (proc && key_is(key, "type")) {
        proc->kind = proc_kind_of(value);
    } else if (proc && key_is(key, "name") && !proc->cmd[0]) {
        proc->cmd = snapshot_text(sheet->draft, value);
    } else if (proc && key_is(key, "usedgpumemory")) {
        proc->value[PROC_VRAM] = number_in(value);
        sheet->incomplete = false;
    }
}

static bool take_gpu_value(const struct query *query, struct sheet *sheet, const struct key *key, const char *value)
{
    const struct key path = key_join(&query->heading, key);
    const struct field *field = field_find(&path);

    /* The memory's and the module's power have the same names as the GPU's. */
    if (!field && !strstr(query->heading.text, "power"))
        field = field_find(key);
    if (field && (field->id == FIELD_INDEX || (field->id == FIELD_NAME && !key_is(key, "productname"))))
        return true;
    /* Only a whole report names the product, and it ends with the processes. */
    sheet->incomplete |= key_is(key, "productname");
    return reading_set(current_gpu(sheet), field, value);
}

static bool take_value(struct query *query, struct sheet *sheet, const struct line *line, const struct key *key,
                       const char *value)
{
    if (key_is(key, "timestamp")) {
        if (sheet->reading_count > 0)
            begin_report(query, sheet);
        sheet->draft->ts = sheet_time(sheet, line, value);
    } else if (!current_gpu(sheet)) {
        if (key_is(key, "driverversion") || key_is(key, "kmdversion"))
            TEXT_COPY(query->driver_version, value);
    } else if (query->in_mig) {
        take_mig_value(query, &sheet->draft->migs[sheet->draft->mig_count - 1], key, value);
    } else if (is_process_list(&query->heading)) {
        take_process_value(query, sheet, key, value);
    } else if ((line->unterminated && sheet->incomplete) || !take_gpu_value(query, sheet, key, value)) {
        sheet_damage(sheet, line, "its value is not one that nvidia-smi writes");
    }
    return true;
}

/* The length of the heading or name that text starts with; 0 when the line is neither. */
static size_t measure_name(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || (text[length] && strchr(" \t.-_/()", text[length])))
        length++;

    const bool ends_well = !text[length] || (text[length] == ':' && strchr(" \t", text[length + 1]));

    return ends_well && length <= LONGEST_NAME && isalpha((unsigned char)*text) ? length : 0;
}

static bool take_query_line(void *state, struct sheet *sheet, struct line *line)
{
    struct query *query = state;

    if (spelled_after(line->text + strspn(line->text, "= "), "NVSMI LOG")) {
        begin_report(query, sheet);
        return true;
    }
    if (take_gpu_heading(query, sheet, line->text))
        return true;

    const size_t length = sheet_is_drafting(sheet, &smi_query_format) ? measure_name(line->text) : 0;

    if (length == 0 || text_after(line->text, "NVRM:"))
        return false;

    const char *value = line->text[length] ? trimmed(line->text + length + 1) : NULL;

    line->text[length] = '\0';

    const struct key key = key_of(line->text);

    if (key_is(&key, "accountingmode") || (query->mig_indent > 0 && line->indent <= query->mig_indent))
        query->in_mig = false;
    if (is_process_list(&key)) {
        sheet->incomplete = false;
        query->instance = -1;
    }
    if (value)
        return take_value(query, sheet, line, &key, value);
    take_heading(query, sheet, line, &key);
    return true;
}

const struct format smi_query_format = {
    .title = "nvidia-smi -q",
    .source = "nvidia-smi",
    .interval_s = 1,
    .lists_processes = true,
    .state_size = sizeof(struct query),
    .take = take_query_line,
};
