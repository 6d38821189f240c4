/*
 * The file that a traced process writes: a header, then records. It lives for one run on one machine, so it has no
 * versions and no byte order. A record is a byte for its type, then its numbers, seven bits a byte and the lowest
 * first.
 */
#pragma once

#include <stdint.h>

#define SPOOL_MAGIC "gpuwhy1"
#define SPOOL_SUFFIX ".spool" /* the name starts with the pid */
#define SPOOL_FOLDER_VARIABLE "GPUWHY_SPOOL"
#define CUDA_INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
#define NVTX_INJECTION_VARIABLE "NVTX_INJECTION64_PATH"

enum { SPOOL_NAME_SLOTS = 8192, SPOOL_LONGEST_NAME = 4096, SPOOL_DEVICES = 64, SPOOL_UUID_BYTES = 16 };

/* It is rewritten in place, which a full disk still allows. */
struct spool_header {
    char magic[8];
    uint64_t dropped;
    int32_t rank;
    uint32_t finished;
    char name[64], problem[320];
    uint8_t uuids[SPOOL_DEVICES][SPOOL_UUID_BYTES]; /* zeros when unknown */
};

/* "start" is the distance from the start before it, doubled, and inverted when negative. "name" is a slot. */
enum spool_type {
    SPOOL_NAME = 1,    /* slot, length; then the bytes, which replace what the slot held */
    SPOOL_KERNEL,      /* start, duration, correlation, device, stream, graph, name, grid[3], block[3] */
    SPOOL_COPY,        /* start, duration, correlation, device, stream, graph, bytes, way, pageable */
    SPOOL_MEMSET,      /* start, duration, correlation, device, stream, graph, bytes */
    SPOOL_CALL,        /* start, duration, correlation, tid, name */
    SPOOL_SYNC,        /* start, duration, correlation */
    SPOOL_RANGE_START, /* start, id, tid, name */
    SPOOL_RANGE_END,   /* start, id */
    SPOOL_TYPE_COUNT
};

enum { SPOOL_MOST_NUMBERS = 13, SPOOL_LONGEST_RECORD = 1 + 10 * SPOOL_MOST_NUMBERS + SPOOL_LONGEST_NAME };

static const uint8_t spool_number_counts[SPOOL_TYPE_COUNT] = {
    [SPOOL_NAME] = 2, [SPOOL_KERNEL] = 13, [SPOOL_COPY] = 9,        [SPOOL_MEMSET] = 7,
    [SPOOL_CALL] = 5, [SPOOL_SYNC] = 3,    [SPOOL_RANGE_START] = 4, [SPOOL_RANGE_END] = 2,
};
