/* Small files that carry a user's state from one run to the next. */
#pragma once

#include "os/file.h"

/* Where the configuration file usually is. False when the user has no home. */
bool os_config_path(char out[OS_PATH_SIZE]);
/* Where the file of that name belongs, under XDG_STATE_HOME. False when the user has no home. */
bool os_state_path(char out[OS_PATH_SIZE], const char *name);
/* Makes its folders, and replaces it in one step: a reader sees the old text or the new, never a part. */
bool os_state_save(const char *path, const char *text);
