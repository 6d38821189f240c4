/* Which operating system this program was built for, for the words and options that differ. */
#pragma once

#include <stdbool.h>

/* Bits, so that a table can name several. */
enum os_system { OS_LINUX = 1 << 0, OS_MACOS = 1 << 1, OS_WINDOWS = 1 << 2, OS_UNIX = OS_LINUX | OS_MACOS };

#if defined(_WIN32)
#define OS_THIS OS_WINDOWS
#define OS_CONFIG_PLACE "%APPDATA%\\gpuwhy\\config"
#define OS_DRIVER_LOG "Event Viewer's System log"
#elif defined(__APPLE__)
#define OS_THIS OS_MACOS
#define OS_CONFIG_PLACE "~/.config/gpuwhy/config"
#define OS_DRIVER_LOG "the system's log (Console)"
#else
#define OS_THIS OS_LINUX
#define OS_CONFIG_PLACE "~/.config/gpuwhy/config"
#define OS_DRIVER_LOG "the kernel log (dmesg)"
#endif

static inline bool os_is(enum os_system systems)
{
    return systems & OS_THIS;
}
