#include "sources/host/peer_path.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PERIOD_S = 600, CONFIG_SIZE = 4096, EXTENDED_START = 0x100, MOST_CAPABILITIES = 480 };
enum { CAPABILITY_ACS = 0x0d, ACS_CONTROL_AT = 6, ACS_REDIRECT_REQUESTS = 0x04, ACS_REDIRECT_COMPLETIONS = 0x08 };

/* The bridges already counted, which GPUs share. */
struct bridges {
    char (*addresses)[PCI_SIZE];
    size_t count;
    double redirecting;
};

static size_t word_at(const unsigned char *config, size_t at)
{
    return config[at] | (size_t)config[at + 1] << 8;
}

double peer_path_redirects(const unsigned char *config, size_t length)
{
    size_t at = EXTENDED_START;

    if (length < EXTENDED_START)
        return NAN;
    /* Each capability starts with 16 bits of id, 4 of version and 12 that lead to the next. */
    for (int seen = 0; seen < MOST_CAPABILITIES && at >= EXTENDED_START && at + ACS_CONTROL_AT + 2 <= length; seen++) {
        if (word_at(config, at) == CAPABILITY_ACS)
            return (word_at(config, at + ACS_CONTROL_AT) & (ACS_REDIRECT_REQUESTS | ACS_REDIRECT_COMPLETIONS)) != 0;
        at = word_at(config, at + 2) >> 4 & ~(size_t)3;
    }
    return 0;
}

static double bridge_redirects(const char *root, const char *bridge)
{
    char status[32], config[CONFIG_SIZE + 1];

    /* Reading a sleeping device's configuration wakes it. */
    if (os_read_line(status, sizeof status, root, "%s/power/runtime_status", bridge) && text_after(status, "suspend"))
        return NAN;

    const long length = os_read(config, sizeof config, root, "%s/config", bridge);

    return peer_path_redirects((const unsigned char *)config, length > 0 ? (size_t)length : 0);
}

static bool is_new_bridge(struct bridges *bridges, const char *address)
{
    for (size_t i = 0; i < bridges->count; i++)
        if (text_equal(bridges->addresses[i], address))
            return false;
    text_copy(*APPEND(bridges->addresses, bridges->count), PCI_SIZE, address);
    return true;
}

/* A device's real path names the bridges above it. */
static void count_bridges(struct bridges *bridges, const struct reader *reader, const struct gpu *gpu)
{
    char path[OS_PATH_SIZE], address[PCI_SIZE];

    if (!os_resolve(path, sizeof path, reader->root, "/sys/bus/pci/devices/%s", gpu->pci))
        return;
    for (char *slash = strrchr(path, '/'); slash && slash > path; slash = strrchr(path, '/')) {
        *slash = '\0';
        if (!pci_normalize(address, strrchr(path, '/') + 1) || !is_new_bridge(bridges, address))
            break;
        sum_known(&bridges->redirecting, bridge_redirects(reader->root, path));
        pulse_beat(reader->pulse);
    }
}

static double iommu_translates(const char *root, const struct gpu *gpu)
{
    char type[32];

    if (os_read_line(type, sizeof type, root, "/sys/bus/pci/devices/%s/iommu_group/type", gpu->pci))
        return text_after(type, "DMA") != NULL;
    /* Older kernels show the group but not its type. */
    if (os_exists(root, "/sys/bus/pci/devices/%s/iommu_group", gpu->pci) ||
        !os_exists(root, "/sys/bus/pci/devices/%s", gpu->pci))
        return NAN;
    return 0;
}

static void survey(struct peer_path *path, const struct reader *reader, const struct snapshot *snapshot)
{
    struct bridges bridges = { .redirecting = NAN };

    path->iommu_translating = NAN;
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = &snapshot->gpus[i];

        if (!gpu->pci[0])
            continue;
        path->iommu_translating = fmax(path->iommu_translating, iommu_translates(reader->root, gpu));
        /* Configuration space is slow to read, a word at a time, so the first frame does not wait for it. */
        if (snapshot->gpu_count > 1 && gpu->state == GPU_OK && (reader->tick > 1 || reader->dumped))
            count_bridges(&bridges, reader, gpu);
    }
    path->redirecting_bridges = bridges.redirecting;
    free(bridges.addresses);
}

void peer_path_read(struct peer_path *path, const struct reader *reader, struct snapshot *snapshot)
{
    if (reader_due(reader, &path->due, reader->tick == 1 ? 0 : PERIOD_S) || path->gpu_count != snapshot->gpu_count)
        survey(path, reader, snapshot);
    path->gpu_count = snapshot->gpu_count;
    snapshot->node[NODE_IOMMU] = path->iommu_translating;
    snapshot->node[NODE_ACS] = path->redirecting_bridges;
}
