#include "platform.h"
#include "script.h"

#include <fnmatch.h>
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double seconds_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

unsigned long long wall_microseconds(void)
{
    return (unsigned long long)(seconds_on(CLOCK_REALTIME) * 1e6);
}

void pause_for(double seconds)
{
    struct timespec left = { .tv_sec = (time_t)seconds, .tv_nsec = (long)(fmod(seconds, 1) * 1e9) };

    while (nanosleep(&left, &left) != 0)
        continue;
}

void lock_script(void)
{
    pthread_mutex_lock(&loading);
}

void unlock_script(void)
{
    pthread_mutex_unlock(&loading);
}

void *map_shared(FILE *file, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);

    return memory == MAP_FAILED ? NULL : memory;
}

bool matches_pattern(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}
