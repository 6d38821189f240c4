#include "cli/text_file.h"

#include "formats/import/lines.h"
#include "os/file.h"
#include "os/input_file.h"

#include <errno.h>
#include <string.h>

const char *text_file_read(struct buffer *out, const char *path, size_t most_bytes)
{
    int fd = os_input_open(path);

    if (fd < 0)
        return strerror(errno);

    struct unpack_status status = { 0 };
    struct lines *lines = lines_new((struct packed){ .fd = fd }, &status);
    struct line line;

    buffer_text(out, "");
    for (size_t ended = 0; out->length <= most_bytes && lines_next(lines, &line);) {
        /* Empty lines that were passed over still count in a warning's line number. */
        while (++ended < line.number)
            buffer_text(out, "\n");
        /* A web page's no-break spaces look like ordinary ones. */
        for (char *at = line.text; (at = strstr(at, "\xc2\xa0"));)
            at[0] = at[1] = ' ';
        buffer_add(out, line.text, line.length);
        buffer_text(out, "\n");
    }
    lines_free(lines);
    os_close(&fd);
    if (status.failure)
        return status.failure;
    if (status.binary || status.cut_off || status.damaged_frames)
        return "it is not text";
    return out->length > most_bytes ? "it is too long" : NULL;
}
