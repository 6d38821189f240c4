/* A set of CPU or NUMA node numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_CPUS = 2048, CPU_SET_WORDS = MAX_CPUS / 64 };

struct cpu_set {
    uint64_t bits[CPU_SET_WORDS];
};

/* Reads a list such as "0-3,8", as far as it is well formed. NULL counts as empty. */
struct cpu_set cpu_set_parse(const char *list);
void cpu_set_format(const struct cpu_set *set, char *out, size_t size);

void cpu_set_add(struct cpu_set *set, int cpu);
void cpu_set_merge(struct cpu_set *set, const struct cpu_set *other);
struct cpu_set cpu_set_common(const struct cpu_set *a, const struct cpu_set *b);
bool cpu_set_has(const struct cpu_set *set, int cpu);
size_t cpu_set_count(const struct cpu_set *set);
/* The lowest number above after, or -1. Start from -1. */
int cpu_set_next(const struct cpu_set *set, int after);
