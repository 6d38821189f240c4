/* Shared libraries, loaded at run time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct os_library;
typedef void (*os_function)(void);

/* name is a path, or a file for the system's ordinary search. NULL on failure. */
struct os_library *os_library_open(const char *name);
/* Accepts NULL. No thread may be running the library's code. */
void os_library_close(struct os_library *library);
/* NULL when the library lacks it. Cast it to its real type before calling. */
os_function os_library_function(struct os_library *library, const char *symbol);
/* The file that was loaded, with links followed. */
bool os_library_path(struct os_library *library, char *out, size_t size);
