/* The names of functions, from a program's file. Nothing in the file is trusted, and it is never read as a whole. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYMBOL_SIZE = 1024 };

struct symbol_file {
    /* Returns the count of bytes, which is lower at the end of the file. */
    size_t (*read)(void *self, void *out, size_t size, uint64_t offset);
    void *self;
};

/* position is that of a place. The name is not yet clean. A later call for the same place has a better name. */
typedef void symbol_listener(void *context, size_t position, const char *name);

/* Places are offsets in a 64-bit little-endian ELF file, in rising order. It reads .symtab and .dynsym. */
void symbols_of_elf(struct symbol_file file, const uint64_t *places, size_t count, symbol_listener *heard,
                    void *context);
/* Places are addresses, in rising order. The file has lines of "START SIZE NAME", as JIT compilers write for perf. */
void symbols_of_map(struct symbol_file file, const uint64_t *places, size_t count, symbol_listener *heard,
                    void *context);
