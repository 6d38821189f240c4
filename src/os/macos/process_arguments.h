/* The block that KERN_PROCARGS2 gives: a count, the program's path, padding, the arguments, the environment. */
#pragma once

#include <stddef.h>

/* Copies the arguments and nothing of the environment, each followed by a NUL. Returns their length, below size. */
size_t process_arguments(char *out, size_t size, const char *block, size_t length);
