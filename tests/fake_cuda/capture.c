/*
 * capture TRACE COMMAND...: runs a job in a trace session, and prints each process and its events as lines of JSON.
 * With CAPTURE_COUNT set it prints how many events there are in their place.
 */
#include "trace/session.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void print(json_t *object)
{
    json_dumpf(object, stdout, 0);
    putchar('\n');
    json_decref(object);
}

static void print_event(void *context, const struct trace_event *e)
{
    static const char *const kinds[] = { "kernel", "copy", "memset", "call", "sync", "range" };
    static const char *const ways[] = { "", "to_device", "to_host", "on_device", "to_peer", "on_host" };

    (void)context;
    print(json_pack("{ss sI sI ss si si si si si si s[iii] s[iii] sI ss sb}", "kind", kinds[e->kind], "start",
                    (json_int_t)e->start, "end", (json_int_t)e->end, "name", e->name, "pid", e->pid, "tid", e->tid,
                    "device", e->device, "stream", e->stream, "correlation", e->correlation, "graph", e->graph, "grid",
                    e->grid[0], e->grid[1], e->grid[2], "block", e->block[0], e->block[1], e->block[2], "bytes",
                    (json_int_t)e->bytes, "way", ways[e->way], "pageable", e->pageable));
}

static void count_event(void *context, const struct trace_event *event)
{
    (void)event;
    ++*(json_int_t *)context;
}

static void print_process(const struct trace_session *session, size_t position, const struct trace_process *process)
{
    json_t *uuids = json_array();
    json_int_t count = 0;

    for (int i = 0; i < process->device_count; i++)
        json_array_append_new(uuids, json_string(process->device_uuids[i]));
    trace_session_read(session, position, count_event, &count);
    print(json_pack("{si ss si so sI sb ss sI}", "pid", process->pid, "name", process->name, "rank", process->rank,
                    "uuids", uuids, "dropped", (json_int_t)process->dropped, "finished", process->finished, "problem",
                    process->problem, "count", count));
    if (!getenv("CAPTURE_COUNT"))
        trace_session_read(session, position, print_event, NULL);
}

int main(int argc, char **argv)
{
    char problem[TRACE_PROBLEM_SIZE] = "usage: capture TRACE COMMAND...";
    struct trace_session *session = argc > 2 ? trace_session_open(argv[1], problem) : NULL;
    size_t count = 0;
    int status = 0;

    if (!session) {
        fprintf(stderr, "%s\n", problem);
        return 1;
    }
    for (const struct trace_variable *variables = trace_session_variables(session, &count); count-- > 0;)
        setenv(variables[count].name, variables[count].value, 1);
    if (fork() == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    wait(&status);
    print(json_pack("{si}", "status", WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status)));

    const struct trace_process *processes = trace_session_processes(session, &count);

    for (size_t i = 0; i < count; i++)
        print_process(session, i, &processes[i]);
    trace_session_close(session);
    return 0;
}
