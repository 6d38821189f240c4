#include "sources/drm/names.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/file.h"
#include "sources/product_names.h"

#include <math.h>
#include <string.h>

static const char *maker_of(const struct card *card)
{
    static const char *const vendors[] = { "amd", "intel", "nvidia", "qualcomm", "arm", "broadcom", "apple" };
    static const char *const makers[] = { "AMD ", "Intel ", "NVIDIA ", "Qualcomm ", "Arm ", "Broadcom ", "Apple " };
    const int at = text_index(card->identity.vendor, vendors, COUNT_OF(vendors));

    return at < 0 ? "" : makers[at];
}

void card_name(struct card *card)
{
    struct gpu *gpu = &card->identity;
    const bool is_radeon = card->driver == DRIVER_AMDGPU || card->driver == DRIVER_RADEON;
    const struct product product = {
        .vendor_id = card->vendor_id,
        .device_id = card->device_id,
        .radeon_revision = is_radeon ? os_read_number(card->root, "%s/revision", card->device) : NAN,
        .maker = maker_of(card),
    };
    char name[PRODUCT_NAME_SIZE] = "";

    if (product_name(card->root, &product, name) ||
        os_read_line(name, sizeof name, card->root, "%s/product_name", card->device))
        TEXT_COPY(gpu->name, name);
    else if (card->vendor_id)
        TEXT_FORMAT(gpu->name, "%s%s %04x:%04x", maker_of(card), text_after(card->node, "accel") ? "NPU" : "GPU",
                    card->vendor_id, card->device_id);
    else if (os_read_line(name, sizeof name, card->root, "%s/of_node/compatible", card->device))
        TEXT_FORMAT(gpu->name, "%s%s", maker_of(card), strchr(name, ',') ? strchr(name, ',') + 1 : name);
    else
        TEXT_FORMAT(gpu->name, "%s%s", maker_of(card), gpu->driver);
}
