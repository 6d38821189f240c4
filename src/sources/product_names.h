/* Product names, from the system's amdgpu.ids and pci.ids. */
#pragma once

#include <stdbool.h>

enum { PRODUCT_NAME_SIZE = 96 };

struct product {
    unsigned vendor_id, device_id;
    double radeon_revision; /* NaN unless amdgpu.ids could list it */
    const char *maker;      /* what the name should start with: "AMD " */
};

/* False when no list has it. It can read a megabyte. */
bool product_name(const char *root, const struct product *product, char name[PRODUCT_NAME_SIZE]);
