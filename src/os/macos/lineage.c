#include "os/lineage.h"

#include <crt_externs.h>
#include <libproc.h>
#include <string.h>
#include <sys/proc.h>

bool os_lineage(int pid, struct os_lineage *out)
{
    struct proc_bsdshortinfo info;

    if (proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) != (int)sizeof info)
        return false;
    *out = (struct os_lineage){ .parent = (int)info.pbsi_ppid, .stopped = info.pbsi_status == SSTOP };
    return true;
}

void os_adopt_orphans(void)
{
}

void os_rename_self(const char *name, const char *rest)
{
    char *const line = (*_NSGetArgv())[0];
    const size_t room = rest > line ? (size_t)(rest - line) - 1 : 0;

    memset(line, ' ', room);
    memcpy(line, name, strnlen(name, room));
}
