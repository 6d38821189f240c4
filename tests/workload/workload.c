/*
 * A job that does as it is told; tests/support/stage.py is its manual. It takes steps from left to right:
 *
 *     name=TEXT          names this thread, and those that it starts
 *     pin=CPU            confines this thread, and those that it starts
 *     map=FILE           maps a file, as the loader would a library
 *     open=FILE          holds a file open
 *     touch=MIB          makes memory resident
 *     fill=MIB:FILE      writes a file and leaves it
 *     orphan, daemon     goes on in a child whose parent has exited; a daemon also leaves its session
 *     threads=N:WORK     starts threads
 *     pool=N             makes each later worker do its work on that many threads
 *     workers=N:WORK     starts processes
 *     main=WORK          what the main thread does at the end; without it, sleep
 *
 * WORK is sleep, spin, duty:PERCENT, tick:MILLISECONDS, direct:FILE, write:FILE, thrash:FILE, loopback or terminal.
 * When all has started it prints its pid. It ends after an hour, should nobody stop it.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1024 * 1024, PAGE = 4096, STACK = 256 * 1024, DUTY_PERIOD_US = 20000, LONGEST_LIFE_S = 3600 };

static void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        _exit(1);
    }
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static const char *after_colon(const char *text)
{
    const char *colon = strchr(text, ':');

    return colon ? colon + 1 : "";
}

static double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static char *map(int fd, size_t size)
{
    char *memory = mmap(NULL, size, fd < 0 ? PROT_READ | PROT_WRITE : PROT_READ,
                        MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

    require(memory != MAP_FAILED, "mmap");
    return memory;
}

static int open_file(const char *path, int flags)
{
    const int fd = open(path, flags, 0600);

    require(fd >= 0, path);
    return fd;
}

/* Each of these does a little work, and is called for ever. */

static void work_sleep(const char *argument)
{
    (void)argument;
    pause();
}

static void work_spin(const char *argument)
{
    (void)argument;
    for (volatile unsigned count = 1; count; count++)
        continue;
}

static void work_duty(const char *percent)
{
    const long busy_us = DUTY_PERIOD_US * number(percent) / 100;

    for (const double until = microseconds() + (double)busy_us; microseconds() < until;)
        continue;
    usleep((useconds_t)(DUTY_PERIOD_US - busy_us));
}

static void work_tick(const char *milliseconds)
{
    usleep((useconds_t)(1000 * number(milliseconds)));
}

static void work_direct(const char *path)
{
    const int fd = open_file(path, O_RDONLY | O_DIRECT);
    char *buffer = map(-1, MIB);
    ssize_t got = 0;

    while ((got = read(fd, buffer, MIB)) > 0)
        continue;
    require(got == 0, path);
    munmap(buffer, MIB);
    close(fd);
}

static void work_write(const char *path)
{
    static const char block[MIB];
    const int fd = open_file(path, O_WRONLY | O_CREAT);

    for (int i = 0; i < 16; i++)
        require(write(fd, block, sizeof block) > 0 && fdatasync(fd) == 0, path);
    close(fd);
}

/* Reads a mapped file through, which refaults when the file is larger than the memory limit. */
static void work_thrash(const char *path)
{
    const int fd = open_file(path, O_RDONLY);
    const size_t size = (size_t)lseek(fd, 0, SEEK_END);
    volatile char *memory = map(fd, size);

    madvise((void *)memory, size, MADV_RANDOM);
    for (size_t at = 0; at < size; at += PAGE)
        (void)memory[at];
    munmap((void *)memory, size);
    close(fd);
}

/* Sends to a socket of its own. */
static void work_loopback(const char *argument)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t length = sizeof address;
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    char packet[60000] = "";

    (void)argument;
    require(fd >= 0 && bind(fd, (struct sockaddr *)&address, length) == 0, "socket");
    require(getsockname(fd, (struct sockaddr *)&address, &length) == 0, "getsockname");
    for (int i = 0; i < 100; i++) {
        require(sendto(fd, packet, sizeof packet, 0, (struct sockaddr *)&address, length) > 0, "sendto");
        recv(fd, packet, sizeof packet, MSG_DONTWAIT);
    }
    close(fd);
    usleep(10000);
}

static void work_terminal(const char *argument)
{
    char key = 0;

    if (read(STDIN_FILENO, &key, 1) <= 0)
        work_sleep(argument);
}

struct action {
    const char *name;
    void (*run)(const char *argument);
};

static const struct action *find(const struct action *actions, const char *text, const char *separator)
{
    const size_t length = strcspn(text, separator);

    for (; actions->name; actions++)
        if (strlen(actions->name) == length && strncmp(actions->name, text, length) == 0)
            return actions;
    fprintf(stderr, "workload: what is %s?\n", text);
    _exit(2);
}

static void *work(void *description)
{
    static const struct action kinds[] = {
        { "sleep", work_sleep },       { "spin", work_spin },
        { "duty", work_duty },         { "tick", work_tick },
        { "direct", work_direct },     { "write", work_write },
        { "thrash", work_thrash },     { "loopback", work_loopback },
        { "terminal", work_terminal }, { NULL, NULL },
    };
    const struct action *kind = find(kinds, description, ":");

    for (;;)
        kind->run(after_colon(description));
    return NULL;
}

static const char *main_work = "sleep";

static void step_name(const char *name)
{
    prctl(PR_SET_NAME, name);
}

static void step_pin(const char *cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(number(cpu), &set);
    require(sched_setaffinity(0, sizeof set, &set) == 0, "pin");
}

static void step_open(const char *path)
{
    open_file(path, O_RDONLY);
}

static void step_map(const char *path)
{
    map(open_file(path, O_RDONLY), PAGE);
}

static void step_touch(const char *mib)
{
    memset(map(-1, (size_t)number(mib) * MIB), 1, (size_t)number(mib) * MIB);
}

static void step_fill(const char *size_and_path)
{
    const int fd = open_file(after_colon(size_and_path), O_WRONLY | O_CREAT);

    require(fallocate(fd, 0, 0, number(size_and_path) * MIB) == 0, size_and_path);
    close(fd);
}

static pid_t fork_or_die(void)
{
    const pid_t child = fork();

    require(child >= 0, "fork");
    if (child == 0)
        alarm(LONGEST_LIFE_S);
    return child;
}

static void step_orphan(const char *argument)
{
    const pid_t parent = getpid();

    (void)argument;
    if (fork_or_die() > 0)
        _exit(0);
    while (getppid() == parent)
        usleep(1000);
}

static void step_daemon(const char *argument)
{
    step_orphan(argument);
    require(setsid() > 0, "setsid");
    step_orphan(argument);
}

static void start_threads(long count, const char *description)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    for (long left = count; left > 0; left--)
        require(pthread_create(&thread, &attributes, work, (void *)description) == 0, "thread");
}

static void step_threads(const char *count_and_work)
{
    start_threads(number(count_and_work), after_colon(count_and_work));
}

static long pool_size = 1;

static void step_pool(const char *count)
{
    pool_size = number(count);
}

static void step_workers(const char *count_and_work)
{
    for (long left = number(count_and_work); left > 0; left--) {
        if (fork_or_die() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            start_threads(pool_size - 1, after_colon(count_and_work));
            work((void *)after_colon(count_and_work));
        }
    }
}

static void step_main(const char *description)
{
    main_work = description;
}

int main(int count, char **arguments)
{
    static const struct action steps[] = {
        { "name", step_name },
        { "pin", step_pin },
        { "open", step_open },
        { "map", step_map },
        { "touch", step_touch },
        { "fill", step_fill },
        { "orphan", step_orphan },
        { "daemon", step_daemon },
        { "threads", step_threads },
        { "workers", step_workers },
        { "pool", step_pool },
        { "main", step_main },
        { NULL, NULL },
    };

    alarm(LONGEST_LIFE_S);
    for (int i = 1; i < count; i++) {
        const char *equals = strchr(arguments[i], '=');

        find(steps, arguments[i], "=")->run(equals ? equals + 1 : "");
    }
    printf("%d\n", getpid());
    fflush(stdout);
    work((void *)main_work);
}
