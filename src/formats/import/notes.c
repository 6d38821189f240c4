#include "formats/import/notes.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_NOTES = 64 };

/* The readings that rules lean on most. */
static const struct {
    enum gpu_metric metric;
    const char *words;
} topics[] = {
    { GPU_UTIL, "utilization" },
    { GPU_VRAM_USED, "memory use" },
    { GPU_TEMP, "temperature" },
    { GPU_POWER_LIMIT, "the power limit" },
    { GPU_CLOCK, "clocks" },
    { GPU_THROTTLE, "throttle reasons" },
    { GPU_PCIE_WIDTH, "the PCIe link" },
    { GPU_ECC_UNCORRECTED, "ECC errors" },
    { GPU_ENCODER, "video engines" },
    { GPU_SM_ACTIVE, "SM activity" },
};

void notes_add(struct note_list *notes, bool damage, const char *name, const char *format, ...)
{
    char text[sizeof notes->items->text];
    va_list arguments;

    if (notes->count == MAX_NOTES)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct importer_note *note = APPEND(notes->items, notes->count);

    note->damage = damage;
    TEXT_FORMAT(note->text, "%.120s: %s.", name, text);
}

static void note_damage(struct note_list *notes, const char *name, const struct document *document)
{
    const struct sheet *sheet = &document->sheet;
    const struct unpack_status *status = &document->status;

    if (sheet->damaged > 0)
        notes_add(notes, true, name, "skipped %s (line %zu: %s)",
                  words_for_count((double)sheet->damaged, "damaged line").text, sheet->first_damaged,
                  sheet->first_damage);
    if (status->damaged_frames > status->altered_frames)
        notes_add(notes, true, name, "skipped %s of the compressed data",
                  words_for_count(status->damaged_frames - status->altered_frames, "damaged part").text);
    if (status->altered_frames > 0)
        notes_add(notes, true, name, "the checksum is wrong for %s of the compressed data, so readings may be wrong",
                  words_for_count(status->altered_frames, "damaged part").text);
    if (sheet->cut_off)
        notes_add(notes, true, name, "it is cut off in mid-report; what comes before the cut was read");
    if (sheet->disordered)
        notes_add(notes, true, name, "its times go backwards, and it was read in the order of its lines");
}

static void note_gaps(struct note_list *notes, const char *name, const struct document *document,
                      const struct coverage *all)
{
    const struct sheet *sheet = &document->sheet;
    char missing[300] = "";

    for (size_t i = 0; i < COUNT_OF(topics); i++)
        if (!all->metrics[topics[i].metric])
            TEXT_APPEND(missing, "%s, ", topics[i].words);
    notes_add(notes, false, name, "%s cannot tell %s%s%swhat jobs waited for on the host", sheet->latest_format->title,
              missing, all->processes ? "" : "which processes ran, ", missing[0] || !all->processes ? "or " : "");
    if (all->instants == 1)
        notes_add(notes, false, name, "it holds one instant, so what takes time to show cannot be judged from it");
    if (sheet->undated)
        notes_add(notes, false, name, "it has no times, so its readings are taken to be %s apart",
                  words_for_span(sheet->latest_format->interval_s).text);
    if (sheet->caveat)
        notes_add(notes, false, name, "%s", sheet->caveat);
}

static void note_log(struct note_list *notes, const char *name, const struct document *document,
                     const struct coverage *all)
{
    const struct log_reader *log = &document->log;

    if (!log->has_kernel_lines)
        notes_add(notes, false, name, "it is a log without the kernel's messages: try `journalctl -k`");
    else if (all->instants == 0)
        notes_add(notes, false, name, "a kernel log tells of faults, but cannot tell how busy or fast the GPUs were");
    if (log->has_undated && !document->is_bug_report)
        notes_add(notes, false, name, "its events have no dates: `dmesg -T` and `journalctl -k` give them");
}

void notes_on_document(struct note_list *notes, const char *name, const struct document *document,
                       const struct coverage *all)
{
    note_damage(notes, name, document);
    if (document->sheet.latest_format && document->sheet.latest_format != &smi_error_format)
        note_gaps(notes, name, document, all);
    if (document->log.recognized)
        note_log(notes, name, document, all);
}

void coverage_add(struct coverage *all, const struct coverage *more)
{
    all->instants += more->instants;
    all->processes |= more->processes;
    for (size_t i = 0; i < GPU_METRIC_COUNT; i++)
        all->metrics[i] |= more->metrics[i];
}
