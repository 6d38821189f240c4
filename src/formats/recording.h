/* A recording is JSON Lines, and each line is a report. docs/recordings.md describes it. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

/* Appends a report as a line: with its snapshot's markers only, and with secrets masked. session is a wall time. */
void recording_encode(struct buffer *out, const struct report *report, double session);
/* Adds to the buffer's last line the markers that came before it, for a reader who starts there. */
void recording_recall(struct buffer *line, const struct marker_list *earlier);

/* Whether text starts as a recording or a saved report does, of any version. Its first few hundred bytes do. */
bool recording_recognize(const char *text, size_t length);

/* A clock past this is no clock. */
#define LONGEST_CLOCK_S 1e11

enum recording_result {
    RECORDING_SNAPSHOT,
    RECORDING_DAMAGED, /* skip the line, and count it */
    RECORDING_REFUSED, /* give up on the file: it is of a newer version, or past a limit */
};

struct recording_decoder;

struct recording_decoder *recording_decoder_new(void);
void recording_decoder_free(struct recording_decoder *decoder);

/*
 * Decodes one line, or one report that was spread over several.
 * The caller releases the snapshot. Its clock is as recorded, so it starts afresh where the session changes.
 */
enum recording_result recording_decode(struct recording_decoder *decoder, const char *text, size_t length,
                                       struct snapshot **out);
/* Why the last line was refused, without a full stop. */
const char *recording_refusal(const struct recording_decoder *decoder);
