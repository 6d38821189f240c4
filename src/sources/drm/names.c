#include "sources/drm/names.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_SIZE = 256 };

static const char *const amdgpu_lists[] = { "/usr/share/libdrm/amdgpu.ids", "/opt/amdgpu/share/libdrm/amdgpu.ids" };
static const char *const pci_lists[] = { "/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids", "/usr/share/pci.ids" };

typedef bool list_search(FILE *list, const struct card *card, char name[LINE_SIZE]);

static const char *maker_of(const struct card *card)
{
    static const char *const vendors[] = { "amd", "intel", "nvidia", "qualcomm", "arm", "broadcom", "apple" };
    static const char *const makers[] = { "AMD ", "Intel ", "NVIDIA ", "Qualcomm ", "Arm ", "Broadcom ", "Apple " };
    const int at = text_index(card->identity.vendor, vendors, COUNT_OF(vendors));

    return at < 0 ? "" : makers[at];
}

/* "73BF,\tC0,\tAMD Radeon RX 6900 XT". The revision tells products on one chip apart, so it may not be guessed. */
static bool search_amdgpu_list(FILE *list, const struct card *card, char name[LINE_SIZE])
{
    const double revision = os_read_number(card->root, "%s/revision", card->device);
    char line[LINE_SIZE];
    char *end = NULL;

    while (fgets(line, sizeof line, list)) {
        if (strtoul(line, &end, 16) == card->device_id && *end == ',' &&
            (double)strtoul(end + 1, &end, 16) == revision && *end == ',') {
            end += 1 + strspn(end + 1, " \t");
            text_clean(name, LINE_SIZE, end, strcspn(end, "\r\n"));
            return name[0];
        }
    }
    return false;
}

/* "1002  Advanced Micro Devices", and under it "\t73bf  Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]". */
static bool search_pci_list(FILE *list, const struct card *card, char name[LINE_SIZE])
{
    char line[LINE_SIZE];
    bool in_vendor = false;
    char *end = NULL;

    while (fgets(line, sizeof line, list)) {
        if (isxdigit((unsigned char)line[0])) {
            if (in_vendor)
                return false;
            in_vendor = strtoul(line, &end, 16) == card->vendor_id && *end == ' ';
        } else if (in_vendor && line[0] == '\t' && isxdigit((unsigned char)line[1]) &&
                   strtoul(line + 1, &end, 16) == card->device_id) {
            const char *bracket = strchr(end, '['), *product = bracket ? bracket + 1 : end + strspn(end, " ");
            const char *maker = text_after(product, maker_of(card)) ? "" : maker_of(card);

            text_format(name, LINE_SIZE, "%s%.*s", maker, (int)strcspn(product, "]\r\n"), product);
            return true;
        }
    }
    return false;
}

static bool search_under(const char *root, const char *const *paths, size_t count, list_search *search,
                         const struct card *card, char name[LINE_SIZE])
{
    bool found = false;

    for (size_t i = 0; i < count && !found; i++) {
        int fd = os_open(root, "%s", paths[i]);
        FILE *list = fd < 0 ? NULL : fdopen(fd, "r");

        found = list && search(list, card, name);
        if (list)
            fclose(list);
        else
            os_close(&fd);
    }
    return found;
}

static bool look_up(const char *root, const struct card *card, char name[LINE_SIZE])
{
    const bool is_radeon = card->driver == DRIVER_AMDGPU || card->driver == DRIVER_RADEON;

    return (is_radeon && search_under(root, amdgpu_lists, COUNT_OF(amdgpu_lists), search_amdgpu_list, card, name)) ||
           search_under(root, pci_lists, COUNT_OF(pci_lists), search_pci_list, card, name);
}

void card_name(struct card *card)
{
    struct gpu *gpu = &card->identity;
    char name[LINE_SIZE] = "";

    /* A dumped tree has no lists, and this machine's serve as well. */
    const bool listed =
        card->vendor_id && (look_up(card->root, card, name) || (card->root[0] && look_up("", card, name)));

    if (listed || os_read_line(name, sizeof name, card->root, "%s/product_name", card->device))
        TEXT_COPY(gpu->name, name);
    else if (card->vendor_id)
        TEXT_FORMAT(gpu->name, "%s%s %04x:%04x", maker_of(card), text_after(card->node, "accel") ? "NPU" : "GPU",
                    card->vendor_id, card->device_id);
    else if (os_read_line(name, sizeof name, card->root, "%s/of_node/compatible", card->device))
        TEXT_FORMAT(gpu->name, "%s%s", maker_of(card), strchr(name, ',') ? strchr(name, ',') + 1 : name);
    else
        TEXT_FORMAT(gpu->name, "%s%s", maker_of(card), gpu->driver);
}
