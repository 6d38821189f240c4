/* What a command line says about a process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum role {
    ROLE_PROGRAM,
    ROLE_SHELL,    /* each command that it starts is a job of its own */
    ROLE_LAUNCHER, /* the same, and what it starts is never its worker: sshd, tmux, a desktop */
    ROLE_INIT,     /* a launcher that also adopts processes whose parent has gone */
};

/* arguments is length bytes, separated by NULs as in /proc/PID/cmdline and followed by one. */

/* A short name as clean text: the script or module that an interpreter runs, else the program. */
void command_name(char *out, size_t size, const char *arguments, size_t length, const char *comm);
enum role command_role(const char *arguments, const char *comm);
/* Whether a whole command is one that only a parent process starts, to work for it. */
bool command_is_worker(const char *command);
/* It builds kernels, as torch.compile's pool and a JIT extension's compilers do. */
bool command_compiles(const char *command, const char *comm);
