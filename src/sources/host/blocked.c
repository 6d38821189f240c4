#include "sources/host/blocked.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/machine.h"
#include "sources/host/threads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { YAMA_OFF = 0, YAMA_ADMIN_ONLY = 2 };

/* Starts of words in kernel function names. The first match counts; no storage means a wait for something else. */
static const struct {
    const char *part, *storage;
} wait_channels[] = {
    { "request_wait_answer", "fuse" },
    { "fuse_dev", NULL }, /* the file system's own daemon, waiting for work */
    { "fuse_", "fuse" },
    { "nfs", "nfs" },
    { "pnfs", "nfs" },
    { "rpc_wait", "nfs" },
    { "ptlrpc", "lustre" },
    { "cl_sync_io", "lustre" },
    { "osc_", "lustre" },
    { "ceph", "ceph" },
    { "cifs", "smb" },
    { "cxiWait", "gpfs" },
    { "p9_", "9p" },
    { "blk", "disk" },
    { "bio_", "disk" },
    { "dio_", "disk" },
    { "ext4", "disk" },
    { "jbd2", "disk" },
    { "xfs", "disk" },
    { "btrfs", "disk" },
    { "rq_qos", "disk" },
    { "on_buffer", "disk" },
    /* The page cache serves every file system. */
    { "folio_wait", "" },
    { "on_page", "" },
    { "lock_page", "" },
    { "io_schedule", "" },
    { "dirty_pages", "" },
    /* GPU drivers, locks, vfork and the freezer also sleep uninterruptibly. */
    { "os_acquire", NULL },
    { "_nv", NULL },
    { "nv_", NULL },
    { "uvm_", NULL },
    { "fence", NULL },
    { "drm_", NULL },
    { "amdgpu", NULL },
    { "kfd_", NULL },
    { "rwsem", NULL },
    { "mmap", NULL },
    { "clone", NULL },
    { "fork", NULL },
    { "vfork", NULL },
    { "kernfs", NULL },
    { "refrigerator", NULL },
};

static bool starts_a_word(const char *name, const char *part)
{
    for (const char *at = name; (at = strstr(at, part)); at++)
        if (at == name || at[-1] == '_' || *at == '_')
            return true;
    return false;
}

const char *blocked_on_storage(char state, const char *wait_channel, double traffic)
{
    const bool named = wait_channel[0] && wait_channel[0] != '0';

    for (size_t i = 0; named && i < COUNT_OF(wait_channels); i++) {
        const char *storage = wait_channels[i].storage;

        if (starts_a_word(wait_channel, wait_channels[i].part))
            return state == 'D' || (storage && storage[0]) ? storage : NULL;
    }
    return state == 'D' && (!named || traffic > 0) ? "" : NULL;
}

static bool is_terminal(const char *root, int pid, int descriptor)
{
    char path[64];

    os_read_link(path, sizeof path, root, "/proc/%d/fd/%d", pid, descriptor);
    return text_after(path, "/dev/pts/") || text_after(path, "/dev/tty");
}

/* Yama writes each refusal to the kernel log, so the file that needs a debugger's rights is not even tried without
 * them. */
static bool may_read_system_call(const char *root)
{
    const double scope = os_read_number(root, "/proc/sys/kernel/yama/ptrace_scope");

    return !(scope > (os_is_root() ? YAMA_ADMIN_ONLY : YAMA_OFF));
}

static bool look_for_terminal_read(const struct process *process, const char *root)
{
    char channel[64], call[256], *rest = NULL;

    os_read_line(channel, sizeof channel, root, "/proc/%d/wchan", process->pid);
    if (strstr(channel, "tty_read"))
        return true;
    if (strstr(channel, "futex") || strstr(channel, "sleep"))
        return false;
    if (may_read_system_call(root) && os_read_line(call, sizeof call, root, "/proc/%d/syscall", process->pid)) {
        const long number = strtol(call, &rest, 10);
        const int descriptor = rest > call ? os_awaited_descriptor(number, strtoul(rest, NULL, 16)) : -1;

        return descriptor >= 0 && is_terminal(root, process->pid, descriptor);
    }
    /* Less sure, as a read from a socket also sleeps there. */
    return text_equal(channel, "wait_woken") && is_terminal(root, process->pid, 0);
}

double blocked_on_terminal(struct process *process, const struct reader *reader)
{
    const double rest = threads_main_rest(process);

    if (process->threads.readings < 2)
        return NAN;
    if (process->stat.state != 'S' || isnan(rest))
        return false;
    if (!process->terminal_checked || rest != process->terminal_checked_rest)
        process->reads_terminal = look_for_terminal_read(process, reader->root);
    process->terminal_checked = true;
    process->terminal_checked_rest = rest;
    return process->reads_terminal;
}
