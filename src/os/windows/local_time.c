#include "os/local_time.h"

#include "os/windows/win32.h"

#include <wchar.h>

/* Microsoft's strftime is older than these. */
static const char *longhand(char letter)
{
    switch (letter) {
    case 'F':
        return "%Y-%m-%d";
    case 'T':
        return "%H:%M:%S";
    case 'R':
        return "%H:%M";
    case 'e':
        return "%#d";
    default:
        return NULL;
    }
}

bool os_local_time(char *out, size_t size, const char *format, double wall_time)
{
    static const double year_3000 = 32503680000;
    char spelled[256] = "";
    struct wide text;
    struct tm parts;

    if (!(wall_time >= 0 && wall_time < year_3000))
        return false;
    for (const char *at = format; *at; at += at[0] == '%' && at[1] ? 2 : 1) {
        const char *longer = at[0] == '%' ? longhand(at[1]) : NULL;
        const size_t used = strlen(spelled);
        const int length = at[0] == '%' ? 2 : 1;

        snprintf(spelled + used, sizeof spelled - used, "%.*s", longer ? (int)strlen(longer) : length,
                 longer ? longer : at);
    }
    return localtime_s(&parts, &(time_t){ (time_t)wall_time }) == 0 &&
           wcsftime(text.text, WIDE_SIZE, widen(spelled).text, &parts) > 0 && narrow(out, size, text.text, -1);
}
