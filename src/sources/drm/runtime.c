/* Many integrated GPUs have no compute engine, so only a client's libraries tell computing from drawing. */
#include "model/alloc.h"
#include "os/file.h"
#include "sources/drm/usage.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_MAPS = 1024 * 1024 };

static const char *const computing[] = { "/libigdrcl.", "/libze_intel_gpu.", "/libRusticlOpenCL.", "/libggml-vulkan." };
static const char *const drawing[] = { "/libGLX_mesa.", "/libEGL_mesa." };

static bool has_any(const char *maps, const char *const *libraries, size_t count)
{
    while (count > 0 && !strstr(maps, libraries[count - 1]))
        count--;
    return count > 0;
}

bool runtime_is_loaded(const char *root, int pid)
{
    char *maps = alloc_resized(NULL, LONGEST_MAPS, 1);

    os_read(maps, LONGEST_MAPS, root, "/proc/%d/maps", pid);

    const bool loaded = has_any(maps, computing, COUNT_OF(computing)) && !has_any(maps, drawing, COUNT_OF(drawing));

    free(maps);
    return loaded;
}
