#include "sources/host/node.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/host/procfs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_PERIOD_S = 60 };

struct cpu_use {
    double idle_ticks, all_ticks, idle_share;
};

struct numa_node {
    int number;
    struct cpu_set cpus;
};

/* Returns their sum. Old kernels lack the last columns. */
static double parse_times(const char *columns, double ticks[TIME_COUNT])
{
    double sum = 0;

    procfs_numbers(columns, ticks, TIME_COUNT);
    for (size_t i = 0; i < TIME_COUNT; i++) {
        if (i > TIME_IDLE && isnan(ticks[i]))
            ticks[i] = 0;
        sum += ticks[i];
    }
    return sum;
}

static void read_all_cpus(struct node *node, const char *columns, double *value)
{
    double ticks[TIME_COUNT], spent[TIME_COUNT], all = 0;
    const bool first = !(node->ticks[TIME_IDLE] + node->ticks[TIME_USER] > 0);

    parse_times(columns, ticks);
    for (size_t i = 0; i < TIME_COUNT; i++) {
        /* The kernel's count of I/O wait can fall. */
        spent[i] = fmax(ticks[i] - node->ticks[i], 0);
        all += spent[i];
        node->ticks[i] = ticks[i];
    }
    if (first || !(all > 0))
        return;
    value[NODE_CPU_USER] = 100 * (spent[TIME_USER] + spent[TIME_NICE]) / all;
    value[NODE_CPU_SYS] = 100 * (spent[TIME_SYSTEM] + spent[TIME_IRQ] + spent[TIME_SOFTIRQ]) / all;
    value[NODE_CPU_IOWAIT] = 100 * spent[TIME_IOWAIT] / all;
    value[NODE_CPU_STEAL] = 100 * spent[TIME_STEAL] / all;
}

static void read_one_cpu(struct node *node, const char *numbered_line)
{
    const int number = procfs_pid(numbered_line);
    double ticks[TIME_COUNT];

    if (number >= MAX_CPUS)
        return;
    while (node->cpu_count <= (size_t)number)
        APPEND(node->cpus, node->cpu_count)->all_ticks = NAN;

    struct cpu_use *cpu = &node->cpus[number];
    const double all = parse_times(strchr(numbered_line, ' '), ticks), idle = ticks[TIME_IDLE] + ticks[TIME_IOWAIT];
    const double share = (idle - cpu->idle_ticks) / (all - cpu->all_ticks);

    *cpu = (struct cpu_use){ idle, all, all > cpu->all_ticks ? fmin(fmax(share, 0), 1) : NAN };
    cpu_set_add(&node->online, number);
}

static void read_cpus(struct node *node, struct reader *reader, double *value)
{
    const char *line = reader->scratch;

    node->readable = reader_read(reader, &node->stat_file, reader->scratch, SCRATCH_SIZE, "/proc/stat") > 0;
    node->online = (struct cpu_set){ 0 };
    for (const char *rest = NULL; line && (rest = text_after(line, "cpu")); line = procfs_next_line(line)) {
        if (*rest == ' ')
            read_all_cpus(node, rest, value);
        else
            read_one_cpu(node, rest);
    }
    if (cpu_set_count(&node->online) > 0)
        value[NODE_CPUS] = cpu_set_count(&node->online);
    node->busy_cpus = (value[NODE_CPU_USER] + value[NODE_CPU_SYS]) / 100 * value[NODE_CPUS];
    reader->forks = line && !reader->dumped ? procfs_number(line, "processes ") : NAN;
}

static void read_memory(struct node *node, struct reader *reader, double *value)
{
    char text[4096];

    reader_read(reader, &node->memory_file, text, sizeof text, "/proc/meminfo");
    value[NODE_MEM_TOTAL] = procfs_number(text, "MemTotal:") * KIB;
    value[NODE_MEM_AVAILABLE] = procfs_number(text, "MemAvailable:") * KIB;
    value[NODE_SWAP_TOTAL] = procfs_number(text, "SwapTotal:") * KIB;
    value[NODE_SWAP_USED] = value[NODE_SWAP_TOTAL] - procfs_number(text, "SwapFree:") * KIB;
    reader_read(reader, &node->pressure_file, text, sizeof text, "/proc/pressure/memory");
    rate_update(&node->memory_stalls, procfs_stalled_seconds(text), reader->now);
    value[NODE_MEM_PRESSURE] = 100 * rate_per_second(&node->memory_stalls);
}

void node_read(struct node *node, struct reader *reader, struct snapshot *snapshot)
{
    double *value = snapshot->node;
    char text[128], *end = NULL;

    if (reader_due(reader, &node->name_due, NAME_PERIOD_S)) {
        /* Even the host's /proc gives a container its own name. */
        const bool is_named = reader->root[0] && os_read_line(text, sizeof text, reader->root, "/etc/hostname");

        if (!is_named && !os_read_line(text, sizeof text, reader->root, "/proc/sys/kernel/hostname"))
            os_read_line(text, sizeof text, reader->root, "/etc/hostname");
        TEXT_COPY(node->name, text);
    }
    TEXT_COPY(snapshot->host, node->name);
    reader_read(reader, &node->load_file, text, sizeof text, "/proc/loadavg");
    value[NODE_LOAD] = strtod(text, &end);
    if (end == text)
        value[NODE_LOAD] = NAN;
    reader->newest_pid = procfs_pid(strrchr(text, ' '));
    read_cpus(node, reader, value);
    read_memory(node, reader, value);
    value[NODE_UPTIME] = reader->uptime = reader->dumped ? os_read_number(reader->root, "/proc/uptime") : os_uptime();
    if (!reader->dumped)
        value[NODE_SUSPENDED] = fmax(os_uptime() - os_monotonic(), 0);
}

void node_free(struct node *node, struct reader *reader)
{
    reader_release(reader, &node->stat_file);
    reader_release(reader, &node->load_file);
    reader_release(reader, &node->memory_file);
    reader_release(reader, &node->pressure_file);
    free(node->cpus);
    free(node->numa_nodes);
}

double node_idle_cpus(const struct node *node, const struct cpu_set *cpus)
{
    double idle = NAN;

    for (int cpu = cpu_set_next(cpus, -1); cpu >= 0; cpu = cpu_set_next(cpus, cpu))
        if (cpu_set_has(&node->online, cpu))
            sum_known(&idle, node->cpus[cpu].idle_share);
    return idle;
}

/* Only nodes with CPUs count: the memory of a GPU or a CXL card can be a node of its own. */
static void read_numa_nodes(struct node *node, const char *root)
{
    struct os_dir *dir = os_dir_open(root, "/sys/devices/system/node");
    char list[1024];

    for (const char *name = NULL; (name = os_dir_next(dir));) {
        const char *number = text_after(name, "node");

        if (number && os_read_line(list, sizeof list, root, "/sys/devices/system/node/%s/cpulist", name))
            *APPEND(node->numa_nodes, node->numa_node_count) =
                (struct numa_node){ procfs_pid(number), cpu_set_parse(list) };
    }
    os_dir_close(dir);
    node->numa_read = true;
}

double node_confining_numa(struct node *node, const struct reader *reader, const struct cpu_set *cpus, int memory_node)
{
    if (!node->numa_read)
        read_numa_nodes(node, reader->root);
    if (node->numa_node_count < 2)
        return NAN;

    const size_t count = cpu_set_count(cpus);

    for (size_t i = 0; count > 0 && i < node->numa_node_count; i++) {
        const struct cpu_set common = cpu_set_common(cpus, &node->numa_nodes[i].cpus);

        if (cpu_set_count(&common) == count)
            return node->numa_nodes[i].number;
    }
    return memory_node >= 0 ? (double)memory_node : NAN;
}
