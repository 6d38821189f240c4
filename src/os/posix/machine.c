#include "os/machine.h"

#include <pwd.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

double os_ticks_per_second(void)
{
    return (double)sysconf(_SC_CLK_TCK);
}

double os_page_bytes(void)
{
    return (double)sysconf(_SC_PAGESIZE);
}

int os_own_pid(void)
{
    return getpid();
}

bool os_is_root(void)
{
    return geteuid() == 0;
}

size_t os_descriptor_limit(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? (size_t)limit.rlim_cur : 0;
}

bool os_look_up_user(unsigned uid, struct os_user *out)
{
    struct passwd entry, *found = NULL;
    char strings[4096];

    if (getpwuid_r(uid, &entry, strings, sizeof strings, &found) != 0 || !found)
        return false;
    snprintf(out->name, sizeof out->name, "%s", found->pw_name);
    snprintf(out->home, sizeof out->home, "%s", found->pw_dir);
    return true;
}
