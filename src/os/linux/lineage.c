#include "os/lineage.h"

#include "os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

bool os_lineage(int pid, struct os_lineage *out)
{
    char stat[256];

    os_read(stat, sizeof stat, "", "/proc/%d/stat", pid);

    /* "PID (NAME) S PARENT", where the name may hold anything. */
    const char *name_end = strrchr(stat, ')');

    if (!name_end || strlen(name_end) < strlen(") S 1"))
        return false;
    *out = (struct os_lineage){ .parent = (int)strtol(name_end + 3, NULL, 10), .stopped = name_end[2] == 'T' };
    return true;
}

void os_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void os_rename_self(const char *name, const char *rest)
{
    char *const line = program_invocation_name;
    const size_t room = rest > line ? (size_t)(rest - line) - 1 : 0;

    prctl(PR_SET_NAME, name);
    memset(line, ' ', room);
    memcpy(line, name, strnlen(name, room));
}
