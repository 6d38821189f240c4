/* NVIDIA's cards as the kernel lists them. Nothing here asks the driver or wakes a card. */
#pragma once

#include "model/gpu.h"
#include "sources/product_names.h"

struct bus_card {
    char pci[PCI_SIZE];
    char name[PRODUCT_NAME_SIZE]; /* only of a card that the driver cannot be asked about */
    bool bound;                   /* to NVIDIA's driver; else to none */
    bool may_sleep;               /* the kernel suspends it when it is unused */
    bool always_on;               /* runtime power management is off for it */
    bool asleep;
    bool started; /* the driver has given it interrupts, as it does when it starts a GPU */
};

struct bus {
    struct bus_card *cards; /* those that NVIDIA's driver has or could have, by address */
    size_t count;
    char other_driver[32]; /* one that has an NVIDIA card instead: "vfio-pci", "nouveau" */
    bool in_container;
    bool confined; /* cards may be kept from this process, by a container or a cgroup */
};

void bus_scan(struct bus *bus, const char *root);
/* Names the cards that are asleep or unbound, by the earlier scan or else by pci.ids. */
void bus_name_cards(struct bus *bus, const struct bus *earlier, const char *root);
/* Renews each card's asleep. */
void bus_check_sleep(struct bus *bus, const char *root);
void bus_free(struct bus *bus);

/* NULL when there is none. */
const struct bus_card *bus_find(const struct bus *bus, const char *pci);
/* Whether there are cards, and the driver has started them all. */
bool bus_is_started(const struct bus *bus);
size_t bus_count_asleep(const struct bus *bus);
/* Whether a driver other than NVIDIA's has that card. */
bool bus_card_is_taken(const char *root, const char *pci);
