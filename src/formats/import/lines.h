/* A file as lines of UTF-8, however it was saved or pasted. */
#pragma once

#include "formats/import/unpack.h"

enum { LONGEST_LINE = 8 * 1024 * 1024 };

struct line {
    char *text; /* without white space at either end; it may be changed in place until the next line is read */
    size_t length;
    size_t indent;
    size_t number;
    bool unterminated; /* the file ends here without a line break, so the line may be cut off */
};

struct lines;

/* Undoes compression, UTF-16, byte-order marks, and CR or CRLF line ends. */
struct lines *lines_new(struct packed from, struct unpack_status *status);
void lines_free(struct lines *lines);
/* False at the end, or when the status has a failure. */
bool lines_next(struct lines *lines, struct line *line);
/*
 * For a reader that has no use for lines: the text that is not yet read, of at least `wanted` bytes unless the file
 * ends. A NUL follows it. It holds until the next call.
 */
const char *lines_peek(struct lines *lines, size_t wanted, size_t *length);
void lines_pass(struct lines *lines, size_t length);

/* Takes off what terminals, mail and chat add: colour codes, odd spaces, full-width letters, quote marks, fences. */
void line_tidy(struct line *line);
/* Whether it is a shell's prompt or a comment, which is no damage wherever it stands. */
bool line_is_aside(const struct line *line);
