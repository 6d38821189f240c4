/*
 * The first line of a zstd frame costs as much as several later ones, so a frame is kept open over many flushes. Each
 * flush writes an end for it, which the next one writes over.
 */
#include "formats/recording_file.h"

#include "formats/json_report.h"
#include "formats/zstd_frames.h"
#include "model/alloc.h"
#include "os/file.h"
#include "os/output_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { LINES_PER_FRAME = 300 };

/* Lines differ in a few digits between long repeats. This finds those better than any stock level of its cost. */
static const struct {
    ZSTD_cParameter name;
    int value;
} compression[] = {
    { ZSTD_c_strategy, ZSTD_lazy2 }, { ZSTD_c_minMatch, 7 },  { ZSTD_c_searchLog, 5 },       { ZSTD_c_windowLog, 18 },
    { ZSTD_c_hashLog, 16 },          { ZSTD_c_chainLog, 16 }, { ZSTD_c_contentSizeFlag, 0 }, { ZSTD_c_checksumFlag, 1 },
};

struct recording_file {
    int fd;
    bool is_stream; /* a pipe or a device, where nothing can be taken back */
    uint64_t size;
    bool is_torn; /* it may end in the middle of a line */

    ZSTD_CCtx *compressor; /* NULL for plain text */
    size_t frame_lines;    /* held ones included */
    bool ends_for_now;     /* the file's last bytes are an end that the next flush writes over */
    struct frame_end end;  /* those bytes */
    struct xxh64 frame_hash;

    struct buffer held; /* as it will be written */
    size_t held_length; /* before compression */
};

static bool has_zstd_name(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot && (text_equal(dot, ".zst") || text_equal(dot, ".zstd"));
}

static struct recording_file *file_new(int fd, bool compressed)
{
    struct recording_file *file = alloc_zeroed(1, sizeof *file);

    file->fd = fd;
    file->frame_hash = xxh64_start();
    if (compressed) {
        file->compressor = ZSTD_createCCtx();
        if (!file->compressor)
            abort();
        for (size_t i = 0; i < COUNT_OF(compression); i++)
            ZSTD_CCtx_setParameter(file->compressor, compression[i].name, compression[i].value);
    }
    return file;
}

struct recording_file *recording_file_create(const char *path)
{
    const int fd = os_output_open(path, OS_OUTPUT_NEW);

    return fd < 0 ? NULL : file_new(fd, has_zstd_name(path));
}

/* Only a line as this version writes it: nothing else is certain to be improved by more lines. */
static bool starts_as_ours(const char *text, size_t length)
{
    char version[32];

    TEXT_FORMAT(version, "Z\",\"schema\":%d,", REPORT_SCHEMA);
    return text_after(text, "{\"ts\":\"") && memmem(text, length, version, strlen(version));
}

/* Takes over a file that is not empty. What it holds decides on compression, whatever its name. */
static struct recording_file *resume(int fd, uint64_t size, const char **problem)
{
    char start[64] = "", last = '\n';
    const bool compressed = os_read_at(fd, start, sizeof start - 1, 0) > 0 && frames_start(start, sizeof start);
    const size_t length = compressed ? frames_read_start(fd, start, sizeof start - 1) : strlen(start);

    *problem = "it holds something other than a recording of this version, and gpuwhy overwrites nothing";
    if (!starts_as_ours(start, length))
        return NULL;

    struct recording_file *file = file_new(fd, compressed);

    file->size = size;
    file->is_torn = os_read_at(fd, &last, 1, size - 1) != 1 || last != '\n';
    if (!compressed || frames_mend(fd, &file->size, &file->is_torn))
        return file;
    *problem = strerror(errno);
    file->fd = -1;
    recording_file_close(file);
    return NULL;
}

struct recording_file *recording_file_open(const char *path, char *error, size_t size)
{
    int fd = os_output_open(path, OS_OUTPUT_KEEP);
    struct recording_file *file = NULL;
    struct os_file_info info;
    const char *problem = NULL;

    if (fd < 0 || !os_describe(fd, &info)) {
        problem = strerror(errno);
    } else if (info.kind != OS_FILE_REGULAR || text_equal(path, "-")) {
        file = file_new(fd, has_zstd_name(path));
        file->is_stream = true;
    } else if (!os_claim(fd)) {
        problem = "another gpuwhy is recording to it";
    } else if (info.size > 0) {
        file = resume(fd, info.size, &problem);
    } else {
        os_make_private(fd);
        file = file_new(fd, has_zstd_name(path));
    }
    if (!file) {
        text_format(error, size, "cannot record to %s: %s", path, problem);
        os_close(&fd);
    }
    return file;
}

void recording_file_close(struct recording_file *file)
{
    os_close(&file->fd);
    ZSTD_freeCCtx(file->compressor);
    buffer_free(&file->held);
    free(file);
}

static void compress(struct recording_file *file, const char *bytes, size_t length, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer from = { bytes, length, 0 };
    char packed[16 * 1024];
    size_t left = 0;

    do {
        ZSTD_outBuffer to = { packed, sizeof packed, 0 };

        left = ZSTD_compressStream2(file->compressor, &to, &from, directive);
        if (ZSTD_isError(left))
            abort(); /* only for want of memory */
        buffer_add(&file->held, packed, to.pos);
    } while (from.pos < from.size || (directive != ZSTD_e_continue && left > 0));
}

static void hold(struct recording_file *file, const char *bytes, size_t length)
{
    if (file->compressor) {
        compress(file, bytes, length, ZSTD_e_continue);
        xxh64_add(&file->frame_hash, bytes, length);
    } else {
        buffer_add(&file->held, bytes, length);
    }
    file->held_length += length;
}

static void start_frame(struct recording_file *file)
{
    if (file->compressor)
        ZSTD_CCtx_reset(file->compressor, ZSTD_reset_session_only);
    file->frame_lines = 0;
    file->frame_hash = xxh64_start();
    file->ends_for_now = false;
}

/* Someone may empty the file to make room, as logrotate's copytruncate does. Returns whether it changed. */
static bool follow_size(struct recording_file *file)
{
    struct os_file_info info;

    if (file->is_stream || !os_describe(file->fd, &info) || info.size == file->size)
        return false;
    file->size = info.size;
    file->is_torn = info.size > 0;
    start_frame(file);
    return true;
}

void recording_file_add(struct recording_file *file, const struct buffer *line)
{
    if (file->held_length == 0)
        follow_size(file);
    if (file->is_torn && file->held_length == 0)
        hold(file, "\n", 1);
    hold(file, line->bytes, line->length);
    file->frame_lines++;
}

bool recording_file_is_due(const struct recording_file *file, size_t next_length)
{
    /* A block of whole lines leaves whole lines when the file is cut after it. */
    return file->held_length > 0 &&
           (!file->compressor || file->size == 0 || file->held_length + next_length > ZSTD_BLOCKSIZE_MAX);
}

/* Removes what part of a failed write arrived. That needs no new room on the disk. */
static void take_back(struct recording_file *file)
{
    const int cause = errno;

    if (file->is_stream)
        file->is_torn = true;
    else if (os_truncate(file->fd, file->size) && file->ends_for_now)
        os_write_at(file->fd, file->end.bytes, FRAME_END_SIZE, file->size - FRAME_END_SIZE);
    errno = cause;
}

bool recording_file_flush(struct recording_file *file)
{
    if (file->held_length == 0)
        return true;
    /* What is held refers back to lines that are gone. */
    if (file->ends_for_now && follow_size(file)) {
        file->held.length = file->held_length = 0;
        errno = ESTALE;
        return false;
    }

    const bool stays_open = file->compressor && !file->is_stream && file->frame_lines < LINES_PER_FRAME;
    const uint64_t offset = file->size - (file->ends_for_now ? FRAME_END_SIZE : 0);
    const struct frame_end end = frame_end_for(&file->frame_hash);
    struct buffer *held = &file->held;

    if (file->compressor)
        compress(file, "", 0, stays_open ? ZSTD_e_flush : ZSTD_e_end);
    if (stays_open)
        buffer_add(held, end.bytes, FRAME_END_SIZE);

    const bool written = file->is_stream ? os_write(file->fd, held->bytes, held->length)
                                         : os_write_at(file->fd, held->bytes, held->length, offset);

    if (written) {
        file->size = offset + held->length;
        file->is_torn = false;
        file->ends_for_now = stays_open;
        file->end = end;
    } else {
        take_back(file);
    }
    if (!written || !file->ends_for_now)
        start_frame(file);
    held->length = file->held_length = 0;
    return written;
}

void recording_file_sync(const struct recording_file *file)
{
    if (!file->is_stream)
        os_sync(file->fd);
}

uint64_t recording_file_size(const struct recording_file *file)
{
    return file->size;
}

bool recording_file_was_removed(const struct recording_file *file)
{
    struct os_file_info info;

    return !file->is_stream && os_describe(file->fd, &info) && info.removed;
}
