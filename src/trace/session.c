#include "trace/session.h"

#include "model/text.h"

#ifdef __linux__

#include "model/alloc.h"
#include "os/output_file.h"
#include "os/private_folder.h"
#include "trace/inject/image.h"
#include "trace/spool.h"
#include "trace/spool_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { READ_SIZE = 256 * 1024 };

struct spool {
    int pid;
    char *file;
    uint64_t size; /* when it was listed: a process that outlives the job may still be adding to it */
};

struct trace_session {
    char folder[OS_PATH_SIZE], library_folder[OS_PATH_SIZE], library[OS_PATH_SIZE + 32];
    struct trace_variable variables[3];
    size_t variable_count;
    struct spool *spools;
    struct trace_process *processes;
    size_t count;
};

/* A pipe or a terminal has nothing beside it. */
static bool make_folder_beside(char out[OS_PATH_SIZE], const char *trace_path)
{
    struct os_file_info info;
    char parent[OS_PATH_SIZE];

    if (text_equal(trace_path, "-") || strlen(trace_path) >= sizeof parent ||
        (os_describe_path(trace_path, &info) && info.kind != OS_FILE_REGULAR))
        return false;
    if (!os_resolve(parent, sizeof parent, "", "%s", trace_path))
        memcpy(parent, trace_path, strlen(trace_path) + 1);

    char *slash = strrchr(parent, '/');

    if (slash)
        slash[1] = '\0';
    return os_private_folder_make(out, slash ? parent : ".");
}

static bool place_library(struct trace_session *session, const char *folder)
{
    return os_private_folder_add_library(session->library, sizeof session->library, folder, "libgpuwhy-trace.so",
                                         tracer_image, tracer_image_size);
}

/* The library lies with the spools unless their file system is mounted noexec. */
static bool make_folders(struct trace_session *session, const char *trace_path, char problem[TRACE_PROBLEM_SIZE])
{
    const char *const spares[] = { getenv("TMPDIR"), "/var/tmp", "/tmp", getenv("XDG_RUNTIME_DIR"), getenv("HOME") };
    bool made = make_folder_beside(session->folder, trace_path);

    for (size_t i = 0; i < COUNT_OF(spares) && !made; i++)
        made = os_private_folder_make(session->folder, spares[i]);
    if (!made) {
        text_format(problem, TRACE_PROBLEM_SIZE, "no folder can be made beside %s or in TMPDIR", trace_path);
        return false;
    }
    if (place_library(session, session->folder))
        return true;

    const int reason = errno;

    for (size_t i = 0; i < COUNT_OF(spares); i++) {
        if (os_private_folder_make(session->library_folder, spares[i]) &&
            place_library(session, session->library_folder))
            return true;
        os_private_folder_remove(session->library_folder);
    }
    text_format(problem, TRACE_PROBLEM_SIZE, "the tracing library cannot be put beside %s or in TMPDIR: %s", trace_path,
                reason == EPERM ? "the file system is mounted noexec" : strerror(reason));
    return false;
}

struct trace_session *trace_session_open(const char *trace_path, char problem[TRACE_PROBLEM_SIZE])
{
    const char *cuda_tool = getenv(CUDA_INJECTION_VARIABLE), *nvtx_tool = getenv(NVTX_INJECTION_VARIABLE);

    problem[0] = '\0';
    if (cuda_tool && cuda_tool[0]) {
        text_format(problem, TRACE_PROBLEM_SIZE, "CUDA loads one tool only: unset %s, which names %s",
                    CUDA_INJECTION_VARIABLE, cuda_tool);
        return NULL;
    }

    struct trace_session *session = alloc_zeroed(1, sizeof *session);
    struct trace_variable *variable = session->variables;

    if (!make_folders(session, trace_path, problem)) {
        trace_session_close(session);
        return NULL;
    }
    *variable++ = (struct trace_variable){ SPOOL_FOLDER_VARIABLE, session->folder };
    *variable++ = (struct trace_variable){ CUDA_INJECTION_VARIABLE, session->library };
    /* Our library passes NVTX on to CUPTI. Any other tool keeps its place, and each process then says so. */
    if (!nvtx_tool || !nvtx_tool[0] || strstr(nvtx_tool, "libcupti"))
        *variable++ = (struct trace_variable){ NVTX_INJECTION_VARIABLE, session->library };
    session->variable_count = (size_t)(variable - session->variables);
    return session;
}

const struct trace_variable *trace_session_variables(const struct trace_session *session, size_t *count)
{
    *count = session->variable_count;
    return session->variables;
}

static void forget_processes(struct trace_session *session)
{
    for (size_t i = 0; i < session->count; i++)
        free(session->spools[i].file);
    free(session->spools);
    free(session->processes);
    session->spools = NULL;
    session->processes = NULL;
    session->count = 0;
}

static int by_pid_and_start(const void *left, const void *right)
{
    const struct spool *a = left, *b = right;

    return a->pid != b->pid ? (a->pid > b->pid) - (a->pid < b->pid) : strcmp(a->file, b->file);
}

static void describe(const struct trace_session *session, struct spool *spool, struct trace_process *process)
{
    char header[sizeof(struct spool_header)];
    struct os_file_info info;
    int fd = os_open(session->folder, "/%s", spool->file);
    const long length = os_read_at(fd, header, sizeof header, 0);

    spool->size = os_describe(fd, &info) ? info.size : 0;
    os_close(&fd);
    process->pid = spool->pid;
    spool_describe(process, header, length < 0 ? 0 : (size_t)length);
}

const struct trace_process *trace_session_processes(struct trace_session *session, size_t *count)
{
    struct os_dir *dir = os_dir_open("", "%s", session->folder);

    forget_processes(session);
    for (const char *file; (file = os_dir_next(dir));)
        if (strstr(file, SPOOL_SUFFIX))
            *APPEND(session->spools, session->count) =
                (struct spool){ .pid = (int)strtol(file, NULL, 10), .file = alloc_string(file) };
    os_dir_close(dir);
    if (session->count > 0)
        qsort(session->spools, session->count, sizeof *session->spools, by_pid_and_start);
    session->processes = alloc_zeroed(session->count + 1, sizeof *session->processes);
    for (size_t i = 0; i < session->count; i++)
        describe(session, &session->spools[i], &session->processes[i]);
    *count = session->count;
    return session->processes;
}

void trace_session_read(const struct trace_session *session, size_t position, trace_listener *listener, void *context)
{
    const struct spool *spool = &session->spools[position];
    struct spool_reader *reader = spool_reader_new(spool->pid, listener, context);
    char *bytes = alloc_zeroed(READ_SIZE, 1);
    int fd = os_open(session->folder, "/%s", spool->file);

    for (uint64_t at = sizeof(struct spool_header), taken = 1; taken > 0 && at < spool->size; at += taken) {
        const long length = os_read_at(fd, bytes, spool->size - at < READ_SIZE ? spool->size - at : READ_SIZE, at);

        taken = length > 0 ? spool_reader_take(reader, (const uint8_t *)bytes, (size_t)length) : 0;
    }
    os_close(&fd);
    free(bytes);
    spool_reader_finish(reader);
}

bool trace_session_is_gone(const struct trace_session *session)
{
    return !os_exists("", "%s", session->folder);
}

void trace_session_close(struct trace_session *session)
{
    if (!session)
        return;
    forget_processes(session);
    os_private_folder_remove(session->folder);
    os_private_folder_remove(session->library_folder);
    free(session);
}

#else

struct trace_session *trace_session_open(const char *trace_path, char problem[TRACE_PROBLEM_SIZE])
{
    (void)trace_path;
    text_copy(problem, TRACE_PROBLEM_SIZE, "tracing needs Linux");
    return NULL;
}

const struct trace_variable *trace_session_variables(const struct trace_session *session, size_t *count)
{
    (void)session;
    *count = 0;
    return NULL;
}

const struct trace_process *trace_session_processes(struct trace_session *session, size_t *count)
{
    (void)session;
    *count = 0;
    return NULL;
}

void trace_session_read(const struct trace_session *session, size_t position, trace_listener *listener, void *context)
{
    (void)session, (void)position, (void)listener, (void)context;
}

bool trace_session_is_gone(const struct trace_session *session)
{
    (void)session;
    return false;
}

void trace_session_close(struct trace_session *session)
{
    (void)session;
}

#endif
