/* Files that gpuwhy writes. New ones are for their owner alone. On failure errno says why. */
#pragma once

#include "os/stream.h"

enum os_output_mode {
    OS_OUTPUT_NEW,     /* fails when the name is taken */
    OS_OUTPUT_KEEP,    /* leaves a file that is there as it is; a regular one can also be read */
    OS_OUTPUT_REPLACE, /* empties a file that is there */
};

/* A descriptor, or -1. "-" is standard output. Opening a named pipe waits for its reader. */
int os_output_open(const char *path, enum os_output_mode mode);
/* A file without a name, which is gone once it is closed: in TMPDIR, else preferably on a disk. */
int os_scratch_open(void);
/* Closes *fd as os_close does, and returns whether all that was written arrived. */
bool os_output_close(int *fd);
/* Takes the lock of a file or folder until fd is closed. False only when another program has it. */
bool os_claim(int fd);
void os_make_private(int fd);

/* Each writes everything or fails, perhaps after writing a part. */
bool os_write(int fd, const char *bytes, size_t length);
bool os_write_at(int fd, const char *bytes, size_t length, uint64_t offset);
bool os_truncate(int fd, uint64_t size);
/* Waits until the disk has it. */
void os_sync(int fd);

/* With its parents. One that is already there will do. */
bool os_make_folder(const char *path);
bool os_may_write(const char *path);
bool os_remove(const char *path);
