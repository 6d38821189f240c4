/* A file's bytes, with gzip or zstd undone. After a damaged frame it goes on with the next whole one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where the bytes come from: memory when `bytes` is set, else a descriptor. Neither is owned. */
struct packed {
    int fd;
    const char *bytes;
    size_t length;
};

struct unpack_status {
    uint64_t consumed; /* of the file as it is stored */
    unsigned damaged_frames;
    unsigned altered_frames; /* those of them whose checksum is wrong, which shows only once they were read */
    bool cut_off;
    bool binary;         /* what it unpacks to is not text */
    const char *failure; /* why nothing more can be read, or NULL */
};

struct unpacker;

struct unpacker *unpacker_new(struct packed from, struct unpack_status *status);
void unpacker_free(struct unpacker *unpacker);
/* Returns the count of bytes, which is 0 only at the end. */
size_t unpacker_read(struct unpacker *unpacker, char *out, size_t size);
