#include "sources/host/cpu_set.h"

#include "model/text.h"

#include <ctype.h>
#include <stdlib.h>

struct cpu_set cpu_set_parse(const char *list)
{
    struct cpu_set set = { 0 };

    for (char *end = NULL; list && isdigit((unsigned char)*list); list = *end == ',' ? end + 1 : NULL) {
        const long first = strtol(list, &end, 10);
        const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

        for (long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
            cpu_set_add(&set, (int)cpu);
    }
    return set;
}

void cpu_set_format(const struct cpu_set *set, char *out, size_t size)
{
    out[0] = '\0';
    for (int first = cpu_set_next(set, -1), last = first; first >= 0; first = last = cpu_set_next(set, last)) {
        while (cpu_set_has(set, last + 1))
            last++;
        text_append(out, size, last > first ? "%s%d-%d" : "%s%d", out[0] ? "," : "", first, last);
    }
}

void cpu_set_add(struct cpu_set *set, int cpu)
{
    if (cpu >= 0 && cpu < MAX_CPUS)
        set->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

void cpu_set_merge(struct cpu_set *set, const struct cpu_set *other)
{
    for (size_t word = 0; word < CPU_SET_WORDS; word++)
        set->bits[word] |= other->bits[word];
}

struct cpu_set cpu_set_common(const struct cpu_set *a, const struct cpu_set *b)
{
    struct cpu_set common;

    for (size_t word = 0; word < CPU_SET_WORDS; word++)
        common.bits[word] = a->bits[word] & b->bits[word];
    return common;
}

bool cpu_set_has(const struct cpu_set *set, int cpu)
{
    return cpu >= 0 && cpu < MAX_CPUS && (set->bits[cpu / 64] >> cpu % 64 & 1);
}

size_t cpu_set_count(const struct cpu_set *set)
{
    size_t count = 0;

    for (size_t word = 0; word < CPU_SET_WORDS; word++)
        count += set->bits[word] ? (size_t)__builtin_popcountll(set->bits[word]) : 0;
    return count;
}

int cpu_set_next(const struct cpu_set *set, int after)
{
    for (int cpu = after + 1; cpu < MAX_CPUS; cpu = (cpu | 63) + 1) {
        const uint64_t rest = set->bits[cpu / 64] >> cpu % 64;

        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
