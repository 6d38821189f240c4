#include "cli/progress.h"

#include "model/text.h"
#include "os/clock.h"
#include "os/stream.h"

#include <math.h>
#include <stdio.h>

/* A terminal's one line is drawn over; a log gets a new line each time. */
static const double redraw_s = 0.25, log_line_s = 5;
enum { LINE_WIDTH = 60 };

struct progress progress_start(const char *doing)
{
    const bool on_terminal = os_is_terminal(OS_STDERR);
    const double now = os_monotonic();

    return (struct progress){ .doing = doing,
                              .began = now,
                              .next = now + (on_terminal ? 2 * redraw_s : log_line_s),
                              .on_terminal = on_terminal };
}

void progress_update(struct progress *progress, const struct importer *importer)
{
    const double now = os_monotonic();
    char line[2 * LINE_WIDTH];

    progress->samples++;
    if (now < progress->next)
        return;

    const double done = importer_progress(importer);

    TEXT_FORMAT(line, "gpuwhy: %s: ", progress->doing);
    if (done > 0)
        TEXT_APPEND(line, "%.0f%%, about %s left", floor(100 * done),
                    words_for_span((now - progress->began) * (1 - done) / done).text);
    else
        TEXT_APPEND(line, "%zu samples", progress->samples);
    if (progress->on_terminal)
        fprintf(stderr, "\r%-*s", LINE_WIDTH, line);
    else
        fprintf(stderr, "%s\n", line);
    progress->is_drawn = progress->on_terminal;
    progress->next = now + (progress->on_terminal ? redraw_s : log_line_s);
}

void progress_end(struct progress *progress)
{
    if (progress->is_drawn)
        fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
    progress->is_drawn = false;
    progress->next = INFINITY;
}
