/* The little of os/machine.h that is asked for where there is no /proc. */
#include "os/machine.h"

#include "os/windows/win32.h"

int os_own_pid(void)
{
    return (int)GetCurrentProcessId();
}

/* The C library's. Sockets do not count against it. */
size_t os_descriptor_limit(void)
{
    return 2048;
}
