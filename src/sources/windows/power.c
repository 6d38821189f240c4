#include "sources/windows/power.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/windows/adapters.h"

enum { MOST_DEVICES = 32, NVIDIA_VENDOR = 0x10de };

bool power_is_asleep(const char *pci)
{
    struct wddm_device devices[MOST_DEVICES];
    const size_t count = pci[0] ? os_wddm_calls.list_devices(devices, COUNT_OF(devices)) : 0;
    size_t asleep = 0, awake = 0;

    /* Cards in two PCI domains can seem to have one address. */
    for (size_t i = 0; i < count; i++) {
        char address[PCI_SIZE];

        if (address_spell(address, devices[i].address) && text_equal(address, pci))
            ++*(devices[i].asleep ? &asleep : &awake);
    }
    return asleep > 0 && awake == 0;
}

void power_scan_bus(struct bus *bus)
{
    struct wddm_device devices[MOST_DEVICES];
    const size_t count = os_wddm_calls.has_battery() ? os_wddm_calls.list_devices(devices, COUNT_OF(devices)) : 0;
    bool has_other = false;

    for (size_t i = 0; i < count; i++)
        has_other |= devices[i].vendor_id != NVIDIA_VENDOR;
    for (size_t i = 0; has_other && i < count; i++) {
        struct bus_card card = { .bound = true, .may_sleep = true };

        if (devices[i].vendor_id == NVIDIA_VENDOR && address_spell(card.pci, devices[i].address))
            *APPEND(bus->cards, bus->count) = card;
    }
}
