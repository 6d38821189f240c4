/* Dates as logs and saved files spell them. Times are seconds since 1970. */
#pragma once

#include "model/text.h"

/*
 * Reads the date that text starts with, and returns what follows it; or NULL, with *seconds NaN. It accepts
 *
 *   2025-02-23T16:24:18.5Z         RFC 3339 and ISO 8601; a space may stand for the T, and a comma for the point
 *   2025/02/23 16:24:18.512        nvidia-smi --query-gpu
 *   Sun Feb 23 16:24:18 2025       dmesg -T, nvidia-smi
 *   Sun 2025-02-23 16:24:18 UTC    journalctl -o short-full
 *   Feb 23 16:24:18                syslog: the latest such date that is not well after `now`
 *
 * A date without a zone is local time.
 */
const char *timestamp_parse(const char *text, double now, double *seconds);

/* RFC 3339 in UTC, to the millisecond: "2025-02-23T16:24:18.512Z". Empty when the time is unknown or absurd. */
struct words timestamp_format(double seconds);
