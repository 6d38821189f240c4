/* What fuzz targets share. A target is fuzz_NAME.c, which defines the function below, and seeds/NAME. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* Aborts unless it holds, whatever NDEBUG says. */
#define REQUIRE(condition) fuzz_require((condition), #condition, __FILE__, __LINE__)
void fuzz_require(bool holds, const char *condition, const char *file, int line);

/* The input as a string with no room to spare. The caller frees it. */
char *fuzz_string(const uint8_t *bytes, size_t length);
/* Whether any view may print it. */
bool fuzz_is_clean(const char *text);
