#include "sources/nvml/bus.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/device_file.h"
#include "os/file.h"
#include "sources/windows/power.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PCI_DEVICE "/sys/bus/pci/devices/%s/"

enum { NVIDIA_VENDOR = 0x10de, DISPLAY_CLASS_FIRST = 0x030000, DISPLAY_CLASS_LAST = 0x03ffff };
/* Current drivers pass over older cards on purpose, and such a card may be there just to drive a console. */
enum { FIRST_MAXWELL_DEVICE = 0x1340 };

/* The driver that has the card, or that it is set aside for. Empty when there is none. */
static void read_driver(char *out, size_t size, const char *root, const char *pci)
{
    char text[OS_PATH_SIZE];

    if (os_read_link(text, sizeof text, root, PCI_DEVICE "driver", pci))
        text_copy(out, size, strrchr(text, '/') ? strrchr(text, '/') + 1 : text);
    else if (os_read_line(text, sizeof text, root, PCI_DEVICE "driver_override", pci) && !text_equal(text, "(null)"))
        text_copy(out, size, text);
    else
        out[0] = '\0';
}

static bool is_foreign(const char *driver)
{
    return driver[0] && !text_equal(driver, "nvidia");
}

bool bus_card_is_taken(const char *root, const char *pci)
{
    char driver[32];

    read_driver(driver, sizeof driver, root, pci);
    return is_foreign(driver);
}

static bool is_nvidia_gpu(const char *root, const char *name)
{
    if (os_read_number(root, PCI_DEVICE "vendor", name) != NVIDIA_VENDOR)
        return false;

    const double class = os_read_number(root, PCI_DEVICE "class", name);

    /* A virtual function is a slice of a card, for a virtual machine. */
    return class >= DISPLAY_CLASS_FIRST && class <= DISPLAY_CLASS_LAST && !os_exists(root, PCI_DEVICE "physfn", name);
}

static void read_power_policy(struct bus_card *card, const char *root)
{
    char control[16], report[512];

    os_read_line(control, sizeof control, root, PCI_DEVICE "power/control", card->pci);
    card->always_on = text_equal(control, "on");
    if (!text_equal(control, "auto"))
        return;
    /* Many desktops and servers say "auto" although the driver never lets their cards sleep. */
    os_read(report, sizeof report, root, "/proc/driver/nvidia/gpus/%s/power", card->pci);

    const char *status = strstr(report, "Runtime D3 status:");

    status = status ? strchr(status, ':') + 1 : NULL;
    card->may_sleep = !status || text_after(status + strspn(status, " \t"), "Enabled");
}

static void add_card(struct bus *bus, const char *root, const char *name)
{
    struct bus_card card = { 0 };
    char driver[sizeof bus->other_driver];

    read_driver(driver, sizeof driver, root, name);
    if (is_foreign(driver)) {
        TEXT_COPY(bus->other_driver, driver);
        return;
    }
    card.bound = driver[0] != '\0';
    if (!pci_normalize(card.pci, name) ||
        (!card.bound && os_read_number(root, PCI_DEVICE "device", name) < FIRST_MAXWELL_DEVICE))
        return;
    read_power_policy(&card, root);
    card.started = os_exists(root, PCI_DEVICE "msi_irqs", name);
    *APPEND(bus->cards, bus->count) = card;
}

static bool cgroup_mentions(const char *root, const char *const *words, size_t count)
{
    char cgroups[4096];

    os_read(cgroups, sizeof cgroups, root, "/proc/self/cgroup");
    for (size_t i = 0; i < count; i++)
        if (strstr(cgroups, words[i]))
            return true;
    return false;
}

/* Each mount namespace numbers its mounts anew. */
static bool shares_mounts_with_init(const char *root)
{
    char ours[256], inits[256];

    return os_read_line(ours, sizeof ours, root, "/proc/self/mountinfo") &&
           os_read_line(inits, sizeof inits, root, "/proc/1/mountinfo") && text_equal(ours, inits);
}

static bool is_in_container(const char *root)
{
    static const char *const marks[] = { "/.dockerenv", "/run/.containerenv", "/run/systemd/container",
                                         "/.singularity.d", "/run/secrets/kubernetes.io" };
    static const char *const runtimes[] = { "/docker/", "/docker-", "kubepods", "libpod-", "/lxc" };
    char namespace[64];

    if (os_read_link(namespace, sizeof namespace, root, "/proc/self/ns/pid")) {
        /* The host's PID namespace has this number on every kernel. */
        if (!text_equal(namespace, "pid:[4026531836]"))
            return true;
        /* A machine whose disk was made from a container's image still has the marks. */
        if (shares_mounts_with_init(root))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (os_exists(root, "%s", marks[i]))
            return true;
    return cgroup_mentions(root, runtimes, COUNT_OF(runtimes));
}

static bool is_confined(const struct bus *bus, const char *root)
{
    static const char *const schedulers[] = { "slurm", "pbs_jobs", "/lsf/", "htcondor" };
    const char *given = getenv("NVIDIA_VISIBLE_DEVICES");

    if (bus->in_container || (given && !text_equal(given, "all")))
        return true;
    for (size_t minor = 0; minor < bus->count; minor++) {
        char path[40];

        TEXT_FORMAT(path, "/dev/nvidia%zu", minor);

        const enum os_device_access access = os_device_access(root, path);

        if (access == DEVICE_BLOCKED || access == DEVICE_DENIED)
            return true;
    }
    return cgroup_mentions(root, schedulers, COUNT_OF(schedulers));
}

static int by_address(const void *a, const void *b)
{
    return strcmp(((const struct bus_card *)a)->pci, ((const struct bus_card *)b)->pci);
}

static void check_sleep(struct bus_card *card, const char *root)
{
#ifdef _WIN32
    (void)root;
    card->asleep = power_is_asleep(card->pci);
#else
    char status[24];

    os_read_line(status, sizeof status, root, PCI_DEVICE "power/runtime_status", card->pci);
    card->asleep = text_equal(status, "suspended") || text_equal(status, "suspending");
#endif
}

void bus_scan(struct bus *bus, const char *root)
{
    struct os_dir *dir = os_dir_open(root, "/sys/bus/pci/devices");

    bus_free(bus);
    for (const char *name = os_dir_next(dir); name; name = os_dir_next(dir))
        if (is_nvidia_gpu(root, name))
            add_card(bus, root, name);
    os_dir_close(dir);
#ifdef _WIN32
    power_scan_bus(bus);
#endif
    if (bus->count)
        qsort(bus->cards, bus->count, sizeof *bus->cards, by_address);
    for (size_t i = 0; i < bus->count; i++)
        check_sleep(&bus->cards[i], root);
    bus->in_container = is_in_container(root);
    bus->confined = is_confined(bus, root);
#ifdef _WIN32
    /* A card that NVML does not list is shown from DXGI, and is not missing. */
    bus->confined = true;
#endif
}

void bus_name_cards(struct bus *bus, const struct bus *earlier, const char *root)
{
    for (struct bus_card *card = bus->cards; card < bus->cards + bus->count; card++) {
        const struct bus_card *known = bus_find(earlier, card->pci);

        if (known && known->name[0]) {
            TEXT_COPY(card->name, known->name);
        } else if (card->asleep || !card->bound) {
            const double id = os_read_number(root, PCI_DEVICE "device", card->pci);
            const struct product product = { NVIDIA_VENDOR, id > 0 && id <= 0xffff ? (unsigned)id : 0, NAN, "NVIDIA " };

            if (!product_name(root, &product, card->name))
                TEXT_COPY(card->name, "NVIDIA GPU");
        }
    }
}

void bus_check_sleep(struct bus *bus, const char *root)
{
    for (size_t i = 0; i < bus->count; i++)
        if (!bus->cards[i].always_on || bus->cards[i].asleep)
            check_sleep(&bus->cards[i], root);
}

void bus_free(struct bus *bus)
{
    free(bus->cards);
    *bus = (struct bus){ 0 };
}

const struct bus_card *bus_find(const struct bus *bus, const char *pci)
{
    for (size_t i = 0; i < bus->count; i++)
        if (text_equal(bus->cards[i].pci, pci))
            return &bus->cards[i];
    return NULL;
}

bool bus_is_started(const struct bus *bus)
{
    for (size_t i = 0; i < bus->count; i++)
        if (!bus->cards[i].started || bus->cards[i].asleep)
            return false;
    return bus->count > 0;
}

size_t bus_count_asleep(const struct bus *bus)
{
    size_t count = 0;

    for (size_t i = 0; i < bus->count; i++)
        count += bus->cards[i].asleep;
    return count;
}
