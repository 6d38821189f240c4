/* A file that the user names, read once from its start: a regular file, a pipe, or "-" for standard input. */
#pragma once

/* A descriptor whose reads wait, for os_read_next and os_close; or -1, and errno says why. */
int os_input_open(const char *path);
/* The wall time at which a regular file was last written; else NaN. */
double os_input_written(int fd);
