/* All that the Apple source asks of macOS. */
#pragma once

#include "os/library.h"

struct apple_system {
    /* NULL when the library, a path, or its function is missing. Libraries stay loaded. */
    os_function (*find)(const char *library, const char *symbol);
    double (*monotonic)(void);
    double (*memory_bytes)(void);
    /* 0 nominal, 1 moderate, 2 heavy, 3 trapping, 4 sleeping; or NaN. */
    double (*thermal_pressure)(void);
    /* False when it cannot be told. */
    bool (*program_path)(int pid, char *out, size_t size);
};

/* Only macOS has one; elsewhere, a test supplies it. */
extern const struct apple_system os_apple;
