#include "os/library.h"

#include "os/file.h"

#include <dlfcn.h>
#include <link.h>

bool os_library_path(struct os_library *library, char *out, size_t size)
{
    struct link_map *map = NULL;

    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && os_resolve(out, size, "", "%s", map->l_name);
}
