/* Text on its way to a file, compressed or not. */
#pragma once

#include "formats/buffer.h"

struct sink {
    struct buffer text; /* the caller writes here */
    int fd, error;
    struct z_stream_s *gzip;
};

struct sink sink_start(int fd, bool compressed);
/* Writes the text once there is enough of it. False once the file has failed. */
bool sink_drain(struct sink *sink);
/* Writes the rest, and frees the sink. Returns 0, or the errno of the failure. */
int sink_finish(struct sink *sink);
