/* Where this machine's processes come from. */
#pragma once

#include <stdbool.h>

struct os_lineage {
    int parent;
    bool stopped; /* by a signal */
};

/* False when the process cannot be seen. */
bool os_lineage(int pid, struct os_lineage *out);
/* From now on, descendants whose parent ends become this process's children. macOS cannot do that. */
void os_adopt_orphans(void);
/* Shows this process under another name, by writing over its command line up to the word `rest`. */
void os_rename_self(const char *name, const char *rest);
