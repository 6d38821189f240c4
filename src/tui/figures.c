#include "tui/figures.h"

#include "os/local_time.h"

#include <math.h>
#include <string.h>

/* A frame holds hundreds of figures, and printf's way with a double would be most of its cost. */
struct words figure_fixed(double value, int decimals, const char *suffix)
{
    static const double scales[] = { 1, 10, 100 };
    struct words words = { "-" };
    char digits[24], *first = digits + sizeof digits;

    if (!(fabs(value) < 1e15)) {
        if (!isnan(value))
            TEXT_FORMAT(words.text, "%.2g%s", value, suffix);
        return words;
    }

    uint64_t rest = (uint64_t)(fabs(value) * scales[decimals] + 0.5);
    const bool negative = value < 0 && rest > 0;

    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && place > 0)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    if (negative)
        *--first = '-';

    const size_t length = (size_t)(digits + sizeof digits - first);

    memcpy(words.text, first, length);
    text_copy(words.text + length, sizeof words.text - length, suffix);
    return words;
}

struct words figure(double value, const char *suffix)
{
    return figure_fixed(value, 0, suffix);
}

struct words figure_ratio(struct words part, struct words whole)
{
    const size_t length = strlen(part.text);

    text_copy(part.text + length, sizeof part.text - length, "/");
    text_copy(part.text + strlen(part.text), sizeof part.text - strlen(part.text), whole.text);
    return part;
}

struct words figure_link(double generation, double lanes)
{
    struct words words = { "-" };

    if (!isnan(generation) || !isnan(lanes))
        TEXT_FORMAT(words.text, "Gen%s x%s", figure(generation, "").text, figure(lanes, "").text);
    return words;
}

struct words figure_size(double bytes)
{
    static const char *const units[] = { "", "K", "M", "G", "T" };
    size_t unit = 0;

    for (; bytes >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    return figure_fixed(bytes, unit >= 3 && bytes < 9.95, units[unit]);
}

struct words figure_memory(double used_mb, double total_mb)
{
    enum { SMALL_MB = 1000 };
    const bool small = total_mb < SMALL_MB;
    const double unit = small ? 1 : KIB, used = used_mb / unit;

    if (isnan(total_mb))
        return figure_size(used_mb * MIB);
    return figure_ratio(figure_fixed(used, !small && used < 9.95, ""), figure(total_mb / unit, small ? "M" : "G"));
}

static int decimals_for(double value)
{
    return value == round(value) || fabs(value) >= 10 ? 0 : fabs(value) >= 1 ? 1 : 2;
}

struct words figure_in(double value, const char *unit)
{
    struct words words = { "-" };

    if (isnan(value))
        return words;
    if (text_equal(unit, "%"))
        return figure(value, "%");
    if (text_equal(unit, "C"))
        return figure(value, "°C");
    if (text_equal(unit, "B") || text_equal(unit, "MiB"))
        return words_for_bytes(unit[0] == 'B' ? value : value * MIB);
    if (text_equal(unit, "s") || text_equal(unit, "ns"))
        return words_for_span(unit[0] == 's' ? value : value / 1e9);
    if (text_equal(unit, "J"))
        return figure_fixed(value / 3.6e6, 2, " kWh");
    if (text_equal(unit, "B/s")) {
        words = words_for_bytes(value);
        TEXT_APPEND(words.text, "/s");
        return words;
    }
    words = figure_fixed(value, decimals_for(value), unit[0] && unit[0] != '/' ? " " : "");
    text_copy(words.text + strlen(words.text), sizeof words.text - strlen(words.text), unit);
    return words;
}

struct words figure_tick(double value, const char *unit)
{
    if (text_equal(unit, "MiB") || text_equal(unit, "B") || text_equal(unit, "B/s"))
        return figure_size(unit[0] == 'B' ? value : value * MIB);
    if (text_equal(unit, "s") || text_equal(unit, "ns"))
        return figure_in(value, unit);
    if (value >= 1e4)
        return value >= 1e10  ? figure(value / 1e9, "G")
               : value >= 1e7 ? figure(value / 1e6, "M")
                              : figure(value / 1e3, "k");
    return figure_fixed(value, decimals_for(value), "");
}

static struct words local_time(const char *format, double wall_time)
{
    struct words words;

    return os_local_time(words.text, sizeof words.text, format, wall_time) ? words : (struct words){ "-" };
}

struct words figure_time(double wall_time)
{
    return local_time("%H:%M:%S", wall_time);
}

struct words figure_date(double wall_time, double today)
{
    const bool is_today = text_equal(local_time("%F", wall_time).text, local_time("%F", today).text);

    return is_today ? figure_time(wall_time) : local_time("%b %d %H:%M:%S", wall_time);
}

struct words figure_age(double seconds)
{
    return seconds < 60 ? (struct words){ "new" } : seconds < 100 ? (struct words){ "1m" } : words_for_span(seconds);
}

struct words figure_interval(double seconds)
{
    return seconds < 1 ? figure(seconds * 1000, "ms") : figure_fixed(seconds, decimals_for(seconds), "s");
}

struct words figure_gpus(const struct gpu_set *gpus)
{
    const size_t count = gpu_set_count(gpus);
    struct words words;

    if (count <= 1)
        return figure(count ? (double)gpu_set_next(gpus, -1) : NAN, "");
    gpu_set_format(gpus, words.text, sizeof words.text);
    return words;
}
