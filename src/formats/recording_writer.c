#include "formats/recording_writer.h"

#include "formats/recording.h"
#include "formats/recording_folder.h"
#include "model/alloc.h"
#include "os/file.h"
#include "os/output_file.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Removing the oldest file then never takes most of what there is. */
enum { FEWEST_FILES = 4 };

struct recording_writer {
    struct recording_file *file; /* in a folder, NULL between files */
    size_t held_lines;
    struct write_tally tally;
    struct marker_list earlier;
    bool must_recall; /* a reader may come to the next line without having seen those before it */

    char *folder; /* NULL for a single file */
    int folder_fd;
    struct rotation rotation;
    char name[64];
    double file_began;
    uint64_t older_bytes; /* in the folder's other recordings */
};

static bool is_folder(const char *path)
{
    struct os_file_info info;

    return !text_equal(path, "-") && path[0] &&
           (strchr(OS_PATH_SEPARATORS, path[strlen(path) - 1]) ||
            (os_describe_path(path, &info) && info.kind == OS_FILE_DIRECTORY));
}

static bool open_folder(struct recording_writer *writer, const char *path, char *error, size_t size)
{
    writer->folder = alloc_string(path);
    writer->folder_fd = os_make_folder(path) && os_may_write(path) ? os_open("", "%s/.", path) : -1;
    text_format(error, size, "cannot record to %s: %s", path,
                writer->folder_fd < 0 ? strerror(errno) : "another gpuwhy is recording to it");
    return writer->folder_fd >= 0 && os_claim(writer->folder_fd);
}

struct recording_writer *recording_writer_open(const char *path, struct rotation rotation, char *error, size_t size)
{
    struct recording_writer *writer = alloc_zeroed(1, sizeof *writer);

    rotation.file_bytes = fmin(rotation.file_bytes, rotation.total_bytes / FEWEST_FILES);
    *writer = (struct recording_writer){ .folder_fd = -1, .rotation = rotation };
    if (is_folder(path)) {
        if (open_folder(writer, path, error, size))
            return writer;
    } else {
        writer->file = recording_file_open(path, error, size);
        if (writer->file)
            return writer;
    }
    recording_writer_close(writer);
    return NULL;
}

void recording_writer_close(struct recording_writer *writer)
{
    if (writer->file)
        recording_file_close(writer->file);
    os_close(&writer->folder_fd);
    marker_list_free(&writer->earlier);
    free(writer->folder);
    free(writer);
}

static void note_loss(struct recording_writer *writer, size_t lines)
{
    writer->tally.error = errno;
    writer->tally.lost += lines;
    writer->must_recall = true;
}

static void keep_under_cap(struct recording_writer *writer)
{
    const uint64_t own = recording_file_size(writer->file);

    if ((double)writer->older_bytes + (double)own > writer->rotation.total_bytes) {
        const uint64_t total = recording_folder_trim(writer->folder, writer->name, writer->rotation.total_bytes);

        writer->older_bytes = total > own ? total - own : 0;
    }
}

void recording_writer_flush(struct recording_writer *writer)
{
    if (writer->held_lines == 0)
        return;
    if (recording_file_flush(writer->file)) {
        writer->tally.written += writer->held_lines;
        writer->tally.error = 0;
    } else {
        note_loss(writer, writer->held_lines);
    }
    writer->held_lines = 0;
    if (writer->folder)
        keep_under_cap(writer);
}

static bool has_had_its_turn(const struct recording_writer *writer, double clock)
{
    const uint64_t size = recording_file_size(writer->file);

    /* A file that has hit the size limit of the process or the file system will never take more. */
    return recording_file_was_removed(writer->file) ||
           (size > 0 && ((double)size >= writer->rotation.file_bytes || writer->tally.error == EFBIG ||
                         clock - writer->file_began >= writer->rotation.file_s));
}

static void rotate(struct recording_writer *writer, const struct recording_line *line)
{
    if (writer->file && has_had_its_turn(writer, line->clock)) {
        recording_writer_flush(writer);
        recording_file_close(writer->file);
        writer->file = NULL;
    }
    if (!writer->file) {
        writer->older_bytes = recording_folder_trim(writer->folder, "", writer->rotation.total_bytes);
        writer->file = recording_folder_add(writer->folder, line->ts, writer->name, sizeof writer->name);
        writer->file_began = line->clock;
        writer->must_recall = true;
    }
}

static void write_line(struct recording_writer *writer, struct recording_line *line)
{
    if (writer->must_recall)
        recording_recall(&line->text, &writer->earlier);
    writer->must_recall = false;
    recording_file_add(writer->file, &line->text);
    writer->held_lines++;
    if (line->markers.count > 0 || recording_file_is_due(writer->file, 0))
        recording_writer_flush(writer);
    /* What the kernel logs may be the last thing that the machine does. */
    if (line->markers.count > 0)
        recording_file_sync(writer->file);
}

void recording_writer_add(struct recording_writer *writer, struct recording_line *line)
{
    marker_list_extend(&writer->earlier, &line->missed);
    writer->must_recall |= line->missed.count > 0;
    if (writer->file && recording_file_is_due(writer->file, line->text.length))
        recording_writer_flush(writer);
    if (writer->folder)
        rotate(writer, line);
    if (writer->file)
        write_line(writer, line);
    else
        note_loss(writer, 1);
    marker_list_extend(&writer->earlier, &line->markers);
}

struct write_tally recording_writer_tally(const struct recording_writer *writer)
{
    return writer->tally;
}
