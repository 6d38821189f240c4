#pragma once

/* As execvp, but a binary of an unknown format is refused, as shells do, and not taken for a script. Returns as
 * os_job_end's start_error. */
int exec_as_a_shell(const char *const *words);
