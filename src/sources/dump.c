#include "sources/dump.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/tree.h"
#include "sources/drm/sensors.h"
#include "sources/drm/usage.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 256 * 1024 };

/* Each list is of shell patterns, apart by spaces. */
static const char MACHINE_FILES[] = "proc/stat proc/meminfo proc/loadavg proc/uptime proc/sys/kernel/osrelease "
                                    "sys/module/amdgpu/version sys/class/kfd/kfd/proc/*/vram_* "
                                    "sys/class/kfd/kfd/topology/nodes/*/gpu_id "
                                    "sys/class/kfd/kfd/topology/nodes/*/properties";
static const char PROCESS_FILES[] = "comm stat statm status";
/* These are answered from the kernel's memory. */
static const char PASSIVE_FILES[] =
    "uevent vendor device class revision numa_node aer_dev_* power/control "
    "power/runtime_status power/runtime_usage power/autosuspend_delay_ms of_node/compatible "
    "drm/renderD*/dev drm/renderD*/uevent hwmon/hwmon*/name hwmon/hwmon*/*_label";
static const char LINK_FILES[] = "current_link_* max_link_*";
static const char DEVICE_FILES[] =
    "product_name *_busy_percent mem_info_*_used mem_info_*_total gpu_metrics pp_dpm_sclk pp_dpm_mclk pp_dpm_pcie "
    "power_dpm_force_performance_level pcie_replay_count xgmi_num_links ras/*_err_count npu_busy_time_us "
    "devfreq/*/cur_freq devfreq/*/max_freq hwmon/hwmon*/*_input hwmon/hwmon*/*_average hwmon/hwmon*/*_crit "
    "hwmon/hwmon*/*_emergency hwmon/hwmon*/power?_cap* hwmon/hwmon*/power?_*max hwmon/hwmon*/pwm? "
    "tile*/physical_vram_size_bytes tile*/gt*/freq0/*_freq tile*/gt*/freq0/throttle/* tile*/gt*/gtidle/idle_*";
static const char NODE_FILES[] = "gt_*_freq_mhz gt/gt*/rps_*_freq_mhz gt/gt*/throttle_reason_* gt/gt*/rc6_residency_ms "
                                 "power/rc6_residency_ms card*-*/enabled card*-*/dpms";

/* Lines of otherwise harmless files that identify a unit, or that a program chose. */
static const char *const private_lines[] = { "unique_id ", "hive_id ", "drm-client-name:" };

struct dump {
    const char *root, *directory;
    int error; /* the first */
    char bytes[LARGEST_FILE];
};

static void note_result(struct dump *dump, bool succeeded)
{
    if (!succeeded && !dump->error)
        dump->error = errno;
}

static size_t drop_private_lines(char *bytes, size_t length)
{
    size_t kept = 0;

    for (size_t at = 0, line = 0; at < length; at += line) {
        const char *end = memchr(bytes + at, '\n', length - at);
        bool is_private = false;

        line = end ? (size_t)(end - (bytes + at)) + 1 : length - at;
        for (size_t i = 0; i < COUNT_OF(private_lines); i++)
            is_private |= text_after(bytes + at, private_lines[i]) != NULL;
        if (!is_private) {
            memmove(bytes + kept, bytes + at, line);
            kept += line;
        }
    }
    return kept;
}

/* A file that cannot be read is left out, and so reads as unknown again. */
static void copy_file(struct dump *dump, const char *path)
{
    const long length = os_read(dump->bytes, sizeof dump->bytes, dump->root, "%s", path);

    if (length >= 0)
        note_result(dump, os_tree_write(dump->directory, path, dump->bytes, drop_private_lines(dump->bytes, length)));
}

/* The pattern ends at a space or at the end of the string. */
static void copy_pattern(struct dump *dump, const char *directory, const char *pattern)
{
    const int length = (int)strcspn(pattern, "/ ");
    char part[64], path[OS_PATH_SIZE];

    TEXT_FORMAT(part, "%.*s", length, pattern);

    const bool is_plain = !strpbrk(part, "*?");
    struct os_dir *dir = is_plain ? NULL : os_dir_open(dump->root, "%s", directory);

    for (const char *name = is_plain ? part : os_dir_next(dir); name; name = os_dir_next(dir)) {
        if (fnmatch(part, name, 0) != 0)
            continue;
        TEXT_FORMAT(path, "%s/%s", directory, name);
        if (pattern[length] == '/')
            copy_pattern(dump, path, pattern + length + 1);
        else
            copy_file(dump, path);
    }
    os_dir_close(dir);
}

static void copy_files(struct dump *dump, const char *directory, const char *patterns)
{
    for (; *patterns; patterns += strcspn(patterns, " "), patterns += *patterns == ' ')
        copy_pattern(dump, directory, patterns);
}

/* Gives where a path leads, and makes it lead there in the copy too: the bridges above a card are found that way. */
static void copy_link(struct dump *dump, const char *path, char real[OS_PATH_SIZE])
{
    if (!os_resolve(real, OS_PATH_SIZE, dump->root, "%s", path))
        text_copy(real, OS_PATH_SIZE, path);
    else if (!text_equal(path, real))
        note_result(dump, os_tree_link(dump->directory, path, real));
}

static void copy_card(struct dump *dump, const struct card *card, bool asleep)
{
    char node[OS_PATH_SIZE], device[OS_PATH_SIZE], path[OS_PATH_SIZE];

    copy_link(dump, card->dir, node);
    TEXT_FORMAT(path, "%s/device", node);
    copy_link(dump, path, device);
    copy_files(dump, node, "dev uevent");
    if (!asleep) {
        copy_files(dump, node, NODE_FILES);
        copy_files(dump, device, DEVICE_FILES);
    }
    do {
        copy_files(dump, device, PASSIVE_FILES);
        if (!asleep)
            copy_files(dump, device, LINK_FILES);
    } while (pcie_climb(device));
}

static void copy_process(struct dump *dump, const struct scanned_process *process)
{
    char path[OS_PATH_SIZE], target[OS_PATH_SIZE];
    bool is_client = false;

    for (size_t i = 0; i < process->descriptor_count; i++) {
        const struct descriptor *descriptor = &process->descriptors[i];

        if (!descriptor->has_client)
            continue;
        is_client = true;
        TEXT_FORMAT(path, "/proc/%d/fdinfo/%d", process->pid, descriptor->fd);
        copy_file(dump, path);
        TEXT_FORMAT(path, "/proc/%d/fd/%d", process->pid, descriptor->fd);
        TEXT_FORMAT(target, "/dev/%s/%s", text_after(descriptor->node, "accel") ? "accel" : "dri", descriptor->node);
        if (descriptor->node[0])
            note_result(dump, os_tree_link(dump->directory, path, target));
    }
    TEXT_FORMAT(path, "/proc/%d", process->pid);
    if (is_client || os_exists(dump->root, "/sys/class/kfd/kfd/proc/%d", process->pid))
        copy_files(dump, path, PROCESS_FILES);
}

static void copy_cards_and_clients(struct dump *dump, const struct card *cards, size_t count)
{
    struct card_usage *usages = alloc_zeroed(count, sizeof *usages);
    struct card_usage **each = alloc_zeroed(count, sizeof *each);
    struct usage usage = { .scan.root = dump->root };
    struct pulse pulse = { 0 };

    for (size_t i = 0; i < count; i++) {
        usages[i] = (struct card_usage){ .card = &cards[i], .present = true, .undisturbed = card_is_asleep(&cards[i]) };
        each[i] = &usages[i];
        copy_card(dump, &cards[i], usages[i].undisturbed);
    }
    while (!usage.scan.swept)
        usage_update(&usage, each, count, &pulse);
    for (size_t i = 0; i < usage.scan.count; i++)
        copy_process(dump, &usage.scan.processes[i]);

    usage_free(&usage);
    for (size_t i = 0; i < count; i++)
        free(usages[i].processes);
    free(each);
    free(usages);
}

bool dump_tree(const char *root, const char *directory, char *error, size_t size)
{
    if (!directory[0] || !os_tree_begin(directory)) {
        text_format(error, size, "cannot dump into '%s': %s", directory,
                    !directory[0] || errno == ENOTEMPTY ? "give a new or empty directory" : strerror(errno));
        return false;
    }

    struct dump *dump = alloc_zeroed(1, sizeof *dump);
    struct card *cards = NULL;
    size_t count = 0;

    dump->root = root;
    dump->directory = directory;
    copy_files(dump, "", MACHINE_FILES);
    cards_find(root, &cards, &count);
    if (count > 0)
        copy_cards_and_clients(dump, cards, count);

    const int reason = dump->error;

    if (reason)
        text_format(error, size, "the dump in '%s' is incomplete: %s", directory, strerror(reason));
    free(cards);
    free(dump);
    return !reason;
}
