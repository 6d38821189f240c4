/* The JSON files in which container runtimes and the kubelet keep their state. */
#pragma once

#include <jansson.h>

/* NULL when it is missing, too long or malformed, which jansson's getters accept. Release it with json_decref. */
json_t *json_file_read(const char *root, const char *path);
/* Empty unless the object has that key, and its value is a string. */
const char *json_file_text(const json_t *object, const char *key);
