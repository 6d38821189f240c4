/* Windows has no signals. An open handle keeps a pid from being given out again, and the three actions go through it.
 */
#include "os/victim.h"

#include "os/windows/win32.h"

enum { END, FREEZE, THAW };
/* The idle process is 0, and the kernel 4. */
enum { SYSTEM_PID = 4, EXIT_KILLED = 1 };

const struct os_signal os_signals[OS_SIGNAL_COUNT] = {
    { "KILL", "ends it at once; unsaved work is lost", END },
    { "STOP", "freezes it; it keeps its GPU memory", FREEZE },
    { "CONT", "lets a frozen process go on", THAW },
};

static const char has_ended[] = "it has ended";
static const char denied[] = "permission was denied; its own user or an administrator may end it";

/* Handles have 32 bits that matter. */
static HANDLE process_of(const struct os_victim *victim)
{
    return LongToHandle(victim->fd);
}

static bool is_running(HANDLE process)
{
    return WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
}

static const char *check_identity(HANDLE process, uint64_t start)
{
    typedef BOOL WINAPI critic(HANDLE process, BOOL * critical);
    critic *is_critical = (critic *)system_function(L"kernel32.dll", "IsProcessCritical");
    FILETIME created, unused;
    BOOL critical = FALSE;

    if (!is_running(process))
        return has_ended;
    if (!GetProcessTimes(process, &created, &unused, &unused, &unused) || start_of(ticks_of(created)) != start)
        return "it has ended, and another process has its pid";
    return is_critical && is_critical(process, &critical) && critical ? "Windows would crash without it" : NULL;
}

const char *os_victim_pin(struct os_victim *victim, int pid, uint64_t start)
{
    if (pid == SYSTEM_PID)
        return "it is the kernel";
    if ((DWORD)pid == GetCurrentProcessId())
        return "it is gpuwhy itself";
    if (pid <= 0 || start == 0)
        return "it cannot be seen from here, so its pid may be another process's";

    /* Pinned first and checked second: the other order leaves a moment in which the pid can change hands. */
    HANDLE process =
        OpenProcess(PROCESS_TERMINATE | PROCESS_SUSPEND_RESUME | PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE,
                    (DWORD)pid);

    if (!process)
        return GetLastError() == ERROR_ACCESS_DENIED ? denied : has_ended;

    const char *refusal = check_identity(process, start);

    victim->fd = HandleToLong(process);
    if (refusal)
        os_victim_release(victim);
    return refusal;
}

const char *os_victim_signal(const struct os_victim *victim, const struct os_signal *signal)
{
    typedef LONG NTAPI action(HANDLE process);
    HANDLE process = process_of(victim);

    if (!is_running(process))
        return has_ended;
    if (signal->number == END)
        return TerminateProcess(process, EXIT_KILLED) ? NULL : denied;

    action *act =
        (action *)system_function(L"ntdll.dll", signal->number == FREEZE ? "NtSuspendProcess" : "NtResumeProcess");

    return !act ? "this Windows cannot do that" : act(process) >= 0 ? NULL : denied;
}

void os_victim_release(struct os_victim *victim)
{
    CloseHandle(process_of(victim));
    victim->fd = -1;
}
