#include "os/state_file.h"

#include "os/output_file.h"
#include "os/windows/win32.h"

static bool path_under(char out[OS_PATH_SIZE], const char *variable, const char *name)
{
    const char *folder = getenv(variable);

    return folder && folder[0] && snprintf(out, OS_PATH_SIZE, "%s\\gpuwhy\\%s", folder, name) < OS_PATH_SIZE;
}

bool os_config_path(char out[OS_PATH_SIZE])
{
    return path_under(out, "APPDATA", "config");
}

bool os_state_path(char out[OS_PATH_SIZE], const char *name)
{
    return path_under(out, "LOCALAPPDATA", name);
}

bool os_state_save(const char *path, const char *text)
{
    const char *slash = strrchr(path, '\\');
    char folder[OS_PATH_SIZE], draft[OS_PATH_SIZE + 16];

    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path) : 0, path);
    snprintf(draft, sizeof draft, "%s.%lu", path, GetCurrentProcessId());

    int fd = !slash || os_make_folder(folder) ? os_output_open(draft, OS_OUTPUT_REPLACE) : -1;

    if (fd < 0)
        return false;

    const bool written = os_write(fd, text, strlen(text));

    if (os_output_close(&fd) && written &&
        MoveFileExW(wide_path(draft).text, wide_path(path).text, MOVEFILE_REPLACE_EXISTING))
        return true;
    os_remove(draft);
    return false;
}
