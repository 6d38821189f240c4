/* Takes the place of sources/dump.c. */
#include "sources/dump.h"

#include "model/text.h"

bool dump_tree(const char *root, const char *directory, char *error, size_t size)
{
    (void)root, (void)directory;
    text_copy(error, size, "it saves Linux's /proc and /sys; here, use `gpuwhy record FILE --for 10s`");
    return false;
}
