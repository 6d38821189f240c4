/* ROCm processes. Their work goes through /dev/kfd and is missing from fdinfo, but sysfs lists them, for any user. */
#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"
#include "sources/drm/usage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define KFD "/sys/class/kfd/kfd"

/* A GPU, or a partition of one. */
struct kfd_node {
    double gpu_id;
    struct card_usage *card;
};

static unsigned long property(const char *properties, const char *key)
{
    const char *found = strstr(properties, key);

    return found ? strtoul(found + strlen(key), NULL, 10) : 0;
}

static struct card_usage *card_of_node(const char *properties, struct card_usage *const *cards, size_t count)
{
    const unsigned long location = property(properties, "\nlocation_id ");
    char slot[PCI_SIZE], render_node[NODE_NAME_SIZE];

    /* Partitions put their number where the PCI function would be. */
    TEXT_FORMAT(slot, "%04lx:%02lx:%02lx.", property(properties, "\ndomain "), location >> 8 & 0xff,
                location >> 3 & 0x1f);
    TEXT_FORMAT(render_node, "renderD%lu", property(properties, "\ndrm_render_minor "));
    for (size_t i = 0; i < count; i++)
        if (cards[i]->present && text_equal(cards[i]->card->render_node, render_node))
            return cards[i];
    for (size_t i = 0; i < count; i++)
        if (cards[i]->present && text_after(cards[i]->card->identity.pci, slot))
            return cards[i];
    return NULL;
}

static void read_topology(struct usage *usage, struct card_usage *const *cards, size_t count)
{
    const char *root = usage->scan.root;
    struct os_dir *dir = os_dir_open(root, KFD "/topology/nodes");

    for (const char *name = NULL; (name = os_dir_next(dir));) {
        struct kfd_node node = { .gpu_id = os_read_number(root, KFD "/topology/nodes/%s/gpu_id", name) };
        char properties[4096] = "\n";

        os_read(properties + 1, sizeof properties - 1, root, KFD "/topology/nodes/%s/properties", name);
        node.card = card_of_node(properties, cards, count);
        if (node.gpu_id > 0 && node.card)
            *APPEND(usage->kfd_nodes, usage->kfd_node_count) = node;
    }
    os_dir_close(dir);
}

/* KFD gives the host's pids, which in a container may be those of other processes. */
static bool pids_are_the_hosts(const char *root)
{
    char name[64];

    return root[0] || !os_read_link(name, sizeof name, root, "/proc/self/ns/pid") ||
           text_equal(name, "pid:[4026531836]");
}

static void read_process(struct usage *usage, int pid)
{
    for (size_t i = 0; i < usage->kfd_node_count; i++) {
        const struct kfd_node *node = &usage->kfd_nodes[i];
        const double bytes = os_read_number(usage->scan.root, KFD "/proc/%d/vram_%.0f", pid, node->gpu_id);

        if (bytes >= 0) {
            struct process_usage *process = usage_of(node->card, pid);

            process->rocm = true;
            process->rocm_bytes = fmax(process->rocm_bytes, 0) + bytes;
        }
    }
}

void kfd_update(struct usage *usage, struct card_usage *const *cards, size_t count)
{
    struct os_dir *dir = os_dir_open(usage->scan.root, KFD "/proc");
    const bool trusted = dir && pids_are_the_hosts(usage->scan.root);

    for (const char *name = NULL; (name = os_dir_next(dir));) {
        const int pid = scan_number(name);
        const struct scanned_process *seen = scan_process(&usage->scan, pid);

        if (pid <= 0 || !(trusted || (seen && seen->descriptor_count > 0)))
            continue;
        if (usage->kfd_node_count == 0)
            read_topology(usage, cards, count);
        read_process(usage, pid);
    }
    os_dir_close(dir);
}

void kfd_forget(struct usage *usage)
{
    free(usage->kfd_nodes);
    usage->kfd_nodes = NULL;
    usage->kfd_node_count = 0;
}
