#include "fake_host.h"

#include "model/text.h"

#include <string.h>

struct fake_host fake_host;

static const struct fake_process *find(int pid)
{
    const struct fake_process *process = fake_host.processes;

    while (process->program && process->pid != pid)
        process++;
    return process;
}

static void read_node(struct os_node *out)
{
    if (fake_host.refuses)
        return;
    TEXT_COPY(out->name, "studio");
    out->cpus = 10;
    out->user_time = 300 * fake_host.seconds;
    out->system_time = 100 * fake_host.seconds;
    out->idle_time = 600 * fake_host.seconds;
    out->memory_bytes = 32e9;
    out->available_bytes = 8e9;
    out->memory_pressure = fake_host.memory_pressure;
}

static bool list_processes(void (*found)(void *, const struct os_process *), void *context)
{
    for (const struct fake_process *process = fake_host.processes; process->program && !fake_host.refuses; process++) {
        struct os_process listed = { .pid = process->pid, .ppid = process->ppid, .threads = 1 };

        TEXT_COPY(listed.name, process->program);
        found(context, &listed);
    }
    return !fake_host.refuses;
}

static void read_use(int pid, struct os_process_use *out)
{
    const struct fake_process *process = find(pid);

    if (process->hidden)
        return;
    out->start = process->start ? process->start : 1000 + (uint64_t)pid;
    out->cpu_s = process->cpu_pct / 100 * fake_host.seconds;
    out->resident_bytes = 100 * 1024 * 1024;
    out->major_faults = process->faults_per_s * fake_host.seconds;
}

static void read_identity(int pid, struct os_process_identity *out)
{
    const struct fake_process *process = find(pid);
    const char *command = process->command ? process->command : process->program;

    TEXT_COPY(out->user, process->user ? process->user : "ann");
    out->length = strlen(command) + 1;
    for (size_t i = 0; i < out->length; i++)
        out->arguments[i] = (char)(command[i] == '|' ? 0 : command[i]);
    out->leads_terminal = process->leads_terminal;
}

static size_t read_threads(int pid, struct os_thread_use *out, size_t room)
{
    (void)room;
    *out = (struct os_thread_use){ .id = 7, .cpu_s = find(pid)->cpu_pct / 100 * fake_host.seconds, .name = "main" };
    return 1;
}

const struct os_host_calls fake_host_calls = {
    .read_node = read_node,
    .list_processes = list_processes,
    .read_use = read_use,
    .read_identity = read_identity,
    .read_threads = read_threads,
};
