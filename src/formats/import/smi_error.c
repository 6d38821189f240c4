/* What nvidia-smi prints in place of its output, or among it, when the driver fails. */
#include "formats/import/sheet.h"

#include <stdlib.h>
#include <string.h>

#define SEE_THE_LOG "The kernel log says why: `sudo dmesg | gpuwhy explain -`."

static const struct failure {
    const char *start;
    enum source_state state;
    enum source_fault fault;
    const char *detail, *remedy;
} failures[] = {
    { "Failed to initialize NVML: Driver/library version mismatch", SOURCE_FAILED, SOURCE_VERSION_MISMATCH,
      "NVIDIA's library and the loaded kernel module do not match",
      "If the driver was just upgraded, reboot. If that does not help, reinstall the driver so that all its packages "
      "have one version." },
    { "NVIDIA-SMI has failed because it couldn", SOURCE_FAILED, SOURCE_NOT_LOADED,
      "nvidia-smi could not reach NVIDIA's kernel module",
      "Run `sudo modprobe nvidia`. If that fails, check `dkms status` for the running kernel, and whether Secure Boot "
      "rejects the module." },
    { "Failed to initialize NVML: Driver Not Loaded", SOURCE_FAILED, SOURCE_NOT_LOADED,
      "NVIDIA's kernel module is not loaded", "Run `sudo modprobe nvidia`." },
    { "Failed to initialize NVML: Insufficient Permissions", SOURCE_DENIED, SOURCE_FAULT_NONE,
      "nvidia-smi may not open the driver's device files", "Check the owner and mode of /dev/nvidia*." },
    { "Failed to initialize NVML", SOURCE_FAILED, SOURCE_FAULT_NONE, "nvidia-smi could not start NVIDIA's library",
      "In a container that worked before, its access to the GPUs was taken away: restart the container. On a host, "
      "see `sudo dmesg | gpuwhy explain -`." },
    { "No devices were found", SOURCE_FAILED, SOURCE_FAULT_NONE, "the driver lists no GPU", SEE_THE_LOG },
};

/* "1: 0000:0A:00.0: Unknown Error", " 0000:0A:00.0: GPU is lost. ...", "0000:0A:00.0: ..." or "1: Unknown Error" */
static void take_lost_gpu(struct sheet *sheet, const char *text)
{
    struct reading reading;
    struct gpu *gpu = &reading.gpu;
    const size_t digits = strspn(text, "0123456789");

    reading_init(&reading);
    if (digits > 0 && digits <= 4 && text_after(text + digits, ": ")) {
        gpu->index = (int)strtol(text, NULL, 10);
        text += digits + 1;
    }
    pci_normalize(gpu->pci, text + strspn(text, " "));
    if (spelled_within(text, "is lost") || spelled_within(text, "fallen off"))
        gpu_set_lost(gpu, FAULT_OFF_BUS, "nvidia-smi says that it is lost");
    else if (spelled_within(text, "requires reset"))
        gpu_set_lost(gpu, FAULT_NEEDS_RESET, "nvidia-smi says that it requires a reset");
    else if (spelled_within(text, "power cable"))
        gpu_set_lost(gpu, FAULT_NO_POWER, "nvidia-smi says that its power cables are not connected");
    else
        gpu_set_lost(gpu, FAULT_FAILING, "nvidia-smi cannot get a handle for it");
    sheet_add_lost(sheet, gpu);
}

static void take_failure(struct sheet *sheet, const struct failure *failure)
{
    /* A lost GPU has said more. */
    if (sheet->lost_count > 0 && failure->fault == SOURCE_FAULT_NONE)
        return;

    struct source_status *source = snapshot_add_source(sheet_begin(sheet, &smi_error_format), smi_error_format.source);

    source->state = failure->state;
    source->fault = failure->fault;
    TEXT_COPY(source->detail, failure->detail);
    TEXT_COPY(source->remedy, failure->remedy);
}

static bool take_error_line(void *state __attribute__((unused)), struct sheet *sheet, struct line *line)
{
    const char *rest = spelled_after(line->text, "Unable to determine the device handle for GPU");

    if (rest) {
        take_lost_gpu(sheet, rest);
        return true;
    }
    rest = spelled_after(line->text, "NVML library version:");
    if (rest && sheet_is_drafting(sheet, &smi_error_format) && sheet->draft->source_count > 0) {
        TEXT_APPEND(sheet->draft->sources[0].detail, " (the library is%s)", rest);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        if (spelled_after(line->text, failures[i].start)) {
            take_failure(sheet, &failures[i]);
            return true;
        }
    }
    return false;
}

const struct format smi_error_format = {
    .title = "an error from nvidia-smi",
    .source = "nvidia-smi",
    .interval_s = 1,
    .take = take_error_line,
};
