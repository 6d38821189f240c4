#include "model/run.h"

#include "model/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void run_init(struct run *run)
{
    *run = (struct run){ .usage = USAGE_NONE };
    run->started = run->wall_s = run->user_s = run->system_s = run->peak_vram_mb = NAN;
}

void run_note(struct run *run, const char *format, ...)
{
    char note[sizeof run->notes[0]];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    if (run->note_count < MAX_RUN_NOTES)
        text_copy(run->notes[run->note_count++], sizeof note, note);
}

double run_busy_pct(const struct run *run)
{
    const double known_s = run->usage.busy_s + run->usage.idle_s;

    return known_s > 0 ? 100 * run->usage.busy_s / known_s : NAN;
}
