/* Turns CUPTI's records into the spool's. The caller keeps to one thread at a time. */
#pragma once

#include "trace/inject/abi.h"
#include "trace/spool.h"

void records_take(const struct cupti *cupti, struct spool_header *header, uint8_t *buffer, size_t filled);
