#include "os/library.h"

#include "os/file.h"

#include <dlfcn.h>
#include <link.h>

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

bool os_library_path(struct os_library *library, char *out, size_t size)
{
    struct link_map *map = NULL;

    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && os_resolve(out, size, "", "%s", map->l_name);
}
