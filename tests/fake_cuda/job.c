/*
 * A CUDA job that plays a script: job SCRIPT. Each line is a verb, numbers, and after a tab any text. Times are
 * nanoseconds from the start of the first process. tests/support/cuda.py writes the scripts.
 */
#include "scripted.h"

#if __has_include(<cupti.h>)
#include <dlfcn.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EMIT(type, ...) emit(&(type){ __VA_ARGS__ }, sizeof(type))
#define SPAN(n) .start = at((n)[0]), .end = at((n)[1]), .correlationId = correlation
#define ON_GPU(n) SPAN(n), .deviceId = (n)[2], .streamId = (n)[3], .graphId = (n)[4]

struct step {
    void (*play)(const struct step *step);
    long n[12];
    char *text;
};

static struct step *steps;
static char *program;
static uint64_t origin, shift;
static uint32_t correlation, main_thread;

/* A negative time was not measured. */
static uint64_t at(long time)
{
    return time < 0 ? 0 : origin + shift + (uint64_t)time;
}

static void emit(const void *record, size_t size)
{
    if (scripted_sink)
        scripted_sink(record, size);
}

static void play_init(const struct step *s)
{
    if (cuInit(0) != CUDA_SUCCESS)
        exit(99);
}

static void play_device(const struct step *s)
{
    device_record device = { .kind = CUPTI_ACTIVITY_KIND_DEVICE, .id = s->n[0], .isCudaVisible = s->n[1] };

    for (int i = 0; i < 16; i++)
        sscanf(s->text + 2 * i, "%2hhx", (unsigned char *)&device.uuid.bytes[i]);
    emit(&device, sizeof device);
}

/* What follows a call, up to the next, has its correlation. */
static void play_correlate(const struct step *s)
{
    correlation++;
}

static void play_call(const struct step *s)
{
    EMIT(CUpti_ActivityAPI, .kind = s->n[3] ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME, SPAN(s->n),
         .processId = main_thread, .threadId = main_thread + s->n[2], .cbid = s->n[4]);
}

static void play_kernel(const struct step *s)
{
    EMIT(kernel_record, .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, ON_GPU(s->n), .gridX = s->n[5], .gridY = s->n[6],
         .gridZ = s->n[7], .blockX = s->n[8], .blockY = s->n[9], .blockZ = s->n[10], .name = s->text);
}

static void play_copy(const struct step *s)
{
    if (s->n[6] == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        EMIT(CUpti_ActivityMemcpyPtoP4, .kind = CUPTI_ACTIVITY_KIND_MEMCPY2, ON_GPU(s->n), .bytes = s->n[5]);
    else
        EMIT(CUpti_ActivityMemcpy6, .kind = CUPTI_ACTIVITY_KIND_MEMCPY, ON_GPU(s->n), .bytes = s->n[5],
             .copyKind = s->n[6], .srcKind = s->n[7], .dstKind = s->n[8]);
}

static void play_memset(const struct step *s)
{
    EMIT(CUpti_ActivityMemset4, .kind = CUPTI_ACTIVITY_KIND_MEMSET, ON_GPU(s->n), .bytes = s->n[5]);
}

static void play_sync(const struct step *s)
{
    EMIT(CUpti_ActivitySynchronization2, .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, SPAN(s->n), .type = s->n[2]);
}

static void play_range(const struct step *s)
{
    scripted_time = at(s->n[0]);
    scripted_thread = main_thread + s->n[1];
    if (s->n[2])
        nvtxRangePushA(s->text);
    else
        nvtxRangePop();
}

/* The steps that follow are played so many times, each a period later; the last time is the main loop's. */
static void play_repeat(const struct step *s)
{
    const long times = s->n[0], period = s->n[1], count = s->n[2];

    for (long round = 1; round < times; round++, shift += period)
        for (long i = 1; i <= count; i++)
            s[i].play(&s[i]);
}

static void play_rebase(const struct step *s)
{
    shift = 0;
}

static void play_until(const struct step *s)
{
    const uint64_t until = at(s->n[0]);

    while (clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){ until / 1000000000, until % 1000000000 },
                           NULL) != 0)
        continue;
}

static void play_exec(const struct step *s)
{
    execl(program, program, s->text, NULL);
    exit(98);
}

static void play_spawn(const struct step *s)
{
    if (fork() == 0)
        play_exec(s);
}

static void play_wait(const struct step *s)
{
    for (int status; wait(&status) > 0;)
        if (status != 0)
            exit(97);
}

/* As a data loader's worker: it uses NVTX, starts CUDA in vain, and runs the exit handlers. */
static void play_fork(const struct step *s)
{
    if (fork() == 0) {
        for (int i = 0; i < 20000; i++) {
            nvtxRangePushA("in the child");
            nvtxRangePop();
        }
        play_init(s);
        exit(0);
    }
    play_wait(s);
}

/* Closes every descriptor but the standard ones, and gives their numbers to a file of its own. */
static void play_reuse_descriptors(const struct step *s)
{
    const int own = open(s->text, O_WRONLY | O_CREAT, 0600);

    for (int fd = 3; fd < 64; fd++)
        dup2(own, fd);
}

static void play_limit(const struct step *s)
{
    struct rlimit limit;

    getrlimit(s->n[0], &limit);
    limit.rlim_cur = s->n[1];
    setrlimit(s->n[0], &limit);
}

static void play_shell(const struct step *s)
{
    if (system(s->text) != 0)
        exit(96);
}

static void play_load(const struct step *s)
{
    if (!dlopen(s->text, RTLD_NOW))
        exit(95);
}

static void play_setenv(const struct step *s)
{
    putenv(s->text);
}

static void play_name_thread(const struct step *s)
{
    nvtxNameOsThreadA(main_thread, s->text);
}

static void play_signal(const struct step *s)
{
    kill(getpid(), s->n[0]);
}

static void play_exit(const struct step *s)
{
    (s->n[1] ? _exit : exit)(s->n[0]);
}

#define VERB(name)         \
    {                      \
#name, play_##name \
    }
static const struct {
    const char *name;
    void (*play)(const struct step *step);
} verbs[] = { VERB(init),   VERB(device), VERB(correlate), VERB(call),   VERB(kernel), VERB(copy),
              VERB(memset), VERB(sync),   VERB(range),     VERB(repeat), VERB(rebase), VERB(until),
              VERB(exec),   VERB(spawn),  VERB(wait),      VERB(fork),   VERB(limit),  VERB(reuse_descriptors),
              VERB(shell),  VERB(load),   VERB(setenv),    VERB(signal), VERB(exit),   VERB(name_thread) };

/* Equal texts share their bytes, as a kernel's name does in CUPTI's records. */
static char *share(const char *text)
{
    static char *known[1024];
    static size_t count;

    for (size_t i = 0; i < count; i++)
        if (strcmp(known[i], text) == 0)
            return known[i];
    return count < sizeof known / sizeof *known ? known[count++] = strdup(text) : strdup(text);
}

static struct step parse(char *line)
{
    struct step step = { 0 };
    char *numbers = strsep(&line, "\t");
    const char *verb = strsep(&numbers, " ");

    step.text = share(strsep(&line, "\n"));
    for (size_t i = 0; numbers && *numbers; i++)
        step.n[i] = strtol(numbers, &numbers, 10);
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
        if (strcmp(verbs[i].name, verb) == 0)
            step.play = verbs[i].play;
    return step;
}

int main(int argc, char **argv)
{
    FILE *script = argc == 2 ? fopen(argv[1], "r") : NULL;
    char *line = NULL, text[32];
    size_t size = 0, count = 0;
    struct timespec now;

    if (!script)
        return 94;
    program = argv[0];
    main_thread = (uint32_t)getpid();
    clock_gettime(CLOCK_REALTIME, &now);
    origin = (uint64_t)scripted_setting("FAKE_CUDA_ORIGIN", now.tv_sec * 1000000000 + now.tv_nsec);
    snprintf(text, sizeof text, "%ld", (long)origin);
    setenv("FAKE_CUDA_ORIGIN", text, 1);
    for (; getline(&line, &size, script) > 0; steps[count++] = parse(line))
        if ((count & (count + 1)) == 0)
            steps = realloc(steps, (2 * count + 1) * sizeof *steps);
    fclose(script);
    for (size_t i = 0; i < count; i++)
        steps[i].play(&steps[i]);
    return 0;
}
#endif
