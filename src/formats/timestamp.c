#include "formats/timestamp.h"

#include "model/alloc.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { DAY_S = 86400, LEAP_CYCLE_YEARS = 8 };

static const double YEAR_10000 = 253402300800.0;

static const char *const months[] = {
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
};
static const char *const weekdays[] = { "Sun ", "Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat " };

struct date {
    int year; /* 0 when it is not given */
    int month, day, hour, minute, second;
    double fraction;
    double zone_s; /* east of UTC; NaN for local time */
};

/* Each take_ function moves *at past what it recognises, and else leaves it alone. */

static bool take_char(const char **at, const char *choices)
{
    const bool found = **at && strchr(choices, **at);

    *at += found;
    return found;
}

static bool take_number(const char **at, size_t fewest_digits, size_t most_digits, int *number)
{
    size_t digits = 0;
    int value = 0;

    for (; digits < most_digits && (*at)[digits] >= '0' && (*at)[digits] <= '9'; digits++)
        value = value * 10 + (*at)[digits] - '0';
    if (digits < fewest_digits)
        return false;
    *at += digits;
    *number = value;
    return true;
}

/* Returns the name's position counted from 1, or 0. */
static int take_name(const char **at, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *rest = text_after(*at, names[i]);

        if (rest) {
            *at = rest;
            return (int)i + 1;
        }
    }
    return 0;
}

static void take_zone(const char **at, struct date *date)
{
    static const char *const utc[] = { "Z", "z", " UTC", " GMT" };
    const char *next = *at;
    int hours = 0, minutes = 0;

    if (take_name(at, utc, COUNT_OF(utc))) {
        date->zone_s = 0;
        return;
    }

    const bool apart = take_char(&next, " "), west = *next == '-';

    if (!take_char(&next, "+-") || !take_number(&next, 2, 2, &hours) || hours > 23)
        return;
    take_char(&next, ":");
    if (!take_number(&next, 2, 2, &minutes) && apart)
        return;
    date->zone_s = (west ? -1 : 1) * (hours * 3600 + minutes * 60);
    *at = next;
}

/* In a CSV file a comma starts the next field, so it is a decimal point only in the strict form, with a T. */
static bool read_time(const char **at, const char *points, struct date *date)
{
    if (!(take_number(at, 1, 2, &date->hour) && take_char(at, ":") && take_number(at, 2, 2, &date->minute) &&
          take_char(at, ":") && take_number(at, 2, 2, &date->second)))
        return false;

    const char *next = *at;
    int digit = 0;

    if (take_char(&next, points)) {
        for (int place = 1; take_number(&next, 1, 1, &digit); place++) {
            date->fraction += digit / pow(10, place);
            *at = next;
        }
    }
    take_zone(at, date);
    return true;
}

static bool read_numeric_date(const char **at, struct date *date)
{
    if (!(take_number(at, 4, 4, &date->year) && take_char(at, "-/") && take_number(at, 1, 2, &date->month) &&
          take_char(at, "-/") && take_number(at, 1, 2, &date->day)))
        return false;

    const char *points = **at == 'T' ? ".," : ".";

    return date->year > 0 && take_char(at, "Tt ") && read_time(at, points, date);
}

static bool read_date_after_month(const char **at, struct date *date)
{
    *at += strspn(*at, " ");
    if (!(take_number(at, 1, 2, &date->day) && take_char(at, " ") && read_time(at, ".", date)))
        return false;

    const char *next = *at;
    int year = 0;

    if (take_char(&next, " ") && take_number(&next, 4, 4, &year) && year >= 1970 && strchr(" ],\t\r\n", *next)) {
        date->year = year;
        *at = next;
    }
    return true;
}

static bool is_real(const struct date *date)
{
    static const int days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    const bool leap = date->year % 4 == 0 && (date->year % 100 != 0 || date->year % 400 == 0);

    return date->month >= 1 && date->month <= 12 && date->day >= 1 &&
           date->day <= days[date->month - 1] + (leap && date->month == 2) && date->hour < 24 && date->minute < 60 &&
           date->second <= 60;
}

static double seconds_of(const struct date *date)
{
    struct tm parts = { .tm_year = date->year - 1900,
                        .tm_mon = date->month - 1,
                        .tm_mday = date->day,
                        .tm_hour = date->hour,
                        .tm_min = date->minute,
                        .tm_sec = date->second,
                        .tm_isdst = -1 };

    if (!is_real(date))
        return NAN;
    return date->fraction + (isnan(date->zone_s) ? (double)mktime(&parts) : (double)timegm(&parts) - date->zone_s);
}

static bool split_utc(double seconds, struct tm *parts)
{
    return seconds >= 0 && seconds < YEAR_10000 && gmtime_r(&(time_t){ (time_t)seconds }, parts);
}

/* The writer's zone may be ahead of ours, so a date up to a day after now is still this year's. */
static double seconds_in_latest_year(struct date date, double now)
{
    struct tm limit;

    if (!split_utc(now + 2 * DAY_S, &limit))
        return NAN;
    for (int back = 0; back <= LEAP_CYCLE_YEARS; back++) {
        date.year = limit.tm_year + 1900 - back;

        const double seconds = seconds_of(&date);

        if (seconds <= now + DAY_S)
            return seconds;
    }
    return NAN;
}

const char *timestamp_parse(const char *text, double now, double *seconds)
{
    struct date date = { .zone_s = NAN };

    *seconds = NAN;
    take_name(&text, weekdays, COUNT_OF(weekdays));
    date.month = take_name(&text, months, COUNT_OF(months));
    if (!(date.month ? read_date_after_month(&text, &date) : read_numeric_date(&text, &date)))
        return NULL;
    *seconds = date.year ? seconds_of(&date) : seconds_in_latest_year(date, now);
    return isnan(*seconds) ? NULL : text;
}

struct words timestamp_format(double seconds)
{
    const double milliseconds = round(seconds * 1000);
    struct words words = { "" };
    struct tm parts;

    if (split_utc(floor(milliseconds / 1000), &parts))
        TEXT_FORMAT(words.text, "%04d-%02d-%02dT%02d:%02d:%02d.%03.0fZ", parts.tm_year + 1900, parts.tm_mon + 1,
                    parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, fabs(fmod(milliseconds, 1000)));
    return words;
}
