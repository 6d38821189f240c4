#include "formats/pull_values.h"

#include "formats/timestamp.h"
#include "model/alloc.h"

#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { LONGEST_TEXT = 1024, NAME_SIZE = 64, MOST_NAMES = 4096 };

bool key_equals(struct json_key key, const char *name)
{
    return key.length == strlen(name) && memcmp(key.bytes, name, key.length) == 0;
}

void pull_clean(struct json_reader *reader, char *out, size_t size)
{
    char text[LONGEST_TEXT];

    pull_text(reader, text, sizeof text);
    text_copy(out, size, text);
}

const char *pull_lasting(struct json_reader *reader)
{
    static const char *names[MOST_NAMES];
    static atomic_flag adding = ATOMIC_FLAG_INIT;
    char name[NAME_SIZE];
    size_t at = 0;

    PULL_CLEAN(reader, name);
    while (atomic_flag_test_and_set(&adding))
        continue;
    while (at < MOST_NAMES && names[at] && !text_equal(names[at], name))
        at++;
    if (at < MOST_NAMES && !names[at])
        names[at] = alloc_string(name);
    atomic_flag_clear(&adding);
    return at < MOST_NAMES ? names[at] : "";
}

int pull_choice(struct json_reader *reader, const char *const *names, size_t count, int fallback)
{
    char name[NAME_SIZE];

    pull_text(reader, name, sizeof name);

    const int position = text_index(name, names, count);

    return position < 0 ? fallback : position;
}

void pull_integer(struct json_reader *reader, int *out)
{
    const double number = pull_number(reader);

    if (fabs(number) <= INT_MAX)
        *out = (int)number;
    else if (!isnan(number))
        pull_fail(reader);
}

double pull_reading(struct json_reader *reader)
{
    const double number = pull_number(reader);

    return fabs(number) < 1e20 ? number : NAN;
}

double pull_time(struct json_reader *reader)
{
    char text[NAME_SIZE];
    double seconds = NAN;

    pull_text(reader, text, sizeof text);
    timestamp_parse(text, NAN, &seconds);
    return round(seconds * 1000) / 1000;
}

void pull_gpu_set(struct json_reader *reader, struct gpu_set *set)
{
    EACH_ITEM (reader) {
        int index = -1;

        pull_integer(reader, &index);
        gpu_set_add(set, index);
    }
}
