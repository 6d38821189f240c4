/* The link between a card and its slot. Many cards hold a switch, and the GPU's own link files describe only that. */
#include "model/alloc.h"
#include "model/text.h"
#include "sources/drm/sensors.h"

#include <stdlib.h>
#include <string.h>

enum { AMD = 0x1002, AMD_PROCESSORS = 0x1022, INTEL = 0x8086, SWITCH_DEPTH = 2, WIDEST_LINK = 32 };
/* What a device that does not answer seems to say: every bit of the field is set. */
enum { NO_ANSWER_WIDTH = 63 };

double pcie_generation(double speed)
{
    /* The first generation runs at 2.5, which some tables round down. */
    static const double speeds[] = { 2, 5, 8, 16, 32, 64, 128 };

    for (size_t i = 0; i < COUNT_OF(speeds); i++)
        if (floor(speed) == speeds[i])
            return (double)i + 1;
    return NAN;
}

static struct link link_of(double speed, double width)
{
    return (struct link){ pcie_generation(speed), width >= 1 && width <= WIDEST_LINK ? width : NAN };
}

bool pcie_climb(char path[OS_PATH_SIZE])
{
    char pci[PCI_SIZE];
    char *slash = strrchr(path, '/');

    if (slash)
        *slash = '\0';
    slash = strrchr(path, '/');
    if (!slash || !pci_normalize(pci, slash + 1))
        path[0] = '\0';
    return path[0];
}

/* Older chipsets have root ports with the same vendor id as a Radeon. */
static bool is_part_of_card(const struct card *card, const char *bridge)
{
    return !text_after(strrchr(bridge, '/'), "/0000:00:") &&
           os_read_number(card->root, "%s/vendor", bridge) == card->vendor_id;
}

/* Finds the two ends of the link to the slot. Returns whether the card has a switch of its own. */
static bool locate(const struct card *card, char end[OS_PATH_SIZE], char port[OS_PATH_SIZE])
{
    char bridge[OS_PATH_SIZE];
    int depth = 0;

    if (!os_resolve(end, OS_PATH_SIZE, card->root, "%s", card->device))
        text_copy(end, OS_PATH_SIZE, card->device);
    memcpy(bridge, end, OS_PATH_SIZE);

    /* Intel also makes root ports and Thunderbolt switches, so there only the two ports of one switch are climbed. */
    const bool is_amd = card->vendor_id == AMD, is_intel = card->vendor_id == INTEL;
    bool behind_switch = false;

    while ((is_amd || (is_intel && depth < SWITCH_DEPTH)) && pcie_climb(bridge) && is_part_of_card(card, bridge)) {
        behind_switch = ++depth == SWITCH_DEPTH || is_amd;
        if (behind_switch)
            memcpy(end, bridge, OS_PATH_SIZE);
    }
    memcpy(port, end, OS_PATH_SIZE);
    pcie_climb(port);
    return behind_switch;
}

static struct link read_most(const struct card *card, const char *device)
{
    if (!device[0])
        return (struct link){ NAN, NAN };
    return link_of(os_read_number(card->root, "%s/max_link_speed", device),
                   os_read_number(card->root, "%s/max_link_width", device));
}

static void add_errors(struct tally *tally, const struct card *card, const char *device, const char *file,
                       const char *key)
{
    char text[2048];

    os_read(text, sizeof text, card->root, "%s/%s", device, file);
    tally_add(tally, text, key);
}

static void add_device_errors(struct sensors *sensors, const char *device)
{
    add_errors(&sensors->pcie.corrected, sensors->card, device, "aer_dev_correctable", "TOTAL_ERR_COR");
    add_errors(&sensors->pcie.uncorrected, sensors->card, device, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL");
    add_errors(&sensors->pcie.uncorrected, sensors->card, device, "aer_dev_fatal", "TOTAL_ERR_FATAL");
}

static bool has_slot(const struct card *card, const double *value)
{
    const char *pci = card->identity.pci;

    /* What sits on the root bus is part of the processor, or of a virtual machine. */
    return pci[0] && !text_after(pci, "0000:00:") && value[GPU_INTEGRATED] != 1 && value[GPU_UNIFIED_MEMORY] != 1 &&
           card->vendor_id != AMD_PROCESSORS;
}

void pcie_refresh(struct sensors *sensors, double *value)
{
    const struct card *card = sensors->card;

    if (!has_slot(card, card->identity.value))
        return;
    if (sensors->now >= sensors->pcie.locating_due) {
        sensors->pcie.behind_switch = locate(card, sensors->pcie.end, sensors->pcie.port);
        sensors->pcie.card = read_most(card, sensors->pcie.end);
        sensors->pcie.slot = read_most(card, sensors->pcie.port);
        sensors->pcie.locating_due = isnan(sensors->pcie.card.gen) ? 0 : sensors->now + LAYOUT_PERIOD_S;
    }
    /* Each end counts the errors in what it receives. */
    add_device_errors(sensors, sensors->pcie.end);
    if (sensors->pcie.port[0])
        add_device_errors(sensors, sensors->pcie.port);
    if (sensors->pcie.behind_switch)
        add_device_errors(sensors, card->device);
    value[GPU_PCIE_CORRECTED] = tally_take(&sensors->pcie.corrected);
    value[GPU_PCIE_UNCORRECTED] = tally_take(&sensors->pcie.uncorrected);
}

static double lesser(double card, double slot)
{
    return slot < card ? slot : card;
}

static struct link read_link(struct sensors *sensors)
{
    const double width = kept_number(&sensors->files, sensors->pcie.end, "current_link_width");
    const struct link now = link_of(kept_number(&sensors->files, sensors->pcie.end, "current_link_speed"), width);

    sensors->pcie.was_up |= !isnan(now.width);
    sensors->pcie.dead_reads = sensors->pcie.was_up && width == NO_ANSWER_WIDTH ? sensors->pcie.dead_reads + 1 : 0;
    return now;
}

void pcie_read(struct sensors *sensors, double *value)
{
    if (!has_slot(sensors->card, value))
        return;

    const struct link slot = sensors->pcie.slot, told = sensors->pcie.told;
    struct link card = sensors->pcie.card, most = card;
    struct link now = read_link(sensors);

    /*
     * With no switch in sight, as in a virtual machine, these may still be the files of the link inside the card.
     * Arc's is a placeholder of one slow lane. AMD's always runs at its maximum, and its firmware knows the real one.
     */
    if (!sensors->pcie.behind_switch) {
        if (card_is_intel(sensors->card) && !(card.gen > 1) && !(now.gen > 1) && !(now.width > 1))
            return;
        if (!isnan(told.gen) && !(now.gen < card.gen || now.width < card.width)) {
            if (told.gen != now.gen || told.width != now.width)
                card = (struct link){ NAN, NAN };
            now = (struct link){ told.gen, link_of(NAN, told.width).width };
            most = isnan(sensors->pcie.told_max.gen) ? card : sensors->pcie.told_max;
        }
    }
    value[GPU_PCIE_GEN] = now.gen;
    value[GPU_PCIE_WIDTH] = now.width;
    value[GPU_PCIE_GEN_CARD] = card.gen;
    value[GPU_PCIE_GEN_MAX] = lesser(most.gen, slot.gen);
    value[GPU_PCIE_WIDTH_MAX] = lesser(most.width, slot.width);
}
