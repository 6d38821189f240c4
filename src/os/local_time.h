/* Wall time as the user's clock shows it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* format is strftime's. False when the time is unknown or beyond the calendar. */
bool os_local_time(char *out, size_t size, const char *format, double wall_time);
