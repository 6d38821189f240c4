/* The built library, as bytes in the program. */
#pragma once

#include <stddef.h>

extern const unsigned char tracer_image[];
extern const size_t tracer_image_size;
