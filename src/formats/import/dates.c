#include "formats/import/dates.h"

#include "formats/import/spelling.h"
#include "formats/timestamp.h"
#include "model/alloc.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* A date's parts, in the order that they were written. */
struct date_parts {
    int numbers[3];
    size_t number_count;
    int month; /* when it was named */
    int hour, minute;
    double second;
    bool timed, dotted;
    char zone[8];
};

/* From 1, or 0. The names are cut to three letters, in English, German, Spanish and Italian. */
static int month_named(const char *name)
{
    static const char *const months[] = { "jan ene gen", "feb",         "mar mrz", "apr abr",
                                          "may mai mag", "jun giu",     "jul lug", "aug ago",
                                          "sep set",     "oct okt ott", "nov",     "dec dez dic" };

    for (size_t i = 0; i < COUNT_OF(months) && strlen(name) == 3; i++)
        if (strstr(months[i], name))
            return (int)i + 1;
    return 0;
}

static bool take_date_word(struct date_parts *parts, const char *word, size_t length)
{
    static const char *const utc[] = { "z", "utc", "gmt" };
    struct key key = key_of(word);

    key.text[length < 3 ? length : 3] = '\0';
    if (month_named(key.text))
        parts->month = month_named(key.text);
    else if (text_index(key.text, utc, COUNT_OF(utc)) >= 0 && !parts->zone[0])
        TEXT_COPY(parts->zone, "Z");
    else if (key_is(&key, "am") || key_is(&key, "pm"))
        parts->hour = parts->hour % 12 + (key_is(&key, "pm") ? 12 : 0);
    /* What else may stand in a date is a weekday, a T, or the name of a zone, which is taken to be ours. */
    return length <= strlen("wednesday");
}

static bool has_whole_date(const struct date_parts *parts)
{
    return parts->number_count == (parts->month ? 2 : 3);
}

/* After the time, and not a dash in a date that follows it. */
static bool is_offset(const struct date_parts *parts, const char *text)
{
    return parts->timed && (*text == '+' || *text == '-') && isdigit((unsigned char)text[1]) &&
           (has_whole_date(parts) || !isalnum((unsigned char)text[-1]));
}

/* "+02:00", "-0700" or "+9". */
static const char *take_offset(struct date_parts *parts, const char *text)
{
    char *end = NULL;
    const long number = strtol(text + 1, &end, 10);
    const bool has_minutes = end - text > 3;
    const long minutes = has_minutes ? number % 100 : *end == ':' ? strtol(end + 1, &end, 10) : 0;

    TEXT_FORMAT(parts->zone, "%c%02ld:%02ld", *text, has_minutes ? number / 100 : number, minutes);
    return end;
}

/* "20260714", "080000" after a date, or both in one. */
static void take_packed(struct date_parts *parts, const char *text, size_t digits)
{
    long long number = strtoll(text, NULL, 10);

    if (digits != strlen("YYYYMMDD")) {
        parts->timed = true;
        parts->second = (double)(number % 100);
        parts->minute = (int)(number / 100 % 100);
        parts->hour = (int)(number / 10000 % 100);
        number /= 1000000;
    }
    if (digits != strlen("HHMMSS")) {
        parts->number_count = 3;
        parts->numbers[0] = (int)(number / 10000);
        parts->numbers[1] = (int)(number / 100 % 100);
        parts->numbers[2] = (int)(number % 100);
    }
}

static bool is_packed(const struct date_parts *parts, size_t digits)
{
    if (parts->number_count == 0)
        return !parts->timed && (digits == strlen("YYYYMMDD") || digits == strlen("YYYYMMDDHHMMSS"));
    return !parts->timed && parts->number_count == 3 && digits == strlen("HHMMSS");
}

/* The length of what parts a date's numbers here, or 0. Chinese, Japanese and Korean name each part. */
static size_t separator_length(const char *text)
{
    static const char *const names[] = { "年", "月", "日", "년", "월", "일" };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_after(text, names[i]))
            return strlen(names[i]);
    return strspn(text, " ,./-_():") > 0;
}

static const char *take_time_of_day(struct date_parts *parts, const char *text)
{
    char *end = NULL;

    parts->timed = true;
    parts->hour = (int)strtol(text, &end, 10);

    const char mark = *end;

    parts->minute = (int)fmin(99, (double)strtol(end + 1, &end, 10));
    text = end;
    if (*end == mark && isdigit((unsigned char)end[1]))
        parts->second = spelled_number(end + 1, GROUPS_NEVER, &text);
    return text;
}

/* Whether an hour ends at mark. After a whole date a point or a dash does for a colon, as in file names. */
static bool starts_time(const struct date_parts *parts, const char *mark)
{
    const bool is_mark = *mark == ':' || ((*mark == '.' || *mark == '-') && has_whole_date(parts));

    return !parts->timed && is_mark && isdigit((unsigned char)mark[1]);
}

static bool split_date(struct date_parts *parts, const char *text)
{
    size_t words = 0;

    while (*text) {
        const size_t digits = strspn(text, DIGITS);
        size_t letters = 0;

        while (isalpha((unsigned char)text[letters]))
            letters++;
        if (digits > 0 && digits <= 2 && starts_time(parts, text + digits)) {
            text = take_time_of_day(parts, text);
        } else if (is_offset(parts, text)) {
            text = take_offset(parts, text);
        } else if (is_packed(parts, digits)) {
            take_packed(parts, text, digits);
            text += digits;
        } else if (digits > 0 && digits <= 4 && parts->number_count < COUNT_OF(parts->numbers)) {
            parts->numbers[parts->number_count++] = (int)strtol(text, NULL, 10);
            text += digits;
            parts->dotted |= *text == '.';
        } else if (letters > 0 && ++words <= 4 && take_date_word(parts, text, letters)) {
            text += letters;
        } else if (separator_length(text) > 0) {
            text += separator_length(text);
        } else {
            return false;
        }
    }
    return parts->timed;
}

static enum date_order order_shown_by(const struct date_parts *parts)
{
    if (parts->dotted || parts->numbers[0] > 12)
        return DAY_FIRST;
    return parts->numbers[1] > 12 ? MONTH_FIRST : ORDER_OPEN;
}

double spelled_date(const char *text, enum date_order *order, bool *ambiguous)
{
    struct date_parts parts = { 0 };
    const int *n = parts.numbers;
    char iso[96];
    double seconds = NAN;
    int year = 0, month = 0, day = 0;

    if (strlen(text) >= sizeof iso || !split_date(&parts, text) || !has_whole_date(&parts))
        return NAN;
    if (parts.month) {
        year = n[n[0] <= 31], month = parts.month, day = n[n[0] > 31];
    } else if (n[0] > 31) {
        year = n[0], month = n[1], day = n[2];
    } else {
        *order = *order == ORDER_OPEN ? order_shown_by(&parts) : *order;
        *ambiguous = *order == ORDER_OPEN && n[0] != n[1];
        if (*ambiguous)
            return NAN;
        year = n[2], month = n[*order == DAY_FIRST], day = n[*order != DAY_FIRST];
    }
    TEXT_FORMAT(iso, "%04d-%02d-%02dT%02d:%02d:00%s", year < 100 ? year + 2000 : year, month, day, parts.hour,
                parts.minute, parts.zone);
    timestamp_parse(iso, NAN, &seconds);
    return parts.second < 61 && seconds > 0 ? seconds + parts.second : NAN;
}

double spelled_time_of_day(const char *text, double *period)
{
    enum { HOUR_S = 3600, DAY_S = 86400 };
    const char *colon = strchr(text, ':'), *rest = NULL;
    struct date_parts parts = { 0 };

    if (!colon || strlen(text) > strlen("12:00:00.000000 PM"))
        return NAN;
    /* A spreadsheet shows a time that has fractions as "46:40.0", and saves it so. */
    if (!strchr(colon + 1, ':') && strpbrk(colon, ".,") && text + strspn(text, DIGITS) == colon) {
        const double second = spelled_number(colon + 1, GROUPS_NEVER, &rest);

        *period = HOUR_S;
        return !*rest && colon - text <= 2 && second < 60 ? 60 * strtod(text, NULL) + second : NAN;
    }
    *period = DAY_S;
    if (!split_date(&parts, text) || parts.number_count > 0 || parts.hour > 23 || parts.minute > 59 ||
        parts.second >= 61)
        return NAN;
    return parts.hour * HOUR_S + parts.minute * 60 + parts.second;
}

double counted_date(double number)
{
    static const double year_2001 = 1e9, year_2128 = 5e9, day_s = 86400, spreadsheet_1970 = 25569;
    const double as_days = (number - spreadsheet_1970) * day_s;
    double local = NAN;

    if (as_days >= year_2001 && as_days < year_2128) {
        struct words wall = timestamp_format(as_days);

        /* A spreadsheet's time is local. */
        wall.text[strcspn(wall.text, "Z")] = '\0';
        timestamp_parse(wall.text, NAN, &local);
        return local;
    }
    for (int finer = 0; finer < 3 && number >= year_2128; finer++)
        number /= 1000;
    return number >= year_2001 && number < year_2128 ? number : NAN;
}
