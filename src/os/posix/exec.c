#include "os/posix/exec.h"

#include "os/file.h"
#include "os/job.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_binary(const char *path)
{
    char start[128];
    const long length = os_read(start, sizeof start, "", "%s", path);

    return length > 0 && !strchr(start, '\n') && strlen(start) < (size_t)length;
}

static int exec_file(const char *path, const char *const *words)
{
    execv(path, (char *const *)words);
    if (errno == ENOENT)
        return access(path, F_OK) == 0 ? OS_NO_INTERPRETER : ENOENT;
    if (errno != ENOEXEC)
        return errno;
    if (is_binary(path))
        return ENOEXEC;
    execvp(path, (char *const *)words); /* it gives a script without "#!" to sh */
    return errno;
}

int exec_as_a_shell(const char *const *words)
{
    const char *folders = getenv("PATH");
    int worst = ENOENT;

    if (!words[0][0] || strchr(words[0], '/'))
        return exec_file(words[0], words);
    for (const char *at = folders ? folders : "/usr/local/bin:/usr/bin:/bin";; at++) {
        const int length = (int)strcspn(at, ":");
        char path[OS_PATH_SIZE];
        const bool fits =
            snprintf(path, sizeof path, "%.*s/%s", length ? length : 1, length ? at : ".", words[0]) < (int)sizeof path;
        /* A folder that may not be searched hides nothing that is known to be there. */
        const int error = fits && access(path, F_OK) == 0 ? exec_file(path, words) : ENOENT;

        if (error != ENOENT && error != EACCES)
            return error;
        worst = error == EACCES ? error : worst;
        at += length;
        if (!*at)
            return worst;
    }
}
