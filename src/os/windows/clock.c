#include "os/clock.h"

#include "os/windows/win32.h"

double os_wall_time(void)
{
    FILETIME now;

    GetSystemTimePreciseAsFileTime(&now);
    return wall_time_of(now);
}

typedef void WINAPI time_reader(ULONGLONG *ticks);

static BOOL CALLBACK find_precise_clock(INIT_ONCE *once, void *found, void **context)
{
    (void)once, (void)context;
    *(time_reader **)found = (time_reader *)system_function(L"kernelbase.dll", "QueryUnbiasedInterruptTimePrecise");
    return TRUE;
}

/* The performance counter would run on through a sleep of the machine. */
double os_monotonic(void)
{
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static time_reader *precise;
    ULONGLONG ticks = 0;

    InitOnceExecuteOnce(&once, find_precise_clock, (void *)&precise, NULL);
    if (precise)
        precise(&ticks);
    else
        QueryUnbiasedInterruptTime(&ticks);
    return (double)ticks / 1e7;
}

double os_uptime(void)
{
    return (double)GetTickCount64() / 1000;
}

void os_sleep(double seconds)
{
    for (const double deadline = os_monotonic() + seconds; os_monotonic() < deadline;)
        Sleep(milliseconds_until(deadline));
}
