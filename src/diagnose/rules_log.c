/* What the kernel log says: Xids, resets and OOM kills. */
#include "diagnose/events.h"
#include "diagnose/xid.h"

#include <string.h>

enum { FOLLOWS_WITHIN_S = 120, LOSS_MATTERS_S = 3600, FORGET_OOM_S = 7 * 86400 };

static bool is_xid(const struct marker *marker)
{
    return marker->kind == MARKER_XID || marker->kind == MARKER_SXID;
}

static bool same_xid(const struct marker *a, const struct marker *b)
{
    return a->kind == b->kind && a->code == b->code && a->fatal == b->fatal && markers_share_card(a, b);
}

static bool says_recovered(const struct marker *marker)
{
    const char *to =
        marker->kind == MARKER_XID && marker->code == XID_RECOVERY_CHANGED ? strstr(marker->msg, " to ") : NULL;

    return to && strstr(to, "(None)");
}

static bool has_recovered(const struct scene *scene, const struct marker *marker)
{
    for (const struct marker *later = marker; later < scene->markers->items + scene->markers->count; later++)
        if (says_recovered(later) && markers_share_card(later, marker))
            return true;
    return false;
}

/* Whether follower is only the aftermath of cause. A request for recovery is never folded into a lesser Xid. */
static bool follows(const struct marker *follower, const struct marker *cause)
{
    if (follower->kind != MARKER_XID || cause->kind != MARKER_XID || !markers_share_card(follower, cause))
        return false;
    if (xid_find(follower->code)->blame != BLAME_EARLIER || xid_find(cause->code)->blame == BLAME_EARLIER)
        return false;
    if (follower->code == XID_RECOVERY_CHANGED && !cause->fatal && xid_find(cause->code)->severity != SEVERITY_CRITICAL)
        return false;
    return follower->caused_by == cause->code || !(fabs(follower->ts - cause->ts) > FOLLOWS_WITHIN_S);
}

static bool is_aftermath(const struct scene *scene, const struct marker *marker)
{
    for (size_t i = 0; i < scene->markers->count; i++)
        if (follows(marker, &scene->markers->items[i]))
            return true;
    return false;
}

static void cite_aftermath(struct finding *f, const struct scene *scene, const struct marker *cause)
{
    const struct marker *last = NULL;
    double count = 0;

    for (size_t i = 0; i < scene->markers->count; i++) {
        if (follows(&scene->markers->items[i], cause)) {
            last = &scene->markers->items[i];
            count += last->count;
        }
    }
    if (last)
        cite_fact(&f->hint, "follow_ups", count, "%s followed from it, the last: %s",
                  words_for_count(count, "Xid").text, last->msg);
}

static void found_sxid(struct inquiry *q, const struct event *event, const char *subject)
{
    const struct marker *last = event->last;
    struct finding *f = found_event(q, event, subject, last->fatal ? SEVERITY_CRITICAL : SEVERITY_INFO);

    SUMMARY(f, "The NVSwitch at %s logged %s SXid %d%s (a hardware fault)", last->pci,
            last->fatal ? "the fatal" : "the non-fatal", last->code, marker_age(q->scene, last).text);
    ADVICE(f, last->fatal ? "Stop the jobs and the fabric manager, and reset all GPUs and switches, or reboot. If it "
                            "returns, have the baseboard serviced."
                          : "The switch carried on. It matters only if it keeps repeating.");
}

static void found_xid(struct inquiry *q, const struct event *event, const char *subject)
{
    const struct marker *last = event->last;
    const struct xid *xid = xid_find(last->code);
    const bool recovered = has_recovered(q->scene, last), by_job = xid->blame <= BLAME_SOFTWARE;
    enum severity severity = last->fatal && !by_job ? SEVERITY_CRITICAL : xid->severity;

    if (recovered || (severity != SEVERITY_CRITICAL && !marker_is_recent(q, last)))
        severity = SEVERITY_INFO;

    struct finding *f = found_event(q, event, subject, severity);

    f->caused_by_job = by_job || last->code == XID_FOLLOW_UP;
    WHY(f, "Xid %d%s", last->code, marker_age(q->scene, last).text);
    SUMMARY(f, "%s logged Xid %d", marker_gpu(q->scene, last).text, last->code);
    if (event->count > 1)
        TEXT_APPEND(f->hint.summary, " %.0f times%s", event->count, marker_age(q->scene, last).text[0] ? ", last" : "");
    TEXT_APPEND(f->hint.summary, "%s: %s (%s)", marker_age(q->scene, last).text, xid->meaning, blame_words(xid->blame));
    ADVICE(f, "%s", recovered ? "The driver has since reported that no recovery is needed." : xid->action);
    /* For the other codes the driver names whoever was calling it, which is often a monitor. */
    if (by_job && last->pid > 0) {
        hint_add_pid(&f->hint, last->pid);
        cite_fact(&f->hint, "pid", last->pid, "raised by %s (pid %d)", last->process[0] ? last->process : "a process",
                  last->pid);
    }
    cite_aftermath(f, q->scene, last);
}

/* An exporter's last code has no time and stays after recovery, so it is never critical. */
static void found_last_xid(struct inquiry *q, const struct card *card)
{
    const int code = (int)fmin(card->now[GPU_LAST_XID], 1e6);
    const struct xid *xid = xid_find(code);
    struct finding *f =
        found_on_gpu(q, card, xid->severity == SEVERITY_CRITICAL ? SEVERITY_WARNING : SEVERITY_INFO, code);

    f->proven = true;
    f->caused_by_job = xid->blame <= BLAME_SOFTWARE;
    WHY(f, "last Xid was %d", code);
    SUMMARY(f, "the last Xid was %d: %s (%s)", code, xid->meaning, blame_words(xid->blame));
    ADVICE(f, "The kernel log says when. %s", xid->action);
    cite_gpu(f, card, GPU_LAST_XID, code, NAN, "the last code reported, of unknown age");
}

static enum outcome log_outcome(const struct inquiry *q)
{
    const struct source_status *log = snapshot_source(q->scene->snapshot, SOURCE_NAME_KERNEL_LOG);

    return q->finding_count > 0 ? FOUND : log && log->state <= SOURCE_PARTIAL ? QUIET : BLIND;
}

static enum outcome check_xids(struct inquiry *q)
{
    const struct scene *scene = q->scene;
    struct event event;

    for (size_t at = 0; event_next(scene, is_xid, same_xid, &at, &event);) {
        char subject[SUBJECT_SIZE];

        TEXT_FORMAT(subject, "%s %d %d", event.last->pci, event.last->code, event.last->fatal);
        if (event.last->kind == MARKER_SXID)
            found_sxid(q, &event, subject);
        else if (!says_recovered(event.last) && !is_aftermath(scene, event.last))
            found_xid(q, &event, subject);
    }
    for (size_t i = 0, logged = q->finding_count; logged == 0 && i < scene->card_count; i++)
        if (scene->cards[i].now[GPU_LAST_XID] >= 1)
            found_last_xid(q, &scene->cards[i]);
    return log_outcome(q);
}

const struct rule gpu_xid_error = {
    .name = "gpu-xid-error",
    .category = "stability",
    .hardware = true,
    .confidence = 1,
    .check_node = check_xids,
    .demotes = { &collective_stall, &straggler_gpu },
    .severity = "By code. An application's fault is never critical, and is info once old. A hardware or driver fault "
                "holds until reboot, or until the driver reports recovery.",
    .fires_on = "An Xid or SXid in the kernel log. It is quoted, with its meaning and who is to blame.",
    .quiet_on = "A network card's \"XID\". Follow-on codes (45, 154) are folded into their cause.",
    .signals = "the kernel log; last_xid from an exporter",
    .remedy = "By code: debug the job, reset the GPU, or service the card.",
    .thresholds = { T_RECENT },
};

static bool is_hang_or_reset(const struct marker *marker)
{
    return marker->kind == MARKER_GPU_HANG || marker->kind == MARKER_PAGE_FAULT || marker->kind == MARKER_GPU_RESET;
}

static void found_reset(struct inquiry *q, const struct event *event)
{
    const struct marker *reset = NULL, *culprit = NULL, *trouble = event->last;

    for (const struct marker *marker = event->first; marker <= event->last; marker++) {
        if (!is_hang_or_reset(marker) || !markers_share_card(marker, event->last))
            continue;
        *(marker->kind == MARKER_GPU_RESET ? &reset : &trouble) = marker;
        culprit = marker->pid > 0 ? marker : culprit;
    }

    const bool failed = reset && reset->fatal;
    const enum severity passing = marker_is_recent(q, event->last) ? SEVERITY_WARNING : SEVERITY_INFO;
    struct finding *f = found_event(q, event, event->last->pci, failed ? SEVERITY_CRITICAL : passing);
    const char *what = trouble->kind == MARKER_PAGE_FAULT ? "had a page fault" : "hung";

    f->caused_by_job = !failed && (!reset || culprit);
    WHY(f, "%s%s", failed ? "reset failed" : reset ? "was reset" : what, marker_age(q->scene, event->last).text);
    SUMMARY(f, "%s %s%s%s", marker_gpu(q->scene, event->last).text, what,
            failed  ? ", and its reset failed"
            : reset ? " and was reset"
                    : "",
            marker_age(q->scene, event->last).text);
    if (culprit) {
        TEXT_APPEND(f->hint.summary, ", running %s (pid %d)", culprit->process, culprit->pid);
        hint_add_pid(&f->hint, culprit->pid);
    }
    if (trouble != event->last)
        cite_fact(&f->hint, marker_kind_names[trouble->kind], NAN, "before it: %s", trouble->msg);
    ADVICE(f, failed
                  ? "Reboot: the card is dead until then. If it returns, update the kernel and the GPU firmware, and "
                    "undo any overclock or undervolt."
                  : "Restart the job, which may have outlived this as a silent hang. If one program does it, split "
                    "its long kernels or debug it; if many do, update the kernel and undo any overclock.");
}

static enum outcome check_resets(struct inquiry *q)
{
    struct event event;

    for (size_t at = 0; event_next(q->scene, is_hang_or_reset, markers_share_card, &at, &event);)
        found_reset(q, &event);
    return log_outcome(q);
}

const struct rule gpu_reset = {
    .name = "gpu-reset",
    .category = "stability",
    .hardware = true,
    .confidence = 1,
    .check_node = check_resets,
    .demotes = { &collective_stall, &straggler_gpu },
    .severity = "Warning while recent, then info; critical if the reset failed.",
    .fires_on = "A hang, page fault or reset that amdgpu, i915 or xe logged.",
    .quiet_on = "Nothing in the log.",
    .signals = "the kernel log",
    .remedy = "Restart the job; reboot after a failed reset.",
    .thresholds = { T_RECENT },
};

static bool is_oom(const struct marker *marker)
{
    return marker->kind == MARKER_OOM;
}

static bool same_kind_of_victim(const struct marker *a, const struct marker *b)
{
    return a->gpu_job == b->gpu_job && a->limited == b->limited;
}

static void found_oom(struct inquiry *q, const struct event *event, double age)
{
    const struct marker *last = event->last;
    const bool work_lost = last->gpu_job && !(age > LOSS_MATTERS_S);
    const bool threatens = !last->limited && marker_is_recent(q, last);
    char subject[SUBJECT_SIZE];

    TEXT_FORMAT(subject, "%d %d", last->gpu_job, last->limited);

    struct finding *f = found_event(q, event, subject,
                                    work_lost   ? SEVERITY_CRITICAL
                                    : threatens ? SEVERITY_WARNING
                                                : SEVERITY_INFO);

    hint_add_pid(&f->hint, last->pid);
    SUMMARY(f, "The kernel killed %s (pid %d%s)%s: %s. That is host RAM, not GPU memory", last->process, last->pid,
            last->gpu_job ? ", part of a GPU job" : "", marker_age(q->scene, last).text,
            last->limited ? "its cgroup reached its memory limit" : "the host ran out of memory");
    ADVICE(f,
           "%s, or make it use less: fewer loader workers, less prefetching and pinned memory, less offloading to "
           "the CPU.",
           last->limited ? "Raise its memory limit (docker --memory, resources.limits.memory, Slurm's --mem)"
                         : "Run fewer jobs at once, add memory");
    if (last->cgroup[0])
        cite_fact(&f->hint, "cgroup", NAN, "the victim's cgroup: %s", last->cgroup);
}

static enum outcome check_oom(struct inquiry *q)
{
    struct event event;

    for (size_t at = 0; event_next(q->scene, is_oom, same_kind_of_victim, &at, &event);) {
        const double age = q->scene->snapshot->ts - event.last->ts;

        if (!(age > FORGET_OOM_S))
            found_oom(q, &event, age);
    }
    return log_outcome(q);
}

const struct rule host_oom_kill = {
    .name = "host-oom-kill",
    .category = "stability",
    .confidence = 1,
    .check_node = check_oom,
    .severity = "Critical for an hour when the victim was part of a GPU job; a warning while recent when the whole "
                "host ran out; else info.",
    .fires_on = "The kernel killed a process for lack of host memory, or at a cgroup's limit.",
    .quiet_on = "A kill over a week old.",
    .signals = "the kernel log",
    .remedy = "Raise the memory limit, or use fewer loader workers and less offloading.",
    .thresholds = { T_RECENT },
};
