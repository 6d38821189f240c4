#include "os/thread.h"

#include "os/windows/console.h"

#include <process.h>

/* Vendors' libraries run on these stacks too. Only the pages that are touched cost memory. */
enum { STACK_BYTES = 2 * 1024 * 1024 };

struct os_mutex {
    SRWLOCK handle;
};

struct os_condition {
    CONDITION_VARIABLE handle;
};

struct start {
    void (*run)(void *);
    void *argument;
};

static _Atomic int threads_running;

/* Zeroed, which is how a lock and a condition start. */
static void *allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        abort();
    return memory;
}

static unsigned __stdcall enter(void *argument)
{
    const struct start start = *(struct start *)argument;

    free(argument);
    start.run(start.argument);
    threads_running--;
    return 0;
}

bool os_thread_start(void (*run)(void *), void *argument)
{
    struct start *start = allocate(sizeof *start);

    *start = (struct start){ run, argument };
    threads_running++;

    const uintptr_t thread = _beginthreadex(NULL, STACK_BYTES, enter, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);

    if (thread) {
        CloseHandle((HANDLE)thread);
        return true;
    }
    threads_running--;
    free(start);
    return false;
}

void os_exit(int code)
{
    fflush(NULL);
    console_restore();
    /* Even _exit would run each library's farewell. */
    if (threads_running > 0)
        TerminateProcess(GetCurrentProcess(), (UINT)code);
    exit(code);
}

struct os_mutex *os_mutex_new(void)
{
    return allocate(sizeof(struct os_mutex));
}

void os_mutex_free(struct os_mutex *mutex)
{
    free(mutex);
}

void os_lock(struct os_mutex *mutex)
{
    AcquireSRWLockExclusive(&mutex->handle);
}

void os_unlock(struct os_mutex *mutex)
{
    ReleaseSRWLockExclusive(&mutex->handle);
}

struct os_condition *os_condition_new(void)
{
    return allocate(sizeof(struct os_condition));
}

void os_condition_free(struct os_condition *condition)
{
    free(condition);
}

void os_condition_wait(struct os_condition *condition, struct os_mutex *mutex, double deadline)
{
    SleepConditionVariableSRW(&condition->handle, &mutex->handle, milliseconds_until(deadline), 0);
}

void os_condition_signal(struct os_condition *condition)
{
    WakeConditionVariable(&condition->handle);
}

void os_condition_broadcast(struct os_condition *condition)
{
    WakeAllConditionVariable(&condition->handle);
}
