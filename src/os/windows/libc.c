#include "os/windows/libc.h"

#include "os/windows/win32.h"

enum { DAY_S = 86400, DAYS_IN_400_YEARS = 146097, DAYS_FROM_YEAR_0_TO_1970 = 719468 };

/* Callers keep what getenv gives them, so each value that was ever seen stays. */
static char *kept_for_good(const char *text)
{
    static SRWLOCK lock = SRWLOCK_INIT;
    static struct kept {
        struct kept *next;
        char text[];
    } * all;

    AcquireSRWLockExclusive(&lock);

    struct kept *found = all;

    while (found && strcmp(found->text, text) != 0)
        found = found->next;
    if (!found && (found = malloc(sizeof *found + strlen(text) + 1))) {
        memcpy(found->text, text, strlen(text) + 1);
        found->next = all;
        all = found;
    }
    ReleaseSRWLockExclusive(&lock);
    return found ? found->text : NULL;
}

char *utf8_getenv(const char *name)
{
    const struct wide wide_name = widen(name);
    const DWORD room = GetEnvironmentVariableW(wide_name.text, NULL, 0);
    wchar_t *value = room > 0 ? calloc(room, sizeof *value) : NULL;
    char *text = value && GetEnvironmentVariableW(wide_name.text, value, room) < room ? narrow_copy(value) : NULL;
    char *kept = text ? kept_for_good(text) : NULL;

    free(text);
    free(value);
    return kept;
}

int setenv(const char *name, const char *value, int overwrite)
{
    if (!overwrite && utf8_getenv(name))
        return 0;
    /* The C library has a copy of its own, in which it looks for TZ. */
    _putenv_s(name, value);
    return SetEnvironmentVariableW(widen(name).text, widen(value).text) ? 0 : -1;
}

int unsetenv(const char *name)
{
    _putenv_s(name, "");
    SetEnvironmentVariableW(widen(name).text, NULL);
    return 0;
}

FILE *utf8_fopen(const char *path, const char *mode)
{
    return _wfopen(wide_path(path).text, widen(mode).text);
}

char *strcasestr(const char *text, const char *part)
{
    const size_t length = strlen(part);

    do {
        if (_strnicmp(text, part, length) == 0)
            return (char *)text;
    } while (*text++);
    return NULL;
}

void *memmem(const void *bytes, size_t length, const void *part, size_t part_length)
{
    for (size_t at = 0; part_length <= length && at <= length - part_length; at++) {
        const char *here = (const char *)bytes + at;

        if (part_length == 0 || (*here == *(const char *)part && memcmp(here, part, part_length) == 0))
            return (void *)here;
    }
    return NULL;
}

void *memrchr(const void *bytes, int byte, size_t length)
{
    while (length-- > 0)
        if (((const unsigned char *)bytes)[length] == (unsigned char)byte)
            return (char *)bytes + length;
    return NULL;
}

static int64_t floor_divide(int64_t number, int64_t by)
{
    return number / by - (number % by < 0);
}

/* Days since 1970. month counts from 0, and may run over. Years are taken to start in March, so a leap day is last. */
static int64_t first_day_of(int64_t year, int64_t month)
{
    const int64_t years_more = floor_divide(month - 2, 12), y = year + years_more;
    const int64_t since_march = month - 2 - 12 * years_more;

    return 365 * y + floor_divide(y, 4) - floor_divide(y, 100) + floor_divide(y, 400) + (153 * since_march + 2) / 5 -
           DAYS_FROM_YEAR_0_TO_1970;
}

time_t timegm(struct tm *parts)
{
    const int64_t day = first_day_of(parts->tm_year + INT64_C(1900), parts->tm_mon) + parts->tm_mday - 1;
    const time_t time = ((day * 24 + parts->tm_hour) * 60 + parts->tm_min) * 60 + parts->tm_sec;

    utc_split(&time, parts);
    return time;
}

struct tm *utc_split(const time_t *time, struct tm *parts)
{
    const int64_t day = floor_divide(*time, DAY_S), second = *time - day * DAY_S;
    int64_t year = 1970 + floor_divide(day * 400, DAYS_IN_400_YEARS) + 1;
    int month = 11;

    while (first_day_of(year, 0) > day)
        year--;
    while (first_day_of(year, month) > day)
        month--;
    *parts = (struct tm){ .tm_year = (int)(year - 1900),
                          .tm_mon = month,
                          .tm_mday = (int)(day - first_day_of(year, month) + 1),
                          .tm_yday = (int)(day - first_day_of(year, 0)),
                          .tm_wday = (int)(day + 4 - 7 * floor_divide(day + 4, 7)),
                          .tm_hour = (int)(second / 3600),
                          .tm_min = (int)(second / 60 % 60),
                          .tm_sec = (int)(second % 60) };
    return parts;
}
