#include "sources/product_names.h"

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

typedef bool list_search(FILE *list, const struct product *product, char name[PRODUCT_NAME_SIZE]);

/* "73BF,\tC0,\tAMD Radeon RX 6900 XT". The revision tells products on one chip apart, so it may not be guessed. */
static bool search_amdgpu_list(FILE *list, const struct product *product, char name[PRODUCT_NAME_SIZE])
{
    char line[LINE_SIZE];
    char *end = NULL;

    while (fgets(line, sizeof line, list)) {
        if (strtoul(line, &end, 16) == product->device_id && *end == ',' &&
            (double)strtoul(end + 1, &end, 16) == product->radeon_revision && *end == ',') {
            end += 1 + strspn(end + 1, " \t");
            text_clean(name, PRODUCT_NAME_SIZE, end, strcspn(end, "\r\n"));
            return name[0];
        }
    }
    return false;
}

/* "1002  Advanced Micro Devices", and under it "\t73bf  Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]". */
static bool search_pci_list(FILE *list, const struct product *product, char name[PRODUCT_NAME_SIZE])
{
    char line[LINE_SIZE];
    bool in_vendor = false;
    char *end = NULL;

    while (fgets(line, sizeof line, list)) {
        if (isxdigit((unsigned char)line[0])) {
            if (in_vendor)
                return false;
            in_vendor = strtoul(line, &end, 16) == product->vendor_id && *end == ' ';
        } else if (in_vendor && line[0] == '\t' && isxdigit((unsigned char)line[1]) &&
                   strtoul(line + 1, &end, 16) == product->device_id) {
            const char *bracket = strchr(end, '['), *title = bracket ? bracket + 1 : end + strspn(end, " ");
            const char *maker = text_after(title, product->maker) ? "" : product->maker;

            text_format(name, PRODUCT_NAME_SIZE, "%s%.*s", maker, (int)strcspn(title, "]\r\n"), title);
            return true;
        }
    }
    return false;
}

static bool search_under(const char *root, const char *const *paths, size_t count, list_search *search,
                         const struct product *product, char name[PRODUCT_NAME_SIZE])
{
    bool found = false;

    for (size_t i = 0; i < count && !found; i++) {
        int fd = os_open(root, "%s", paths[i]);
        FILE *list = fd < 0 ? NULL : fdopen(fd, "r");

        found = list && search(list, product, name);
        if (list)
            fclose(list);
        else
            os_close(&fd);
    }
    return found;
}

static bool look_up(const char *root, const struct product *product, char name[PRODUCT_NAME_SIZE])
{
    const bool is_radeon = !isnan(product->radeon_revision);

    return (is_radeon && search_under(root, amdgpu_lists, COUNT_OF(amdgpu_lists), search_amdgpu_list, product, name)) ||
           search_under(root, pci_lists, COUNT_OF(pci_lists), search_pci_list, product, name);
}

bool product_name(const char *root, const struct product *product, char name[PRODUCT_NAME_SIZE])
{
    /* A dumped tree has no lists, and this machine's serve as well. */
    return product->vendor_id && (look_up(root, product, name) || (root[0] && look_up("", product, name)));
}
