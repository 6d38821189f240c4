#include "formats/import/stream.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/input_file.h"
#include "os/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct stream *add_file(struct stream **streams, size_t *count, const char *path)
{
    struct stream *stream = APPEND(*streams, *count);
    const char *name = text_equal(path, "-") ? "standard input" : path;

    *stream = (struct stream){ .path = alloc_string(path), .fd = -1, .written = NAN, .starts_at = NAN };
    for (const char *slash = NULL; (slash = strpbrk(name, OS_PATH_SEPARATORS));)
        name = slash + 1;
    TEXT_COPY(stream->name, name);
    return stream;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct stream *)a)->path, ((const struct stream *)b)->path);
}

static void add_directory(struct stream **streams, size_t *count, const char *directory)
{
    struct os_dir *dir = os_dir_open("", "%s", directory);
    const char *failure = dir ? "the directory has no files" : strerror(errno);
    const size_t first = *count;
    struct buffer path = { 0 };
    struct os_file_info info;

    for (const char *name = os_dir_next(dir); name; name = os_dir_next(dir)) {
        path.length = 0;
        buffer_printf(&path, "%s/%s", directory, name);
        if (name[0] != '.' && os_describe_path(path.bytes, &info) && info.kind == OS_FILE_REGULAR)
            add_file(streams, count, path.bytes)->in_directory = true;
    }
    os_dir_close(dir);
    buffer_free(&path);
    if (*count > first) {
        qsort(*streams + first, *count - first, sizeof **streams, by_path);
    } else {
        struct stream *stream = add_file(streams, count, directory);

        TEXT_COPY(stream->name, directory);
        TEXT_COPY(stream->failure, failure);
    }
}

void streams_add(struct stream **streams, size_t *count, const char *path)
{
    struct os_file_info info;

    if (!text_equal(path, "-") && os_describe_path(path, &info) && info.kind == OS_FILE_DIRECTORY)
        add_directory(streams, count, path);
    else
        add_file(streams, count, path);
}

static void read_head(struct stream *stream)
{
    stream->head = document_next(stream->document);
    if (!stream->document->lines)
        os_close(&stream->fd);
}

void stream_open(struct stream *stream, struct events *events)
{
    struct os_file_info info;

    stream->starts_at = NAN;
    if (stream->failure[0])
        return;
    stream->fd = os_input_open(stream->path);
    if (stream->fd < 0 || !os_describe(stream->fd, &info)) {
        TEXT_COPY(stream->failure, strerror(errno));
        TEXT_COPY(stream->name, stream->path);
        return;
    }
    stream->size = info.size;
    stream->written = os_input_written(stream->fd);
    /* Archives and container images often reset a file's time to 1970. */
    stream->written =
        isnan(stream->written) || !isnan(counted_date(stream->written)) ? stream->written : os_wall_time();
    stream->document = document_new((struct packed){ .fd = stream->fd }, events,
                                    isnan(stream->written) ? os_wall_time() : stream->written);
    read_head(stream);
}

void stream_advance(struct stream *stream)
{
    snapshot_release(stream->current);
    stream->current = stream->head;
    read_head(stream);
}

void stream_set_aside(struct stream *stream)
{
    stream->starts_at = stream->head ? stream->head->ts : NAN;
    snapshot_release(stream->head);
    snapshot_release(stream->current);
    if (stream->document)
        document_free(stream->document);
    stream->head = stream->current = NULL;
    stream->document = NULL;
    os_close(&stream->fd);
}

void stream_free(struct stream *stream)
{
    stream_set_aside(stream);
    free(stream->path);
}

const char *stream_refusal(const struct stream *stream)
{
    if (stream->failure[0])
        return stream->failure;
    return stream->document && stream->document->sheet.refusal[0] ? stream->document->sheet.refusal : NULL;
}
