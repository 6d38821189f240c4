/* What commands say on stderr, and the printing of their results. */
#include "cli/commands.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void tell(const char *format, va_list arguments)
{
    char raw[1024], clean[1024];

    vsnprintf(raw, sizeof raw, format, arguments);
    TEXT_COPY(clean, raw);
    fprintf(stderr, "gpuwhy: %s\n", clean);
}

void tell_user(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tell(format, arguments);
    va_end(arguments);
}

int fail_with(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tell(format, arguments);
    va_end(arguments);
    return EXIT_USAGE;
}

int print_and_return(struct buffer *out, int code)
{
    if ((out->length > 0 && fwrite(out->bytes, 1, out->length, stdout) != out->length) || fflush(stdout) != 0)
        code = fail_with("cannot write the output: %s", strerror(errno));
    buffer_free(out);
    return code;
}
