/* What the rest of the program expects of a C library, and Windows' lacks. The build puts it before every file. */
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The printf in use is mingw-w64's, which knows %zu; but to the compiler, `format(printf, ...)` means Microsoft's. */
#define format(style, format_at, arguments_at) __format__(gnu_##style, format_at, arguments_at)

/* mingw-w64's are slow, and draw a warning on a conversion to float that they never make. */
#undef isnan
#undef isinf
#undef isfinite
#undef signbit
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
#define signbit __builtin_signbit

/* Numbers that no call sets here. */
#define EDQUOT 1001
#define ESTALE 1002

/* Microsoft's speak the system's code page. */
#define getenv utf8_getenv
#define fopen utf8_fopen
char *utf8_getenv(const char *name);
FILE *utf8_fopen(const char *path, const char *mode);
int setenv(const char *name, const char *value, int overwrite);
int unsetenv(const char *name);

char *strcasestr(const char *text, const char *part);
void *memmem(const void *bytes, size_t length, const void *part, size_t part_length);
void *memrchr(const void *bytes, int byte, size_t length);

/* Microsoft's twins of these know only the years from 1970 to 3000. */
#define gmtime_r utc_split
time_t timegm(struct tm *parts);
struct tm *utc_split(const time_t *time, struct tm *parts);
