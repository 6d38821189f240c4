#include "sources/nvml/refusal.h"

#include "model/text.h"
#include "os/device_file.h"
#include "os/file.h"
#include "os/system.h"

#include <ctype.h>
#include <string.h>

#define CONTROL_DEVICE "/dev/nvidiactl"

/* "535.261.03"; empty when unknown. */
struct version {
    char text[32];
};

static void say(struct source_status *status, enum source_state state, enum source_fault fault, const char *detail,
                const char *remedy)
{
    status->state = state;
    status->fault = fault;
    TEXT_COPY(status->detail, detail);
    TEXT_COPY(status->remedy, remedy);
}

/* The first number in text that starts as a driver's version does: three digits or more, a dot and a digit. */
static struct version find_version(const char *text)
{
    struct version version = { "" };

    for (const char *at = text; *at && !version.text[0]; at++) {
        const size_t digits = strspn(at, "0123456789");

        if (digits >= 3 && at[digits] == '.' && isdigit((unsigned char)at[digits + 1]))
            text_clean(version.text, sizeof version.text, at, strspn(at, "0123456789."));
    }
    return version;
}

static struct version library_version(const struct api *api)
{
    char text[OS_PATH_SIZE] = "";

    if (api->nvmlSystemGetNVMLVersion && api->nvmlSystemGetNVMLVersion(text, sizeof text - 1) == NV_SUCCESS &&
        find_version(text).text[0])
        return find_version(text);
    return find_version(os_library_path(api->library, text, sizeof text) ? strrchr(text, '/') : "");
}

static struct version loaded_version(const char *root)
{
    char text[256];

    if (!os_read_line(text, sizeof text, root, "/sys/module/nvidia/version"))
        os_read_line(text, sizeof text, root, "/proc/driver/nvidia/version");
    return find_version(text);
}

/* What DKMS has built for the running kernel: it keeps a link "kernel-RELEASE-ARCH" to "VERSION/RELEASE/ARCH". */
static struct version installed_version(const char *root)
{
    char release[96], prefix[112], target[OS_PATH_SIZE] = "";
    struct os_dir *modules = os_dir_open(root, "/var/lib/dkms");

    os_read_line(release, sizeof release, root, "/proc/sys/kernel/osrelease");
    TEXT_FORMAT(prefix, "kernel-%s-", release);
    for (const char *module = os_dir_next(modules); module; module = os_dir_next(modules)) {
        struct os_dir *builds = text_after(module, "nvidia") ? os_dir_open(root, "/var/lib/dkms/%s", module) : NULL;

        for (const char *build = os_dir_next(builds); build && !find_version(target).text[0];
             build = os_dir_next(builds))
            if (text_after(build, prefix))
                os_read_link(target, sizeof target, root, "/var/lib/dkms/%s/%s", module, build);
        os_dir_close(builds);
    }
    os_dir_close(modules);
    return find_version(target);
}

static void explain_mismatch(struct source_status *status, const struct api *api, const struct bus *bus,
                             const char *root)
{
    const struct version library = library_version(api), loaded = loaded_version(root), disk = installed_version(root);

    say(status, SOURCE_FAILED, SOURCE_VERSION_MISMATCH, "", "");
    TEXT_FORMAT(status->detail, "NVIDIA's library (%s) and the loaded kernel module (%s) do not match",
                library.text[0] ? library.text : "version unknown", loaded.text[0] ? loaded.text : "version unknown");
    if (library.text[0] && text_equal(library.text, disk.text))
        TEXT_FORMAT(status->remedy, "Reboot: the module on disk is already %s.", disk.text);
    else if (library.text[0] && disk.text[0])
        TEXT_FORMAT(status->remedy,
                    "Reinstall the driver so that all its packages have one version: the module on "
                    "disk is %s, so restarting the machine will not help.",
                    disk.text);
    else
        TEXT_FORMAT(status->remedy, "Run `modinfo -F version nvidia`%s. If it prints %s, reboot; if not, %s.",
                    bus->in_container ? " on the host" : "", library.text[0] ? library.text : "the library's version",
                    bus->in_container ? "remove the driver libraries from the image, or reinstall the host's driver"
                                      : "reinstall the driver so that all its packages have one version");
}

static void explain_absence(struct source_status *status, nv_result failure, const struct bus *bus)
{
    if (bus->other_driver[0]) {
        say(status, SOURCE_ABSENT, SOURCE_FAULT_NONE, "", "");
        TEXT_FORMAT(status->detail, "the NVIDIA card is bound to %s, not to NVIDIA's driver", bus->other_driver);
        if (strstr(bus->other_driver, "vfio"))
            TEXT_COPY(status->remedy, "Run gpuwhy in the virtual machine that has the card.");
    } else if (failure == NV_ERROR_LIBRARY_NOT_FOUND) {
        say(status, SOURCE_ABSENT, SOURCE_FAULT_NONE, "no NVIDIA driver is installed (libnvidia-ml.so.1 was not found)",
            bus->in_container ? "If the host has an NVIDIA GPU, start this container with it: `docker run --gpus all`."
                              : "If this machine has an NVIDIA GPU, install its driver, or add the library's folder to "
                                "LD_LIBRARY_PATH.");
    } else {
        say(status, SOURCE_ABSENT, SOURCE_FAULT_NONE,
            failure == NV_ERROR_DRIVER_NOT_LOADED ? "NVIDIA's kernel driver is not loaded, and no NVIDIA GPU was found"
                                                  : "NVIDIA's driver lists no GPU",
            "If one is fitted, see whether `lspci -d 10de:` lists it, and check its seating and power.");
    }
}

static bool is_module_loaded(const char *root)
{
    return os_exists(root, "/sys/module/nvidia") || os_exists(root, "/proc/driver/nvidia/version");
}

/* There is no library, no module or no GPU: which of them matters depends on what the machine has. */
static void explain_nothing(struct source_status *status, nv_result failure, const struct bus *bus, const char *root)
{
    const bool has_device_file = os_device_access(root, CONTROL_DEVICE) != DEVICE_MISSING;

    if (bus->in_container && !has_device_file && bus->count) {
        say(status, SOURCE_ABSENT, SOURCE_FAULT_NONE, "this container was given none of the machine's NVIDIA GPUs",
            "Start it with a GPU: `docker run --gpus all`, or a request for nvidia.com/gpu.");
    } else if (failure == NV_ERROR_LIBRARY_NOT_FOUND && is_module_loaded(root)) {
        say(status, SOURCE_FAILED, SOURCE_FAULT_NONE, "NVIDIA's driver is loaded, but libnvidia-ml.so.1 was not found",
            bus->in_container ? "Start the container with `utility` in NVIDIA_DRIVER_CAPABILITIES."
                              : "Install it (libnvidia-ml1 on Debian), or add its folder to LD_LIBRARY_PATH.");
    } else if (bus->count == 0) {
        explain_absence(status, failure, bus);
    } else if (failure == NV_ERROR_GPU_NOT_FOUND) {
        say(status, bus->confined ? SOURCE_ABSENT : SOURCE_FAILED, SOURCE_FAULT_NONE, "NVIDIA's driver lists no GPU",
            bus->confined ? "This job or container was given none: ask for one."
                          : "Look for NVRM lines in `sudo dmesg`: they say why the card was not started.");
    } else if (is_module_loaded(root) && !has_device_file) {
        say(status, SOURCE_FAILED, SOURCE_FAULT_NONE, "NVIDIA's driver is loaded, but " CONTROL_DEVICE " is missing",
            "Run `sudo nvidia-modprobe -c 0`, or start nvidia-persistenced.");
    } else {
        say(status, SOURCE_FAILED, SOURCE_NOT_LOADED, "",
            failure == NV_ERROR_LIBRARY_NOT_FOUND
                ? "Install NVIDIA's driver: its library, libnvidia-ml.so.1, is missing too."
                : "Run `sudo modprobe nvidia`. If that fails, the module was not built for this kernel (see `dkms "
                  "status`) or Secure Boot refuses it (see `sudo dmesg`).");
        TEXT_FORMAT(status->detail, "an NVIDIA GPU is at %s, but the nvidia kernel module is not loaded",
                    bus->cards[0].pci);
    }
}

/* A reload of systemd can strip a running container of its devices. NVML then only says "unknown error". */
static bool is_access_revoked(nv_result failure, const struct bus *bus, enum os_device_access access)
{
    if (!bus->in_container || access == DEVICE_MISSING)
        return false;
    return access == DEVICE_BLOCKED || failure == NV_ERROR_OPERATING_SYSTEM ||
           (failure == NV_ERROR_UNKNOWN && access != DEVICE_USABLE);
}

static void explain_on_windows(struct source_status *status, nv_result failure)
{
    if (failure == NV_ERROR_LIBRARY_NOT_FOUND) {
        say(status, SOURCE_ABSENT, SOURCE_FAULT_NONE, "no NVIDIA driver is installed (nvml.dll was not found)",
            "If this machine has an NVIDIA GPU, install its driver.");
    } else if (failure == NV_ERROR_DRIVER_NOT_LOADED || failure == NV_ERROR_GPU_NOT_FOUND) {
        say(status, SOURCE_ABSENT, SOURCE_FAULT_NONE, "NVIDIA's driver is not running, or lists no GPU",
            "If one is fitted, see whether Device Manager shows it as enabled.");
    } else if (result_denied(failure)) {
        say(status, SOURCE_DENIED, SOURCE_FAULT_NONE, "NVIDIA's driver refuses this user",
            "Run gpuwhy as an administrator. A laptop that has switched its GPU off answers so too.");
    } else if (failure == NV_ERROR_LIB_RM_VERSION_MISMATCH) {
        say(status, SOURCE_FAILED, SOURCE_VERSION_MISMATCH, "nvml.dll and the running driver do not match",
            "Restart Windows. If that does not help, reinstall the driver.");
    } else {
        say(status, SOURCE_FAILED, failure == NV_ERROR_FUNCTION_NOT_FOUND ? SOURCE_FAULT_NONE : SOURCE_DRIVER_STUCK, "",
            "Look for nvlddmkm in Event Viewer's System log, then restart Windows or reinstall the driver.");
        TEXT_FORMAT(status->detail, "NVIDIA's driver fails before it lists any GPU, with NVML error %u", failure);
    }
}

static void explain_on_linux(struct source_status *status, nv_result failure, const struct api *api,
                             const struct bus *bus, const char *root)
{
    const enum os_device_access access = os_device_access(root, CONTROL_DEVICE);

    if (failure == NV_ERROR_LIB_RM_VERSION_MISMATCH) {
        explain_mismatch(status, api, bus, root);
    } else if (is_access_revoked(failure, bus, access)) {
        say(status, SOURCE_DENIED, SOURCE_ACCESS_REVOKED,
            "this container has NVIDIA's device files, but may no longer open them",
            "Restart the container. A reload of systemd on the host does this; to prevent it, give the container its "
            "GPUs through CDI, or name each with --device.");
    } else if (failure == NV_ERROR_OPERATING_SYSTEM || access == DEVICE_BLOCKED) {
        say(status, SOURCE_DENIED, SOURCE_FAULT_NONE, "the system keeps NVIDIA's devices from this process",
            "Run it in a job or service that was given a GPU (Slurm's --gpus, systemd's DeviceAllow).");
    } else if (failure == NV_ERROR_NO_PERMISSION || access == DEVICE_DENIED) {
        say(status, SOURCE_DENIED, SOURCE_FAULT_NONE, "this user has no permission to open NVIDIA's devices",
            "Join the group that owns " CONTROL_DEVICE " (often video) and log in again, or use sudo.");
    } else if (failure == NV_ERROR_LIBRARY_NOT_FOUND || failure == NV_ERROR_DRIVER_NOT_LOADED ||
               failure == NV_ERROR_GPU_NOT_FOUND) {
        explain_nothing(status, failure, bus, root);
    } else if (failure == NV_ERROR_FUNCTION_NOT_FOUND) {
        say(status, SOURCE_FAILED, SOURCE_FAULT_NONE, "the libnvidia-ml that was found lacks NVML's basic calls",
            "Look for a stray copy of it in LD_LIBRARY_PATH, or reinstall the driver.");
    } else {
        say(status, SOURCE_FAILED, SOURCE_DRIVER_STUCK, "",
            failure == NV_ERROR_INSUFFICIENT_POWER
                ? "Shut the machine down and check the power cables of each GPU."
                : "Look for NVRM lines in `sudo dmesg`, then reload the driver or reboot.");
        TEXT_FORMAT(status->detail, "NVIDIA's driver fails before it lists any GPU, with NVML error %u", failure);
    }
}

void refusal_explain(struct source_status *status, nv_result failure, const struct api *api, const struct bus *bus,
                     const char *root)
{
    if (os_is(OS_WINDOWS))
        explain_on_windows(status, failure);
    else
        explain_on_linux(status, failure, api, bus, root);
}
