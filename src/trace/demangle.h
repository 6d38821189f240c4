/* C++ names made readable, by the C++ runtime's demangler where the system has one. */
#pragma once

#include <stddef.h>

/* Clean text: the name as it is when it cannot be demangled. For one thread at a time. */
void demangle(char *out, size_t size, const char *name);
