/* Dates and times as tools, spreadsheets and people spell them. */
#pragma once

#include <stdbool.h>

/* Whether the day or the month comes first in 03/04/2026. A file's first clear date settles it. */
enum date_order { ORDER_OPEN, DAY_FIRST, MONTH_FIRST };

/* The date and time that is all of text, or NaN. *ambiguous is set when only the order was missing. */
double spelled_date(const char *text, enum date_order *order, bool *ambiguous);
/* The same for seconds, milliseconds or finer since 1970, or a spreadsheet's days since 1900. */
double counted_date(double number);
/* The seconds of a time that has no date, or NaN. They start again from 0 after *period. */
double spelled_time_of_day(const char *text, double *period);
