/* Readings as short text. Each gives "-" for one that is unknown. */
#pragma once

#include "model/gpu.h"
#include "model/text.h"

/* A whole number and its suffix: "99%". */
struct words figure(double value, const char *suffix);
/* With up to two decimals. */
struct words figure_fixed(double value, int decimals, const char *suffix);
/* "61/80G". */
struct words figure_ratio(struct words part, struct words whole);
/* "Gen5 x16". */
struct words figure_link(double generation, double lanes);
/* For a narrow column: "512M", "1.5G", "122G". */
struct words figure_size(double bytes);
/* "61/80G", "512/980M"; the use alone when the total is unknown. */
struct words figure_memory(double used_mb, double total_mb);
/* In a metric's unit, with room to spare: "61.0 GiB", "88°C", "12 MiB/s". */
struct words figure_in(double value, const char *unit);
/* For a graph's axis, where the title has the unit: "80G", "700". */
struct words figure_tick(double value, const char *unit);
/* "12:04:31", in local time. */
struct words figure_time(double wall_time);
/* With the date, unless it is that of today: "Dec 24 23:10:02". */
struct words figure_date(double wall_time, double today);
/* "new", "12m": it does not tick, so a screen full of ages stays still. */
struct words figure_age(double seconds);
/* "50ms", "1s". */
struct words figure_interval(double seconds);
/* "0-3,6", or "-" for none. */
struct words figure_gpus(const struct gpu_set *gpus);
