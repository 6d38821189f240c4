/* The library's two entry points, and its life inside a job. Whatever goes wrong here, the job goes on. */
#include "trace/inject/finder.h"
#include "trace/inject/records.h"
#include "trace/inject/writer.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

__attribute__((visibility("default"))) int InitializeInjection(void);
__attribute__((visibility("default"))) int InitializeInjectionNvtx2(tx_tables *tables);

enum { BUFFER_SIZE = 512 * 1024, MOST_BUFFERS = 128, FLUSH_PERIOD_MS = 500, EXIT_PATIENCE_MS = 5000 };
enum { NS_A_MS = 1000000, NS_A_SECOND = 1000000000 };

static struct cupti cupti;
static _Atomic pid_t owner; /* the process that started CUDA; a forked child must touch nothing, or it may hang */
static atomic_bool stood_down;
static sem_t exiting, flushed;

static pthread_mutex_t spool_lock = PTHREAD_MUTEX_INITIALIZER;
static struct spool_header *header;

/* The job's threads take buffers, so this lock is never held while writing. */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *spare_buffers[MOST_BUFFERS];
static size_t spare_count, buffer_count;

static uint64_t wall_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * NS_A_SECOND + (uint64_t)now.tv_nsec;
}

/* Given none, CUPTI drops records and counts them. */
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = NULL;
    *size = *most_records = 0;
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&pool_lock);
    if (spare_count > 0)
        *buffer = spare_buffers[--spare_count];
    else if (buffer_count < MOST_BUFFERS && (*buffer = malloc(BUFFER_SIZE)))
        buffer_count++;
    pthread_mutex_unlock(&pool_lock);
    *size = *buffer ? BUFFER_SIZE : 0;
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
    const int jobs_errno = errno;

    (void)context, (void)stream;
    if (getpid() != owner || !buffer)
        return;
    pthread_mutex_lock(&spool_lock);
    records_take(&cupti, header, buffer, filled);
    pthread_mutex_unlock(&spool_lock);

    pthread_mutex_lock(&pool_lock);
    if (size == BUFFER_SIZE && spare_count < buffer_count)
        spare_buffers[spare_count++] = buffer;
    pthread_mutex_unlock(&pool_lock);
    errno = jobs_errno;
}

static void save(size_t dropped, bool finished)
{
    pthread_mutex_lock(&spool_lock);
    header->dropped += dropped;
    header->finished = finished;
    writer_save();
    pthread_mutex_unlock(&spool_lock);
}

static bool wait_for(sem_t *semaphore, uint64_t milliseconds)
{
    const uint64_t until = wall_ns() + milliseconds * NS_A_MS;
    const struct timespec deadline = { .tv_sec = (time_t)(until / NS_A_SECOND),
                                       .tv_nsec = (long)(until % NS_A_SECOND) };

    while (sem_timedwait(semaphore, &deadline) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* A crash, a kill, _exit and exec all skip the exit handlers, so records are saved as the job goes. */
static void *keep_flushing(void *unused)
{
    for (bool last = false; !last;) {
        size_t dropped = 0;

        last = wait_for(&exiting, FLUSH_PERIOD_MS);
        cupti.cuptiActivityFlushAll(last ? PTI_FORCED : 0);
        cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
        save(dropped, last);
    }
    sem_post(&flushed);
    return unused;
}

/* The last flush is on our thread too, so that one which hangs cannot keep the job from ending. */
static void flush_at_exit(void)
{
    if (getpid() != owner)
        return;
    sem_post(&exiting);
    wait_for(&flushed, EXIT_PATIENCE_MS);
}

/* The thread takes none of the job's signals. */
static bool start_flushing(void)
{
    sigset_t all, before;
    pthread_t thread;

    sem_init(&exiting, 0, 0);
    sem_init(&flushed, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    const bool started = pthread_create(&thread, NULL, keep_flushing, NULL) == 0;

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_setname_np(thread, "gpuwhy-trace");
        pthread_detach(thread);
        atexit(flush_at_exit);
    }
    return started;
}

static const char *explain(uint32_t result)
{
    switch (result) {
    case PTI_TAKEN:
    case PTI_LIMIT_REACHED:
        return "another profiler, such as torch.profiler or Nsight, holds CUPTI: run the job without it";
    case PTI_NOT_INITIALIZED:
    case PTI_NOT_COMPATIBLE:
        return "CUPTI cannot work with this driver or GPU: set GPUWHY_CUPTI to one that is made for them";
    case PTI_NO_PRIVILEGE:
        return "the driver lets only administrators profile: see NVreg_RestrictProfilingToAdminUsers";
    case PTI_VIRTUAL_GPU:
    case PTI_VIRTUAL_GPU_NO_PRIVILEGE:
        return "profiling is not enabled for this virtual GPU";
    case PTI_CONFIDENTIAL:
        return "a GPU in confidential computing mode cannot be traced";
    case PTI_MINING_CARD:
        return "a mining card cannot be traced";
    default:
        return "CUPTI refused to trace";
    }
}

static void ignore_callback(void *context, uint32_t domain, uint32_t id, const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

/* We want no callbacks, but subscribing is how profilers learn of each other. */
static uint32_t claim_cupti(void)
{
    void *subscriber = NULL;
    uint32_t result = cupti.cuptiSubscribe(&subscriber, ignore_callback, NULL);

    if (result != PTI_SUCCESS)
        return result;
    cupti.cuptiSetThreadIdType(PTI_SYSTEM_THREAD_IDS);
    /* Its own clock is another one under WSL. */
    cupti.cuptiActivityRegisterTimestampCallback(wall_ns);
    result = cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
    if (result == PTI_SUCCESS)
        result = cupti.cuptiActivityEnable(PTI_KERNEL);
    if (result != PTI_SUCCESS)
        cupti.cuptiUnsubscribe(subscriber);
    return result;
}

static bool is_nvtx_ours(void)
{
    const char *nvtx = getenv(NVTX_INJECTION_VARIABLE), *cuda = getenv(CUDA_INJECTION_VARIABLE);

    return !nvtx || !cuda || strcmp(nvtx, cuda) == 0;
}

/* problem may be set either way. */
static bool start_tracing(char *problem, size_t size)
{
    static const uint32_t other_kinds[] = { PTI_DEVICE,       PTI_COPY,        PTI_PEER_COPY, PTI_MEMSET,
                                            PTI_RUNTIME_CALL, PTI_DRIVER_CALL, PTI_SYNC,      PTI_MARKER };
    const char *name = NULL;

    if (!finder_load(&cupti, problem, size))
        return false;

    const uint32_t result = claim_cupti();

    if (result != PTI_SUCCESS) {
        cupti.cuptiGetResultString(result, &name);
        snprintf(problem, size, "%s (%s)", explain(result), name ? name : "an unknown error");
        return false;
    }
    if (!is_nvtx_ours())
        snprintf(problem, size, "its NVTX ranges went to the tool that " NVTX_INJECTION_VARIABLE " names");
    for (size_t i = 0; i < sizeof other_kinds / sizeof *other_kinds; i++)
        if (cupti.cuptiActivityEnable(other_kinds[i]) != PTI_SUCCESS)
            snprintf(problem, size, "its trace is incomplete: CUPTI refused activity kind %u", other_kinds[i]);
    if (start_flushing())
        return true;
    snprintf(problem, size, "the tracer's thread could not be started");
    return false;
}

/* The nearest launcher is first: torchrun under srun gives all its workers one SLURM_PROCID. */
static int launchers_rank(void)
{
    static const char *const variables[] = { "RANK",      "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK",
                                             "PMIX_RANK", "LOCAL_RANK",           "SLURM_PROCID" };

    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *text = getenv(variables[i]);
        char *end = NULL;
        const long rank = text && text[0] ? strtol(text, &end, 10) : -1;

        if (rank >= 0 && rank <= INT_MAX && !*end)
            return (int)rank;
    }
    return -1;
}

/* The driver calls it as the process starts CUDA. */
int InitializeInjection(void)
{
    const char *folder = getenv(SPOOL_FOLDER_VARIABLE);
    char problem[sizeof header->problem] = "";
    pid_t nobody = 0;

    if (!folder || !atomic_compare_exchange_strong(&owner, &nobody, getpid()) || !(header = writer_open(folder)))
        return 1;
    header->rank = launchers_rank();
    snprintf(header->name, sizeof header->name, "%s", program_invocation_short_name);
    save(0, false);
    stood_down = !start_tracing(problem, sizeof problem);

    pthread_mutex_lock(&spool_lock);
    memcpy(header->problem, problem, sizeof problem);
    pthread_mutex_unlock(&spool_lock);
    save(0, stood_down);
    return 1;
}

/* CUPTI 13.0 can crash when a thread is named, as NCCL's are, and we have no use for the names. */
static void unhook_thread_names(tx_tables *tables)
{
    const struct tx_callbacks *callbacks = tables(TX_CALLBACKS);
    tx_function **hooks = NULL;
    unsigned size = 0;

    if (callbacks && callbacks->get_module_function_table(TX_CORE, &hooks, &size) && size >= TX_NAME_THREAD_WIDE)
        *hooks[TX_NAME_THREAD] = *hooks[TX_NAME_THREAD_WIDE] = NULL;
}

/* Each library that uses NVTX calls it, before CUDA starts or after. Returning 0 makes its NVTX calls do nothing. */
int InitializeInjectionNvtx2(tx_tables *tables)
{
    struct cupti unused;
    const bool forked = owner && owner != getpid();
    void *library = forked || stood_down ? NULL : finder_load(&unused, NULL, 0);
    int (*hook)(tx_tables *) = library ? (int (*)(tx_tables *))dlsym(library, "InitializeInjectionNvtx2") : NULL;

    if (!hook || !hook(tables))
        return 0;
    unhook_thread_names(tables);
    return 1;
}
