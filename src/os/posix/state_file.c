#include "os/state_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool os_config_path(char out[OS_PATH_SIZE])
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

    if (config && config[0] == '/')
        return snprintf(out, OS_PATH_SIZE, "%s/gpuwhy/config", config) < OS_PATH_SIZE;
    return home && snprintf(out, OS_PATH_SIZE, "%s/.config/gpuwhy/config", home) < OS_PATH_SIZE;
}

bool os_state_path(char out[OS_PATH_SIZE], const char *name)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

    if (state && state[0] == '/')
        return snprintf(out, OS_PATH_SIZE, "%s/gpuwhy/%s", state, name) < OS_PATH_SIZE;
    return home && home[0] == '/' &&
           snprintf(out, OS_PATH_SIZE, "%s/.local/state/gpuwhy/%s", home, name) < OS_PATH_SIZE;
}

/* False in another user's folder: under sudo, root's files there would lock the user out of their own state. */
static bool make_folders(char *path)
{
    bool ours = false;

    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct stat folder;

        *slash = '\0';
        if (stat(path, &folder) == 0)
            ours = folder.st_uid == geteuid() || folder.st_mode & S_ISVTX;
        else
            ours = ours && mkdir(path, 0700) == 0;
        *slash = '/';
    }
    return ours;
}

bool os_state_save(const char *path, const char *text)
{
    char draft[OS_PATH_SIZE + 8];

    snprintf(draft, sizeof draft, "%s.XXXXXX", path);

    const int fd = make_folders(draft) ? mkostemp(draft, O_CLOEXEC) : -1;

    if (fd < 0)
        return false;

    const bool written = write(fd, text, strlen(text)) == (ssize_t)strlen(text);

    if (close(fd) == 0 && written && rename(draft, path) == 0)
        return true;
    unlink(draft);
    return false;
}
