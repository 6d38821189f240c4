#include "sources/drm/card.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { UEVENT_SIZE = 2048, MI300A = 0x74a0 };

static const struct class
{
    const char *dir, *prefix;
} classes[] = { { "/sys/class/drm", "card" }, { "/sys/class/accel", "accel" } };

static const char *const driver_names[] = {
    [DRIVER_AMDGPU] = "amdgpu", [DRIVER_RADEON] = "radeon", [DRIVER_I915] = "i915", [DRIVER_XE] = "xe"
};

/* NVIDIA's own driver is read through NVML. The rest only drive a screen, real or virtual, or are a card's partition.
 */
static const char *const skipped_drivers[] = {
    "nvidia", "ast",    "mgag200",   "hibmc",  "simple", "efi",  "vesa", "ofdrm", "bochs", "cirrus", "qxl",
    "virtio", "vmwgfx", "vboxvideo", "hyperv", "vkms",   "vgem", "faux", "evdi",  "udl",   "gud",    "amdgpu_xcp",
};

static const struct {
    unsigned id;
    const char *vendor;
} pci_vendors[] = { { 0x1002, "amd" }, { 0x1022, "amd" }, { 0x8086, "intel" }, { 0x10de, "nvidia" } };

static const struct {
    const char *driver, *vendor;
} driver_vendors[] = {
    { "amd", "amd" },     { "radeon", "amd" },      { "i915", "intel" },          { "xe", "intel" },
    { "intel", "intel" }, { "nouveau", "nvidia" },  { "msm", "qualcomm" },        { "adreno", "qualcomm" },
    { "pan", "arm" },     { "lima", "arm" },        { "v3d", "broadcom" },        { "vc4", "broadcom" },
    { "asahi", "apple" }, { "etnaviv", "vivante" }, { "powervr", "imagination" },
};

/* The device ids of the GPUs in AMD's processors. */
static const struct {
    unsigned first, last;
} apu_ids[] = { { 0x1114, 0x1114 }, { 0x1300, 0x16ff }, { 0x1900, 0x1902 }, { 0x9610, 0x99ff } };

/* Files that give a driver away, in a tree that does not name it. */
static const struct {
    const char *file;
    enum card_driver driver;
} driver_signs[] = { { "device/gpu_busy_percent", DRIVER_AMDGPU },
                     { "device/gpu_metrics", DRIVER_AMDGPU },
                     { "device/tile0", DRIVER_XE },
                     { "gt_act_freq_mhz", DRIVER_I915 },
                     { "gt/gt0", DRIVER_I915 } };

/* Whether name is prefix and a number: "card1", but not its connector "card1-DP-1". */
static bool is_numbered(const char *name, const char *prefix)
{
    const char *number = text_after(name, prefix);

    return number && *number && strlen(name) < NODE_NAME_SIZE && !number[strspn(number, "0123456789")];
}

uint64_t cards_fingerprint(const char *root)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        struct os_dir *dir = os_dir_open(root, "%s", classes[i].dir);

        for (const char *name = NULL; (name = os_dir_next(dir));) {
            uint64_t hash = 0;

            while (*name)
                hash = (hash ^ (unsigned char)*name++) * UINT64_C(0x100000001b3);
            sum += hash;
        }
        os_dir_close(dir);
    }
    return sum;
}

bool card_find_entry(const struct card *card, const char *directory, const char *prefix, char *out, size_t size)
{
    struct os_dir *dir = os_dir_open(card->root, "%s/%s", card->device, directory);

    out[0] = '\0';
    for (const char *name = NULL; !out[0] && (name = os_dir_next(dir));)
        if (text_after(name, prefix))
            text_format(out, size, "%s/%s/%s", card->device, directory, name);
    os_dir_close(dir);
    return out[0];
}

static bool uevent_value(char *out, size_t size, const char *uevent, const char *key)
{
    for (const char *line = uevent; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *value = text_after(line, key);

        if (value) {
            text_clean(out, size, value, strcspn(value, "\r\n"));
            return out[0];
        }
    }
    return false;
}

static void link_name(char *out, size_t size, const char *root, const char *directory, const char *link)
{
    char target[OS_PATH_SIZE];

    os_read_link(target, sizeof target, root, "%s/%s", directory, link);
    text_copy(out, size, strrchr(target, '/') ? strrchr(target, '/') + 1 : target);
}

static unsigned read_id(const struct card *card, const char *file)
{
    const double id = os_read_number(card->root, "%s/%s", card->device, file);

    return id > 0 && id <= UINT16_MAX ? (unsigned)id : 0;
}

static void read_address(struct card *card, const char *uevent)
{
    struct gpu *gpu = &card->identity;
    char text[64] = "", path[OS_PATH_SIZE];
    char *end = NULL;

    if (!uevent_value(text, sizeof text, uevent, "PCI_SLOT_NAME=") &&
        os_resolve(path, sizeof path, card->root, "%s", card->device) && strrchr(path, '/'))
        TEXT_COPY(text, strrchr(path, '/') + 1);
    /* A platform device has no address, so its name on the bus is its identity. */
    if (!strchr(text, '.') || !pci_normalize(gpu->pci, text))
        TEXT_FORMAT(gpu->uuid, "platform:%s", text[0] && !text_equal(text, "device") ? text : card->node);

    if (uevent_value(text, sizeof text, uevent, "PCI_ID=")) {
        card->vendor_id = strtoul(text, &end, 16) & UINT16_MAX;
        card->device_id = *end == ':' ? strtoul(end + 1, NULL, 16) & UINT16_MAX : 0;
    } else {
        card->vendor_id = read_id(card, "vendor");
        card->device_id = read_id(card, "device");
    }
}

static const char *vendor_of(const struct card *card)
{
    for (size_t i = 0; i < COUNT_OF(pci_vendors); i++)
        if (pci_vendors[i].id == card->vendor_id)
            return pci_vendors[i].vendor;
    for (size_t i = 0; i < COUNT_OF(driver_vendors); i++)
        if (text_after(card->identity.driver, driver_vendors[i].driver))
            return driver_vendors[i].vendor;
    return "";
}

static bool is_accelerator(const struct card *card)
{
    return text_after(card->node, "accel");
}

static bool does_work(const struct card *card)
{
    for (size_t i = 0; i < COUNT_OF(skipped_drivers); i++)
        if (text_after(card->identity.driver, skipped_drivers[i]))
            return false;
    return card->driver != DRIVER_OTHER || card->render_node[0] || is_accelerator(card) ||
           !os_exists(card->root, "%s/drm", card->device);
}

/* One that is newer than the list of ids is known by its northbridge rail. */
static bool is_apu(const struct card *card)
{
    char hwmon[OS_PATH_SIZE], label[16] = "";

    for (size_t i = 0; i < COUNT_OF(apu_ids); i++)
        if (card->device_id >= apu_ids[i].first && card->device_id <= apu_ids[i].last)
            return true;
    if (card_find_entry(card, "hwmon", "hwmon", hwmon, sizeof hwmon))
        os_read_line(label, sizeof label, card->root, "%s/in1_label", hwmon);
    return text_equal(label, "vddnb");
}

/* Intel's integrated GPU has had one address since it began. */
static bool is_integrated(const struct card *card)
{
    if (card_is_intel(card))
        return text_after(card->identity.pci, "0000:00:02.");
    return card->driver == DRIVER_AMDGPU || card->driver == DRIVER_RADEON ? is_apu(card) : !card->identity.pci[0];
}

static bool is_npu(const struct card *card)
{
    static const char *const drivers[] = { "intel_vpu", "ivpu", "amdxdna" };

    return !card->identity.pci[0] || text_index(card->identity.driver, drivers, COUNT_OF(drivers)) >= 0;
}

static void read_kind(struct card *card)
{
    double *value = card->identity.value;
    const double numa_node = os_read_number(card->root, "%s/numa_node", card->device);

    value[GPU_NUMA_NODE] = numa_node >= 0 ? numa_node : NAN;
    /* An NPU is neither the weak GPU that work should leave, nor the strong one that it should move to. */
    if (is_accelerator(card)) {
        value[GPU_UNIFIED_MEMORY] = is_npu(card) ? 1 : NAN;
        return;
    }
    value[GPU_INTEGRATED] = is_integrated(card);
    value[GPU_UNIFIED_MEMORY] =
        value[GPU_INTEGRATED] != 0 || (card->driver == DRIVER_AMDGPU && card->device_id == MI300A);
}

static bool read_driver(struct card *card, const char *uevent)
{
    struct gpu *gpu = &card->identity;

    if (!uevent_value(gpu->driver, sizeof gpu->driver, uevent, "DRIVER="))
        link_name(gpu->driver, sizeof gpu->driver, card->root, card->device, "driver");
    for (size_t i = 0; !gpu->driver[0] && i < COUNT_OF(driver_signs); i++)
        if (os_exists(card->root, "%s/%s", card->dir, driver_signs[i].file))
            TEXT_COPY(gpu->driver, driver_names[driver_signs[i].driver]);

    const int driver = text_index(gpu->driver, driver_names, COUNT_OF(driver_names));

    card->driver = driver < 0 ? DRIVER_OTHER : (enum card_driver)driver;
    return gpu->driver[0];
}

static bool describe(struct card *card, const char *root, const struct class *class, const char *node)
{
    struct gpu *gpu = &card->identity;
    char uevent[UEVENT_SIZE], path[OS_PATH_SIZE];

    *card = (struct card){ .root = root };
    gpu_init(gpu);
    TEXT_COPY(card->node, node);
    TEXT_FORMAT(card->dir, "%s/%s", class->dir, node);
    TEXT_FORMAT(card->device, "%s/device", card->dir);
    os_read(uevent, sizeof uevent, root, "%s/uevent", card->device);
    if (!read_driver(card, uevent))
        return false;
    if (card_find_entry(card, "drm", "renderD", path, sizeof path))
        TEXT_COPY(card->render_node, strrchr(path, '/') + 1);
    if (!does_work(card))
        return false;
    read_address(card, uevent);
    TEXT_COPY(gpu->vendor, vendor_of(card));
    read_kind(card);

    /* A driver that comes with the kernel has no version of its own. */
    if (os_read_line(path, sizeof path, root, "/sys/module/%s/version", gpu->driver) ||
        os_read_line(path, sizeof path, root, "/proc/sys/kernel/osrelease"))
        TEXT_COPY(gpu->driver_version, path);
    return true;
}

static int by_address(const void *left, const void *right)
{
    const struct card *a = left, *b = right;
    int order = is_accelerator(a) - is_accelerator(b);

    order = order ? order : strcmp(a->identity.uuid, b->identity.uuid);
    order = order ? order : strcmp(a->identity.pci, b->identity.pci);
    return order ? order : strcmp(a->node, b->node);
}

void cards_find(const char *root, struct card **cards, size_t *count)
{
    size_t kept = 0;

    for (const struct class *class = classes; class < classes + COUNT_OF(classes); class ++) {
        struct os_dir *dir = os_dir_open(root, "%s", class->dir);
        struct card card;

        for (const char *name = NULL; *count < MAX_GPUS && (name = os_dir_next(dir));)
            if (is_numbered(name, class->prefix) && describe(&card, root, class, name))
                *APPEND(*cards, *count) = card;
        os_dir_close(dir);
    }
    if (*count > 1)
        qsort(*cards, *count, sizeof **cards, by_address);
    /* A card that is split into partitions can have a node for each. */
    for (size_t i = 0; i < *count; i++)
        if (kept == 0 || !card_is_same(&(*cards)[kept - 1], &(*cards)[i]))
            (*cards)[kept++] = (*cards)[i];
    *count = kept;
}

bool card_is_same(const struct card *a, const struct card *b)
{
    return text_equal(a->identity.pci, b->identity.pci) && text_equal(a->identity.uuid, b->identity.uuid);
}

bool card_is_asleep(const struct card *card)
{
    char status[32];

    os_read_line(status, sizeof status, card->root, "%s/power/runtime_status", card->device);
    return text_equal(status, "suspended") || text_equal(status, "suspending");
}

bool card_is_intel(const struct card *card)
{
    return card->driver == DRIVER_I915 || card->driver == DRIVER_XE;
}
