#include "sources/host/identity.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/host/process.h"

#include <math.h>
#include <stdlib.h>

/* Seconds for which a reading is trusted. */
enum { COMMAND_S = 10, IDENTITY_S = 30, QUIET_IDENTITY_S = 120 };
enum { LONGEST_COMMAND = 2048 };

static void replace_string(char **string, const char *text)
{
    if (*string && text_equal(*string, text))
        return;
    free(*string);
    *string = alloc_string(text);
}

static void read_command(struct process *process, const struct reader *reader)
{
    struct identity *identity = &process->identity;
    char arguments[LONGEST_COMMAND] = "", command[LONGEST_COMMAND];
    long length = 0;

    identity->command_read_at = reader->now;
    identity->command_ran_since = !process_memory_is_safe(process);
    if (process_memory_is_safe(process))
        length = os_read(arguments, sizeof arguments, reader->root, "/proc/%d/cmdline", process->pid);
    while (length > 0 && (unsigned char)arguments[length - 1] <= ' ')
        arguments[--length] = '\0';
    if (length > 0)
        text_clean(command, sizeof command, arguments, (size_t)length);
    else if (identity->command)
        return;
    replace_string(&identity->command, length > 0 ? command : process->stat.comm);
    command_name(identity->name, sizeof identity->name, arguments, length > 0 ? (size_t)length : 0, process->stat.comm);
    identity->role = command_role(arguments, process->stat.comm);
    identity->has_arguments = length > 0;
}

static void read_status(struct process *process, struct reader *reader)
{
    struct identity *identity = &process->identity;
    const char *text = reader->scratch;

    os_read(reader->scratch, SCRATCH_SIZE, reader->root, "/proc/%d/status", process->pid);

    const struct cpu_set memory_nodes = cpu_set_parse(procfs_field(text, "Mems_allowed_list:"));

    identity->uid = procfs_number(text, "Uid:");
    identity->swap_bytes = procfs_number(text, "VmSwap:") * KIB;
    identity->rss_bytes = procfs_number(text, "VmRSS:") * KIB;
    identity->cpus = cpu_set_parse(procfs_field(text, "Cpus_allowed_list:"));
    identity->memory_node = cpu_set_count(&memory_nodes) == 1 ? cpu_set_next(&memory_nodes, -1) : -1;
}

static void read_cgroups(struct process *process, struct reader *reader)
{
    struct identity *identity = &process->identity;
    char path[OS_PATH_SIZE];

    os_read(reader->scratch, SCRATCH_SIZE, reader->root, "/proc/%d/cgroup", process->pid);
    if (identity->cgroups && (!reader->scratch[0] || text_equal(identity->cgroups, reader->scratch)))
        return;
    replace_string(&identity->cgroups, reader->scratch);
    identity->groups_tick = 0;
    identity->network_namespace[0] = '\0';
    identity->owner = owner_of_process(identity->cgroups, path, sizeof path);
    replace_string(&identity->cgroup, path);
}

static void read_identity(struct process *process, struct reader *reader)
{
    read_command(process, reader);
    read_status(process, reader);
    read_cgroups(process, reader);
    process->identity.read_at = reader->now;
    process->identity.ran_since = false;
    pulse_beat(reader->pulse);
}

/* Each pid's period differs a little, so that processes which were found together are not read together. */
static bool is_older(const struct process *process, const struct reader *reader, double read_at, double max_age)
{
    return reader->now - read_at >= max_age * (0.9 - (process->pid % 16) / 48.0);
}

void identity_freshen(struct process *process, struct reader *reader, double max_age)
{
    if (is_older(process, reader, process->identity.read_at, max_age))
        read_identity(process, reader);
}

/* A young process is still setting its title, affinity and cgroup, so a reading is trusted in step with its age. */
void identity_keep_fresh(struct process *process, struct reader *reader)
{
    struct identity *identity = &process->identity;
    const double age = reader->dumped ? 1 : fmax(process_age(process, reader), 1);

    if (process->ran && identity->read_at < reader->now) {
        identity->ran_since = identity->command_ran_since = true;
        if (!identity->has_arguments && process->stat.state != 'Z')
            read_command(process, reader);
    }
    identity_freshen(process, reader, identity->ran_since ? fmin(2 * age, IDENTITY_S) : QUIET_IDENTITY_S);
    if (identity->command_ran_since && is_older(process, reader, identity->command_read_at, fmin(age / 2, COMMAND_S)))
        read_command(process, reader);
}

void identity_read_anew(struct process *process, struct reader *reader)
{
    free(process->identity.command);
    process->identity.command = NULL;
    process->identity.network_namespace[0] = '\0';
    read_identity(process, reader);
}

void identity_free(struct identity *identity)
{
    free(identity->command);
    free(identity->cgroups);
    free(identity->cgroup);
}
