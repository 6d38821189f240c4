#include "trace/demangle.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/library.h"

#include <stdlib.h>
#include <string.h>

/* A name's references to its own parts can make its full form grow exponentially. Real names stay far below this. */
enum { LONGEST_MANGLED = 1024 };

typedef char *demangler(const char *name, char *buffer, size_t *length, int *status);

static demangler *load_demangler(void)
{
    static const char *const libraries[] = { "libstdc++.so.6", "libc++abi.so.1", "libc++abi.dylib" };
    static demangler *function;
    static size_t tried;

    while (!function && tried < COUNT_OF(libraries)) {
        struct os_library *library = os_library_open(libraries[tried++]);

        function = library ? (demangler *)os_library_function(library, "__cxa_demangle") : NULL;
    }
    return function;
}

void demangle(char *out, size_t size, const char *name)
{
    demangler *function = text_after(name, "_Z") && strlen(name) <= LONGEST_MANGLED ? load_demangler() : NULL;
    int status = 0;
    char *readable = function ? function(name, NULL, NULL, &status) : NULL;

    text_copy(out, size, readable ? readable : name);
    free(readable);
}
