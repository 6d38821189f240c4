#include "cli/token.h"

#include "cli/commands.h"
#include "os/file.h"
#include "os/input_file.h"
#include "os/stream.h"

#include <errno.h>
#include <string.h>

/* The file may be a pipe, as a shell's <(…) is. */
static bool read_whole(char out[TOKEN_SIZE], const char *path)
{
    int fd = os_input_open(path);
    size_t length = 0;
    long got = fd < 0 ? -1 : 1;

    while (got > 0 && length < TOKEN_SIZE - 1)
        if ((got = os_read_next(fd, out + length, TOKEN_SIZE - 1 - length)) > 0)
            length += (size_t)got;
    out[length] = '\0';
    if (got != 0)
        fail_with("--token-file: cannot read %s: %s", path, got < 0 ? strerror(errno) : "it is too long for a token");
    os_close(&fd);
    return got == 0;
}

bool token_read(char token[TOKEN_SIZE], const char *path)
{
    static const char blanks[] = " \t\r\n", byte_order_mark[] = "\xEF\xBB\xBF";
    char text[TOKEN_SIZE];
    size_t length = 0;

    if (!read_whole(text, path))
        return false;

    const char *start = text_after(text, byte_order_mark) ? text + strlen(byte_order_mark) : text;

    if (text_after(text, "\xFF\xFE")) {
        fail_with("--token-file: %s is in UTF-16, as PowerShell's > writes; save it as UTF-8", path);
        return false;
    }
    start += strspn(start, blanks);
    while (start[length] > ' ' && start[length] <= '~')
        length++;
    if (length == 0 || start[length + strspn(start + length, blanks)]) {
        fail_with("--token-file: %s %s", path, *start ? "must hold one word of printable ASCII" : "is empty");
        return false;
    }
    memcpy(token, start, length);
    token[length] = '\0';
    return true;
}
