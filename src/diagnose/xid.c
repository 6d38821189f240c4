#include "diagnose/xid.h"

#include "model/alloc.h"

#define INFO SEVERITY_INFO
#define WARNING SEVERITY_WARNING
#define CRITICAL SEVERITY_CRITICAL

static const char debug[] = "Run the job under compute-sanitizer to find the faulting kernel. Suspect the GPU only if "
                            "unrelated jobs fail on it too.";
static const char restart[] = "Restart the job. If it returns, try another driver version.";
static const char reset[] = "Stop its jobs and reset the GPU (`sudo nvidia-smi --gpu-reset`), or reboot.";
static const char reset_or_update[] =
    "Stop its jobs and reset the GPU (`sudo nvidia-smi --gpu-reset`), or reboot. If it "
    "returns, try another driver version.";
static const char reset_or_replace[] =
    "Stop its jobs and reset the GPU (`sudo nvidia-smi --gpu-reset`). If it returns, "
    "have the card replaced.";
static const char check_link[] = "Reset the GPUs at both ends, and reseat the bridge or module. `nvidia-smi nvlink -e` "
                                 "shows which link.";

/* clang-format off */
static const struct xid xids[] = {
    { 8, 0, BLAME_SOFTWARE, WARNING, "a channel made no progress in time", restart },
    { 13, 0, BLAME_APPLICATION, WARNING, "a kernel used a bad address or instruction", debug },
    { 31, 0, BLAME_APPLICATION, WARNING, "a kernel touched unmapped memory", debug },
    { 32, 0, BLAME_SOFTWARE, WARNING, "a malformed command stream", restart },
    { 43, 0, BLAME_APPLICATION, INFO, "a faulting job's channel was stopped", "The GPU is fine. Debug the job that failed." },
    { 45, 0, BLAME_EARLIER, INFO, "a job's channels were torn down early, as when it is killed", "Nothing, if the job was stopped on purpose." },
    { 46, 0, BLAME_DRIVER, CRITICAL, "the GPU stopped answering", reset_or_update },
    { 48, 0, BLAME_HARDWARE, CRITICAL, "an uncorrectable memory error", reset_or_replace },
    { 54, 0, BLAME_HARDWARE, CRITICAL, "auxiliary power is missing", "Power off, and check the card's power cables." },
    { 62, 0, BLAME_DRIVER, CRITICAL, "an on-chip controller halted", reset_or_update },
    { 63, 0, BLAME_HARDWARE, WARNING, "a bad memory row was marked for replacement", "Reset the GPU when it is next free, so that the replacement takes effect." },
    { 64, 0, BLAME_HARDWARE, CRITICAL, "a bad memory row could not be replaced", reset_or_replace },
    { 68, 0, BLAME_SOFTWARE, WARNING, "the video decoder faulted", restart },
    { 69, 0, BLAME_SOFTWARE, WARNING, "an invalid engine command", restart },
    { 74, 0, BLAME_HARDWARE, CRITICAL, "an NVLink error", check_link },
    { 79, 0, BLAME_HARDWARE, CRITICAL, "the GPU fell off the PCIe bus", "Power-cycle the machine. If it returns, check the card's power cables, seating and cooling." },
    { 92, 0, BLAME_HARDWARE, WARNING, "corrected memory errors are frequent", "Nothing is lost yet. Watch its ECC counts, and plan a replacement if they keep climbing." },
    { 94, 0, BLAME_HARDWARE, WARNING, "a memory error, confined to one job", "Restart the job that it hit. Reset the GPU when it is next free." },
    { 95, 0, BLAME_HARDWARE, CRITICAL, "a memory error that was not confined to one job", reset_or_replace },
    { 109, 0, BLAME_SOFTWARE, WARNING, "a context switch timed out", reset_or_update },
    { 110, 0, BLAME_HARDWARE, CRITICAL, "a security fault in the chip", reset },
    { 119, 0, BLAME_DRIVER, CRITICAL, "the GSP firmware stopped answering", reset_or_update },
    { 120, 0, BLAME_DRIVER, CRITICAL, "the GSP firmware failed", reset_or_update },
    { 121, 0, BLAME_HARDWARE, INFO, "a corrected error on the CPU-to-GPU link", "Nothing, unless it keeps repeating." },
    { 136, 0, BLAME_HARDWARE, CRITICAL, "an NVLink could not be trained", check_link },
    { 137, 0, BLAME_APPLICATION, INFO, "an NVLink access without the right privilege", "The GPU is fine. Debug the job that made it." },
    { 140, 0, BLAME_HARDWARE, CRITICAL, "a memory error could not be handled", reset_or_replace },
    { 143, 0, BLAME_HARDWARE, CRITICAL, "the GPU failed to initialise", reset_or_replace },
    { 144, 150, BLAME_HARDWARE, INFO, "an NVLink error", "If it is fatal, reset the GPUs at both ends. The others were corrected, and matter only in numbers." },
    { 154, 0, BLAME_EARLIER, CRITICAL, "the driver asks for a recovery action", "Do what the quoted line names: reset the GPU, or reboot the node." },
    { 156, 0, BLAME_HARDWARE, CRITICAL, "a faulty unit was retired", reset },
    { 158, 0, BLAME_HARDWARE, CRITICAL, "a fatal timeout", reset },
    { 171, 172, BLAME_HARDWARE, CRITICAL, "an uncorrectable memory error", reset_or_replace },
};
/* clang-format on */

static const struct xid unlisted = {
    .blame = BLAME_UNKNOWN,
    .severity = WARNING,
    .meaning = "an error that gpuwhy has no entry for",
    .action = "Look the code up in NVIDIA's Xid catalog, and keep the output of nvidia-bug-report.sh.",
};

const struct xid *xid_find(int code)
{
    for (size_t i = 0; i < COUNT_OF(xids); i++)
        if (code == xids[i].code || (code > xids[i].code && code <= xids[i].last_code))
            return &xids[i];
    return &unlisted;
}

const char *blame_words(enum blame blame)
{
    static const char *const words[] = {
        [BLAME_APPLICATION] = "the application's fault, not the card's",
        [BLAME_SOFTWARE] = "the application's or the driver's fault",
        [BLAME_DRIVER] = "a driver or firmware fault",
        [BLAME_HARDWARE] = "a hardware fault",
        [BLAME_EARLIER] = "a consequence, not a cause",
        [BLAME_UNKNOWN] = "blame unknown",
    };

    return words[blame];
}
