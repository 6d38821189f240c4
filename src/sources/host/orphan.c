#include "sources/host/orphan.h"

#include "model/text.h"

#include <string.h>

static bool is_adopted(const struct process *process, const struct process *parent, bool in_pid_namespace)
{
    if (!parent)
        return process->stat.ppid == 1 && !in_pid_namespace;
    if (parent->pid != 1)
        return parent->identity.role == ROLE_INIT;
    return !in_pid_namespace || parent->identity.role == ROLE_INIT;
}

static bool is_alive(const char *root, int pid)
{
    struct task_stat stat;
    char text[1024];

    os_read(text, sizeof text, root, "/proc/%d/stat", pid);
    return procfs_stat(text, &stat) && stat.state != 'Z';
}

/*
 * A daemon leads a session of its own, or has forked once more and let that session's leader exit. It does so as it
 * starts, so one that was seen holding a GPU under another parent is none.
 */
static bool is_daemon(const struct process *process, const char *root)
{
    const struct task_stat *stat = &process->stat;

    if (stat->session == process->pid)
        return true;
    return process->orphan_checked_ppid == 0 && stat->session == stat->group && !is_alive(root, stat->session);
}

/* torchrun gives each rank a session of its own, and the script's ordinary command line. */
static bool is_torchrun_rank(const struct process *process, struct reader *reader)
{
    return procfs_variable(reader->scratch, process_read_environment(process, reader), "TORCHELASTIC_RUN_ID") != NULL;
}

static bool is_worker(const struct process *process, struct reader *reader)
{
    const char *cgroup = process->identity.cgroup, *unit = strrchr(cgroup, '.');
    const bool leads_service = unit && text_equal(unit, ".service") && process->stat.session == process->pid;

    if (!leads_service && (command_is_worker(process->identity.command) || command_is_worker(process->stat.comm)))
        return true;
    return (process->stat.never_execed && !is_daemon(process, reader->root)) || is_torchrun_rank(process, reader);
}

bool orphan_check(struct process *process, const struct process_table *table, struct reader *reader,
                  bool in_pid_namespace)
{
    if (process->orphan_checked_ppid != process->stat.ppid) {
        const struct process *parent = processes_find(table, process->stat.ppid);
        /* A container's first process is the child of a supervisor outside it. */
        const bool starts_container =
            process->identity.owner.container[0] && parent && !parent->identity.owner.container[0];

        process->orphan =
            !starts_container && is_adopted(process, parent, in_pid_namespace) && is_worker(process, reader);
        process->orphan_checked_ppid = process->stat.ppid;
    }
    return process->orphan;
}
