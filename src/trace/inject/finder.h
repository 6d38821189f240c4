/* Finds and loads the CUPTI that suits this process. */
#pragma once

#include "trace/inject/abi.h"

/* Fills in its functions and returns its handle, the same to every caller; or NULL, and problem says why. */
void *finder_load(struct cupti *cupti, char *problem, size_t size);
