#include "diagnose/vendors.h"

#include "diagnose/systems.h"
#include "model/alloc.h"
#include "model/text.h"

#include <string.h>

/* Each list ends with the words for any other vendor. */
static const struct vendor_words on_linux[] = {
    {
        .vendor = "nvidia",
        .link = "NVLink",
        .reset = "`sudo nvidia-smi --gpu-reset -i {gpus}`, or a reboot",
        .raise_power_limit = "`sudo nvidia-smi -i {gpus} -pl WATTS`",
        .reset_clocks = "`sudo nvidia-smi -i {gpus} -rgc`",
        .inspect_links = "`nvidia-smi nvlink --status` and `nvidia-smi nvlink -e`",
        .choose_gpu = "CUDA_VISIBLE_DEVICES, or the program's CUDA backend",
    },
    {
        .vendor = "amd",
        .link = "XGMI",
        .reset = "`sudo amd-smi reset -G`, or a reboot",
        .raise_power_limit = "the card's hwmon file power1_cap",
        .reset_clocks = "write auto to the card's power_dpm_force_performance_level",
        .inspect_links = "`amd-smi xgmi`",
        .choose_gpu = "HIP_VISIBLE_DEVICES, or DRI_PRIME=1",
    },
    {
        .vendor = "",
        .link = "GPU-to-GPU",
        .reset = "a reboot",
        .raise_power_limit = "the card's hwmon power limit",
        .reset_clocks = "the card's maximum frequency in sysfs",
        .inspect_links = "the vendor's tools",
        .choose_gpu = "the program's device setting, or DRI_PRIME=1",
    },
};

static const struct vendor_words on_windows[] = {
    {
        .vendor = "nvidia",
        .link = "NVLink",
        .reset = "a restart of Windows",
        .raise_power_limit = "`nvidia-smi -i {gpus} -pl WATTS` as an administrator",
        .reset_clocks = "`nvidia-smi -i {gpus} -rgc` as an administrator",
        .inspect_links = "`nvidia-smi nvlink --status` and `nvidia-smi nvlink -e`",
        .choose_gpu = "CUDA_VISIBLE_DEVICES, the program's CUDA backend, or Settings > Display > Graphics",
    },
    {
        .vendor = "",
        .link = "GPU-to-GPU",
        .reset = "a restart of Windows",
        .raise_power_limit = "the maker's control panel",
        .reset_clocks = "the maker's control panel, and Windows' power mode",
        .inspect_links = "the vendor's tools",
        .choose_gpu = "Settings > Display > Graphics, or the program's device setting",
    },
};

static const struct vendor_words on_macos[] = {
    {
        .vendor = "",
        .link = "GPU-to-GPU",
        .reset = "a restart of the Mac",
        .raise_power_limit = "the Mac's energy mode",
        .reset_clocks = "Low Power Mode",
        .inspect_links = "System Information",
        .choose_gpu = "the program's device setting",
    },
};

const struct vendor_words *vendor_words(const struct snapshot *snapshot, const struct gpu *gpu)
{
    static const struct vendor_words *const lists[SYSTEM_COUNT] = {
        [SYSTEM_LINUX] = on_linux, [SYSTEM_MACOS] = on_macos, [SYSTEM_WINDOWS] = on_windows
    };
    const struct vendor_words *words = lists[system_of(snapshot)];

    while (words->vendor[0] && !text_equal(words->vendor, gpu->vendor))
        words++;
    return words;
}

bool gpu_needs_bridge(const struct gpu *gpu)
{
    static const char *const add_in_cards[] = {
        "PCIe", "PCIE", "NVL", "RTX", "Quadro", " A30", " A40", "MI100", "MI210"
    };

    for (size_t i = 0; i < COUNT_OF(add_in_cards); i++)
        if (strstr(gpu->name, add_in_cards[i]))
            return true;
    return false;
}

bool gpu_is_soldered(const struct gpu *gpu)
{
    return strstr(gpu->name, "Laptop") || strstr(gpu->name, "Max-Q Design") || strstr(gpu->name, "Mobile");
}
