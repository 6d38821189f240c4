#include "sources/host/json_file.h"

#include "model/alloc.h"
#include "os/file.h"

#include <stdlib.h>

enum { LONGEST_FILE = 4 * 1024 * 1024 };

json_t *json_file_read(const char *root, const char *path)
{
    if (!os_exists(root, "%s", path))
        return NULL;

    char *text = alloc_resized(NULL, LONGEST_FILE, 1);
    const long length = os_read(text, LONGEST_FILE, root, "%s", path);
    json_t *document = length > 0 ? json_loadb(text, (size_t)length, JSON_DECODE_INT_AS_REAL, NULL) : NULL;

    free(text);
    return document;
}

const char *json_file_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}
