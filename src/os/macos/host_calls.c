#include "os/host_calls.h"

#include "os/clock.h"
#include "os/machine.h"
#include "os/macos/kernel.h"
#include "os/macos/process_arguments.h"

#include <libproc.h>
#include <mach/mach.h>
#include <mach/mach_time.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* The kernel's PROC_PIDLISTTHREADIDS, which is missing from its public header. */
enum { LIST_THREAD_IDS = 28 };
enum { SPARE_PROCESSES = 64, LISTING_TRIES = 3, MOST_THREADS = 1024 };

/* Each call of mach_host_self adds a reference to the port, so it is called once. */
static host_t host_port(void)
{
    static _Atomic host_t port;

    if (!port)
        port = mach_host_self();
    return port;
}

static void read_cpus(struct os_node *out)
{
    host_cpu_load_info_data_t load;
    mach_msg_type_number_t count = HOST_CPU_LOAD_INFO_COUNT;

    out->cpus = macos_number("hw.activecpu");
    getloadavg(&out->load, 1);
    if (host_statistics(host_port(), HOST_CPU_LOAD_INFO, (host_info_t)&load, &count) != KERN_SUCCESS)
        return;
    out->user_time = (double)load.cpu_ticks[CPU_STATE_USER] + load.cpu_ticks[CPU_STATE_NICE];
    out->system_time = load.cpu_ticks[CPU_STATE_SYSTEM];
    out->idle_time = load.cpu_ticks[CPU_STATE_IDLE];
}

static void read_memory(struct os_node *out)
{
    const double level = macos_number("kern.memorystatus_vm_pressure_level");
    vm_statistics64_data_t pages;
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    struct xsw_usage swap;
    size_t size = sizeof swap;

    out->memory_bytes = macos_number("hw.memsize");
    out->memory_pressure = level == 1 ? 0 : level == 2 ? 1 : level == 4 ? 2 : NAN;
    if (host_statistics64(host_port(), HOST_VM_INFO64, (host_info64_t)&pages, &count) == KERN_SUCCESS) {
        /* Activity Monitor's "memory used": applications', wired and compressed. */
        const double used =
            (double)pages.internal_page_count - pages.purgeable_count + pages.wire_count + pages.compressor_page_count;
        const double available = out->memory_bytes - used * (double)vm_kernel_page_size;

        out->available_bytes = available < 0 ? 0 : available;
    }
    if (sysctlbyname("vm.swapusage", &swap, &size, NULL, 0) == 0) {
        out->swap_bytes = (double)swap.xsu_total;
        out->swap_used_bytes = (double)swap.xsu_used;
    }
}

static void read_node(struct os_node *out)
{
    gethostname(out->name, sizeof out->name - 1);
    read_cpus(out);
    read_memory(out);
    out->uptime_s = os_uptime();
    out->suspended_s = fmax(0, out->uptime_s - os_monotonic());
}

/* The caller frees it. Processes may start between asking for the size and asking for the list. */
static struct kinfo_proc *copy_processes(size_t *count)
{
    int name[] = { CTL_KERN, KERN_PROC, KERN_PROC_ALL };
    size_t size = 0;

    for (int i = 0; i < LISTING_TRIES && sysctl(name, sizeof name / sizeof *name, NULL, &size, NULL, 0) == 0; i++) {
        size += SPARE_PROCESSES * sizeof(struct kinfo_proc);

        struct kinfo_proc *all = malloc(size);

        if (all && sysctl(name, sizeof name / sizeof *name, all, &size, NULL, 0) == 0) {
            *count = size / sizeof *all;
            return all;
        }
        free(all);
    }
    return NULL;
}

static bool list_processes(void (*found)(void *, const struct os_process *), void *context)
{
    size_t count = 0;
    struct kinfo_proc *all = copy_processes(&count);

    if (!all)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct os_process process = { .pid = all[i].kp_proc.p_pid, .ppid = all[i].kp_eproc.e_ppid, .threads = NAN };

        memcpy(process.name, all[i].kp_proc.p_comm, MAXCOMLEN);
        found(context, &process);
    }
    free(all);
    return true;
}

/* A task's times are in the timer's ticks: nanoseconds on Intel, but 125/3 of them on Apple silicon. */
static double seconds_of_ticks(uint64_t ticks)
{
    mach_timebase_info_data_t base;

    return mach_timebase_info(&base) == KERN_SUCCESS ? (double)ticks * base.numer / base.denom / 1e9 : NAN;
}

/* Under Rosetta the kernel's ticks are not those that this process is told of. */
static bool is_translated(void)
{
    static _Atomic int translated = -1;

    if (translated < 0)
        translated = macos_number("sysctl.proc_translated") == 1;
    return translated;
}

static void read_use(int pid, struct os_process_use *out)
{
    struct kinfo_proc process;
    struct proc_taskinfo task;
    struct rusage_info_v2 usage;

    if (!macos_process(pid, &process))
        return;
    out->start = macos_process_start(&process);
    out->state = (char)(process.kp_proc.p_stat == SSTOP ? 'T' : process.kp_proc.p_stat == SZOMB ? 'Z' : 0);
    if (proc_pidinfo(pid, PROC_PIDTASKINFO, 0, &task, sizeof task) != (int)sizeof task)
        return;
    out->cpu_s = is_translated() ? NAN : seconds_of_ticks(task.pti_total_user + task.pti_total_system);
    out->resident_bytes = (double)task.pti_resident_size;
    out->threads = task.pti_threadnum;
    out->major_faults = (uint32_t)task.pti_pageins;
    if (proc_pid_rusage(pid, RUSAGE_INFO_V2, (rusage_info_t *)&usage) != 0)
        return;
    /* The footprint has its Metal buffers, which the resident size leaves out; and that has mapped files. */
    out->resident_bytes = fmax(out->resident_bytes, (double)usage.ri_phys_footprint);
    out->fetched_bytes = (double)usage.ri_diskio_bytesread;
    out->stored_bytes = (double)usage.ri_diskio_byteswritten;
}

/* With less room than it needs, the kernel gives the end of the block and not its start. */
static void read_arguments(int pid, struct os_process_identity *out)
{
    int name[] = { CTL_KERN, KERN_PROCARGS2, pid };
    const double most = macos_number("kern.argmax");
    size_t size = most > 0 ? (size_t)most : 0;
    char *block = size ? malloc(size) : NULL;

    if (block && sysctl(name, sizeof name / sizeof *name, block, &size, NULL, 0) == 0)
        out->length = process_arguments(out->arguments, sizeof out->arguments, block, size);
    free(block);
    /* Of another user's process, only the path is told. */
    if (out->length == 0 && proc_pidpath(pid, out->arguments, sizeof out->arguments) > 0)
        out->length = strlen(out->arguments) + 1;
}

static void read_identity(int pid, struct os_process_identity *out)
{
    struct kinfo_proc process;
    struct os_user user;

    if (!macos_process(pid, &process))
        return;
    if (os_look_up_user(process.kp_eproc.e_pcred.p_ruid, &user))
        snprintf(out->user, sizeof out->user, "%s", user.name);
    else
        snprintf(out->user, sizeof out->user, "%u", process.kp_eproc.e_pcred.p_ruid);
    out->leads_terminal = process.kp_eproc.e_flag & EPROC_SLEADER && process.kp_eproc.e_flag & EPROC_CTTY;
    read_arguments(pid, out);
}

/* A thread's times, unlike its task's, are nanoseconds on every Mac. */
static size_t read_threads(int pid, struct os_thread_use *out, size_t room)
{
    uint64_t ids[MOST_THREADS];
    const int bytes = proc_pidinfo(pid, LIST_THREAD_IDS, 0, ids, sizeof ids);
    size_t count = 0;

    for (int i = 0; i < bytes / (int)sizeof *ids && count < room; i++) {
        struct proc_threadinfo thread;

        if (proc_pidinfo(pid, PROC_PIDTHREADID64INFO, ids[i], &thread, sizeof thread) != (int)sizeof thread)
            continue;
        out[count] =
            (struct os_thread_use){ ids[i], (double)(thread.pth_user_time + thread.pth_system_time) / 1e9, "" };
        memcpy(out[count++].name, thread.pth_name, sizeof out->name - 1);
    }
    return count;
}

const struct os_host_calls os_host_calls = {
    .read_node = read_node,
    .list_processes = list_processes,
    .read_use = read_use,
    .read_identity = read_identity,
    .read_threads = read_threads,
};
