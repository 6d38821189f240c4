/* A GPU, or its whole driver, that cannot be used. */
#include "diagnose/events.h"
#include "diagnose/systems.h"
#include "diagnose/vendors.h"
#include "diagnose/xid.h"

enum { FABRIC_COMPLETED = 3, FABRIC_UNSUPPORTED_STATUS = 3, RECOVERY_REBOOT = 2, RECOVERY_DRAIN_PEERS = 3 };

static const char power_cycle[] = "Stop its jobs and power-cycle the machine. If it returns, check the card's power "
                                  "cables, its seating or riser, and its cooling.";

static const struct {
    const char *why, *summary, *advice; /* no advice means a reset */
} losses[GPU_FAULT_COUNT] = {
    [FAULT_NONE] = { "lost", "lost", power_cycle },
    [FAULT_HUNG] = { "lost: driver hangs", "lost: calls to the driver hang", NULL },
    [FAULT_OFF_BUS] = { "lost: fell off the bus", "fallen off the PCIe bus", power_cycle },
    [FAULT_NEEDS_RESET] = { "needs a reset", "unusable until a reset", NULL },
    [FAULT_FAILING] = { "lost: calls fail", "lost: calls to the driver keep failing", NULL },
    [FAULT_MISSING] = { "lost: not in the driver", "on the PCI bus, but missing from the driver", power_cycle },
    [FAULT_NO_POWER] = { "power cable missing", "no auxiliary power",
                         "Power off, and connect all of its power cables." },
    [FAULT_BAD_INFOROM] = { "lost", "lost", power_cycle },
};

static size_t hung_cards(const struct scene *scene)
{
    size_t count = 0;

    for (size_t i = 0; i < scene->card_count; i++)
        count += scene->cards[i].gpu->fault == FAULT_HUNG;
    return count;
}

static void found_loss(struct inquiry *q, const struct card *card, enum gpu_fault fault)
{
    const struct gpu *gpu = card->gpu;
    struct finding *f = found_on_gpu(q, card, SEVERITY_CRITICAL, (int)fault);
    const char *log = system_words(q->scene->snapshot)->log;

    WHY(f, "%s", losses[fault].why);
    SUMMARY(f, "%s", losses[fault].summary);
    if (losses[fault].advice)
        ADVICE(f, "%s", losses[fault].advice);
    else if (fault == FAULT_HUNG && hung_cards(q->scene) > 1)
        ADVICE(f, "One hung GPU can hold up the whole driver. %s may say which. Stop the jobs and reboot.", log);
    else if (card->now[GPU_RECOVERY_ACTION] == RECOVERY_REBOOT)
        ADVICE(f, "Stop the jobs and reboot: the driver says that a reset will not do.");
    else
        ADVICE(f, "Stop its jobs and reset it: %s. %s may say what happened.",
               vendor_words(q->scene->snapshot, gpu)->reset, log);
    if (gpu->state == GPU_LOST)
        cite_fact(&f->hint, "state", NAN, "%s%s%s", gpu->pci, gpu->pci[0] ? ": " : "",
                  gpu->detail[0] ? gpu->detail : "lost");
    if (card->now[GPU_RECOVERY_ACTION] > 0)
        cite_gpu(f, card, GPU_RECOVERY_ACTION, card->now[GPU_RECOVERY_ACTION], 1, "the driver asks for recovery");
}

static bool is_loss(const struct marker *marker)
{
    return marker->kind == MARKER_OFF_BUS || marker->kind == MARKER_INIT_FAILED ||
           (marker->kind == MARKER_XID && marker->code == XID_OFF_BUS);
}

static void found_logged_loss(struct inquiry *q, const struct event *event)
{
    const struct marker *last = event->last;
    const struct card *card = marker_card(q->scene, last);
    const bool failed_to_start = last->kind == MARKER_INIT_FAILED;
    const bool may_be_hidden = !card && q->scene->snapshot->node[NODE_PID_NAMESPACE] > 0 && q->scene->card_count > 0;

    /* A lost card is named by its state, a card that answers after Xid 79 by that Xid, and a start can be retried. */
    if (may_be_hidden || (card && (card->gpu->state == GPU_LOST || last->kind != MARKER_OFF_BUS)))
        return;

    struct finding *f = found_event(q, event, last->pci, SEVERITY_CRITICAL);

    WHY(f, "fell off the bus%s", marker_age(q->scene, last).text);
    SUMMARY(f, "%s %s%s", marker_gpu(q->scene, last).text,
            failed_to_start ? "could not be started by the driver" : "fell off the PCIe bus",
            marker_age(q->scene, last).text);
    ADVICE(f, "%s", power_cycle);
}

/* The finding for the first source with that fault, in the source's own words; NULL when none has it. */
static struct finding *found_source_fault(struct inquiry *q, enum source_fault fault, const char *summary,
                                          const char *advice)
{
    const struct snapshot *snapshot = q->scene->snapshot;

    for (const struct source_status *s = snapshot->sources; s < snapshot->sources + snapshot->source_count; s++) {
        if (s->fault != fault)
            continue;

        struct finding *f = found_on_node(q, source_fault_names[fault], SEVERITY_CRITICAL);

        SUMMARY(f, "%s: %s", summary, s->detail);
        ADVICE(f, "%s", s->remedy[0] ? s->remedy : advice);
        cite_fact(&f->hint, "source", NAN, "%s: %s", s->name, s->detail);
        return f;
    }
    return NULL;
}

/* The driver then asks for a reset too, but the card is not lost, and the memory is the news. */
static bool has_bad_memory(const struct card *card)
{
    const double *v = card->now;

    return v[GPU_ECC_UNCORRECTED] > 0 || v[GPU_REMAP_PENDING] > 0 || v[GPU_RETIRED_PENDING] > 0 ||
           v[GPU_REMAP_FAILED] > 0;
}

static enum outcome check_lost(struct inquiry *q)
{
    struct event event;

    for (const struct card *card = q->scene->cards; card < q->scene->cards + q->scene->card_count; card++) {
        const double action = card->now[GPU_RECOVERY_ACTION];

        if (card->gpu->state == GPU_LOST)
            found_loss(q, card, card->gpu->fault);
        else if (action == RECOVERY_REBOOT || (action > 0 && action != RECOVERY_DRAIN_PEERS && !has_bad_memory(card)))
            found_loss(q, card, FAULT_NEEDS_RESET);
    }
    for (size_t at = 0; event_next(q->scene, is_loss, markers_share_card, &at, &event);)
        found_logged_loss(q, &event);
    if (q->finding_count == 0)
        found_source_fault(q, SOURCE_DRIVER_STUCK, "No GPU can be reached", "Reboot to clear a hung driver.");
    return q->finding_count ? FOUND : QUIET;
}

const struct rule gpu_lost = {
    .name = "gpu-lost",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 1,
    .check_node = check_lost,
    .explains_its_job = true,
    .absorbs = { &collective_stall, &straggler_gpu },
    .severity = "critical",
    .fires_on = "A GPU fell off the bus, its calls hang or keep failing, it needs a reset, or it is on the PCI bus but "
                "missing from the driver.",
    .quiet_on = "A GPU that is asleep, passed through to a VM, or hidden from this container.",
    .signals = "the driver's answers, recovery_action, the PCI bus, the kernel log",
    .remedy = "Reset it or power-cycle the machine; then check power, seating and cooling.",
};

static bool is_mismatch(const struct marker *marker)
{
    return marker->kind == MARKER_API_MISMATCH;
}

static enum outcome check_mismatch(struct inquiry *q)
{
    struct event event;
    size_t at = 0;

    if (found_source_fault(q, SOURCE_VERSION_MISMATCH, "The driver's library and kernel module differ",
                           "Finish the driver upgrade so that both have one version, then reboot.") ||
        found_source_fault(
            q, SOURCE_NOT_LOADED, "A GPU is there, but its driver is not running",
            "Run `sudo modprobe nvidia`. If that fails, rebuild the module for this kernel (`dkms status`)."))
        return FOUND;
    if (!event_next(q->scene, is_mismatch, markers_share_card, &at, &event))
        return QUIET;

    const bool mended = q->scene->card_count > 0 && !marker_is_recent(q, event.last);
    struct finding *f = found_event(q, &event, "log", mended ? SEVERITY_INFO : SEVERITY_CRITICAL);

    /* Our library is accepted, so that program has most likely brought its own. */
    f->caused_by_job = q->scene->card_count > 0;
    hint_add_pid(&f->hint, event.last->pid);
    SUMMARY(f, "The driver refused %s%s: its library and the kernel module differ in version",
            event.last->process[0] ? event.last->process : "a program", marker_age(q->scene, event.last).text);
    ADVICE(f, "After a driver upgrade, reboot to load the new module. In a container, remove the driver libraries from "
              "the image, so that it uses the host's.");
    return FOUND;
}

const struct rule driver_mismatch = {
    .name = "driver-mismatch",
    .category = "stability",
    .hardware = true,
    .confidence = 1,
    .check_node = check_mismatch,
    .severity = "Critical; info for an old log line when the driver works now.",
    .fires_on = "The driver's library and kernel module differ, or the module is not loaded for a card that is there.",
    .quiet_on = "A machine with no such card.",
    .signals = "the driver's answer at start, the PCI bus, the kernel log",
    .remedy = "Reboot if the module on disk matches the library; else reinstall the driver.",
    .thresholds = { T_RECENT },
};

static enum outcome check_container(struct inquiry *q)
{
    return found_source_fault(q, SOURCE_ACCESS_REVOKED, "This container has lost its access to the GPUs",
                              "The GPUs are fine: restart the container. To keep a systemd reload from doing it again, "
                              "pass the devices with --device or CDI.")
               ? FOUND
               : QUIET;
}

const struct rule container_lost_gpu = {
    .name = "container-lost-gpu",
    .category = "stability",
    .hardware = true,
    .confidence = 0.9,
    .check_node = check_container,
    .severity = "critical",
    .fires_on = "Inside a container, the device files are there but may no longer be opened.",
    .quiet_on = "The host itself.",
    .signals = "the driver's answer at start, the device files",
    .remedy = "Restart the container, and pass the devices with --device or CDI.",
};

static enum outcome check_fabric(struct inquiry *q, const struct card *card)
{
    const double state = card->now[GPU_FABRIC_STATE], status = card->now[GPU_FABRIC_STATUS];
    const bool failed = state == FABRIC_COMPLETED && status > 0 && status != FABRIC_UNSUPPORTED_STATUS;

    if (!failed && !(state > 0 && state < FABRIC_COMPLETED))
        return QUIET;

    struct finding *f = found_on_gpu(q, card, SEVERITY_CRITICAL, failed);

    WHY(f, "fabric not ready");
    SUMMARY(f, "%s, so CUDA cannot start",
            failed ? "registration with the NVSwitch fabric failed" : "not registered with the NVSwitch fabric");
    ADVICE(f,
           "Run `systemctl status nvidia-fabricmanager`. It must be running, and its version must be exactly the "
           "driver's%s%s.",
           card->gpu->driver_version[0] ? ", " : "", card->gpu->driver_version);
    cite_gpu(f, card, GPU_FABRIC_STATE, state, FABRIC_COMPLETED, "registration is %s",
             failed       ? "completed"
             : state == 1 ? "not started"
                          : "still in progress");
    if (failed)
        cite_gpu(f, card, GPU_FABRIC_STATUS, status, 0, "it ended with error %.0f", status);
    return FOUND;
}

const struct rule fabric_not_ready = {
    .name = "fabric-not-ready",
    .category = "hardware_health",
    .hardware = true,
    .confidence = 1,
    .check_gpu = check_fabric,
    .demotes = { &nvlink_health },
    .severity = "critical",
    .fires_on = "The NVSwitch fabric is not registered, or registered with a failure status.",
    .quiet_on = "A machine without a fabric.",
    .signals = "fabric_state, fabric_status",
    .remedy = "Start a fabric manager of exactly the driver's version.",
};
