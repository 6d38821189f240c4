#include "os/library.h"

#include <dlfcn.h>

struct os_library *os_library_open(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

void os_library_close(struct os_library *library)
{
    if (library)
        dlclose(library);
}

os_function os_library_function(struct os_library *library, const char *symbol)
{
    return (os_function)dlsym(library, symbol);
}
