/* What the messages of each driver mean. */
#include "formats/kernel_event.h"

#include "model/alloc.h"
#include "model/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum { XID_OFF_BUS = 79, LARGEST_NUMBER = 99999999 };

/* What follows the first `words` in text, or NULL. */
static const char *past(const char *text, const char *words)
{
    const char *found = text ? strstr(text, words) : NULL;

    return found ? found + strlen(words) : NULL;
}

/* The decimal number that text starts with; 0 when there is none, or no text. */
static int number_at(const char *text)
{
    const long number = text && isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : 0;

    return number <= LARGEST_NUMBER ? (int)number : 0;
}

/* The first "dddd:bb:dd" in text. */
static void find_address(char pci[PCI_SIZE], const char *text)
{
    for (const char *at = text; *at; at++) {
        const size_t domain = strspn(at, HEX_DIGITS);
        char address[PCI_SIZE];

        if (domain >= 4 && at[domain] == ':' && strspn(at + domain + 1, HEX_DIGITS) == 2 && at[domain + 3] == ':') {
            text_clean(address, sizeof address, at, strspn(at, HEX_DIGITS ":."));
            if (pci_normalize(pci, address))
                return;
        }
        at += domain ? domain - 1 : 0;
    }
    pci[0] = '\0';
}

static void copy_until(char *out, size_t size, const char *text, const char *end_words)
{
    const char *end = text ? strstr(text, end_words) : NULL;

    if (text)
        text_clean(out, size, text, end ? (size_t)(end - text) : strlen(text));
}

/* Takes "<name><separator><pid>", which is how every driver names a process. */
static bool blame(struct marker *marker, const char *text, const char *separator)
{
    const int pid = number_at(past(text, separator));

    if (pid) {
        marker->pid = pid;
        copy_until(marker->process, sizeof marker->process, text, separator);
    }
    return pid;
}

/* NVIDIA */

static bool read_xid(struct kernel_events *events, const struct kernel_match *match)
{
    const char *code = past(match->rest, "): ");

    if (!number_at(code))
        return false;

    struct marker *marker = &event_begin(events, MARKER_XID, match)->marker;

    marker->code = number_at(code);
    marker->pid = number_at(past(code, " pid="));
    marker->caused_by = number_at(past(code, "caused by previous Xid "));
    marker->fatal = strstr(code, " Fatal");
    if (marker->pid)
        copy_until(marker->process, sizeof marker->process, past(code, ", name="), ", ");
    return true;
}

static bool read_sxid(struct kernel_events *events, const struct kernel_match *match)
{
    const char *code = past(match->rest, "): "), *what = past(code, ", ");

    if (!number_at(code) || !what)
        return false;

    const struct kernel_event *before = event_latest(events, MARKER_SXID, match->pci);
    const bool is_detail = text_after(what, "Severity ") || text_after(what, "Data {");

    if (!(is_detail && before && before->marker.code == number_at(code))) {
        struct marker *marker = &event_begin(events, MARKER_SXID, match)->marker;

        marker->code = number_at(code);
        marker->fatal = text_after(what, "Fatal");
    }
    return true;
}

static bool read_mismatch(struct kernel_events *events, const struct kernel_match *match)
{
    struct kernel_event *event = event_begin(events, MARKER_API_MISMATCH, match);

    blame(&event->marker, past(match->rest, "client '"), "' (pid ");
    event->unfinished = !strstr(match->rest, "Please");
    return true;
}

/* The versions are on the lines that follow, and the plea that ends the message is of no use. */
static bool read_mismatch_rest(struct kernel_events *events, const struct kernel_match *match)
{
    struct kernel_event *event = event_awaiting(events, MARKER_API_MISMATCH, "");
    char part[sizeof event->marker.msg];

    if (!event || !strstr(match->rest, "version "))
        return false;
    copy_until(part, sizeof part, match->rest, "  Please");
    TEXT_APPEND(event->marker.msg, " %s", part);
    event->unfinished = !strstr(match->rest, "Please");
    return true;
}

static bool read_subject(struct kernel_events *events, const struct kernel_match *match)
{
    TEXT_COPY(events->subject_pci, match->pci);
    return false;
}

static bool read_off_bus(struct kernel_events *events, const struct kernel_match *match)
{
    struct kernel_match whole = *match;

    if (!strstr(match->text, "NVRM: "))
        return false;
    if (!whole.pci[0])
        TEXT_COPY(whole.pci, events->subject_pci);

    const struct kernel_event *xid = event_latest(events, MARKER_XID, whole.pci);

    if (xid && xid->marker.code == XID_OFF_BUS)
        return true;

    struct marker *marker = &event_begin(events, MARKER_OFF_BUS, &whole)->marker;

    if (!match->pci[0] && whole.pci[0])
        TEXT_FORMAT(marker->msg, "NVRM: The NVIDIA GPU %s has %s", whole.pci, match->words);
    return true;
}

static bool read_init_failure(struct kernel_events *events, const struct kernel_match *match)
{
    return event_begin(events, MARKER_INIT_FAILED, match);
}

/* Out of memory. One line announces the kill, in words that vary by kernel, and the next confirms it. */

static bool read_oom_cgroup(struct kernel_events *events, const struct kernel_match *match)
{
    copy_until(events->oom_cgroup, sizeof events->oom_cgroup, past(match->text, "Task in "), match->words);
    return false;
}

static bool read_oom_summary(struct kernel_events *events, const struct kernel_match *match)
{
    struct kernel_event *event = event_begin(events, MARKER_OOM, match);

    blame(&event->marker, past(match->rest, ",task="), ",pid=");
    copy_until(event->marker.cgroup, sizeof event->marker.cgroup, past(match->rest, ",task_memcg="), ",task=");
    event->marker.limited = text_after(match->rest, "CONSTRAINT_MEMCG");
    event->unfinished = true;
    return true;
}

static void name_victim(struct marker *marker, const struct kernel_match *match)
{
    /* A name may hold brackets of its own. */
    static const char *const ends[] = { ") total-vm:", ") score ", ") ", ")" };
    const char *name = past(match->rest, " (");
    size_t end = 0;

    while (end + 1 < COUNT_OF(ends) && !past(name, ends[end]))
        end++;
    marker->pid = number_at(match->rest);
    marker->limited |= strstr(match->text, "Memory cgroup") != NULL;
    copy_until(marker->process, sizeof marker->process, name, ends[end]);
}

static bool read_oom_choice(struct kernel_events *events, const struct kernel_match *match)
{
    struct kernel_event *event = event_resume(events, MARKER_OOM, match);

    name_victim(&event->marker, match);
    if (event->marker.limited && !event->marker.cgroup[0])
        TEXT_COPY(event->marker.cgroup, events->oom_cgroup);
    events->oom_cgroup[0] = '\0';
    event->unfinished = true;
    return true;
}

static bool read_oom_kill(struct kernel_events *events, const struct kernel_match *match)
{
    if (!number_at(match->rest))
        return false;
    name_victim(&event_resume(events, MARKER_OOM, match)->marker, match);
    return true;
}

/* amdgpu and radeon */

static bool begin_with_culprit(struct kernel_events *events, enum marker_kind kind, const struct kernel_match *match)
{
    struct kernel_event *event = event_begin(events, kind, match);

    event->unfinished = !blame(&event->marker, past(match->rest, "for process "), " pid ");
    return true;
}

static bool read_ring_timeout(struct kernel_events *events, const struct kernel_match *match)
{
    return strstr(match->text, "ring ") && begin_with_culprit(events, MARKER_GPU_HANG, match);
}

static bool read_page_fault(struct kernel_events *events, const struct kernel_match *match)
{
    return begin_with_culprit(events, MARKER_PAGE_FAULT, match);
}

static bool read_culprit(struct kernel_events *events, const struct kernel_match *match)
{
    struct kernel_event *hang = event_awaiting(events, MARKER_GPU_HANG, match->pci);
    struct kernel_event *fault = event_awaiting(events, MARKER_PAGE_FAULT, match->pci);
    struct kernel_event *event = hang && (!fault || hang->line > fault->line) ? hang : fault;
    const char *name = past(match->text, "process ");

    if (!event)
        return false;
    blame(&event->marker, name ? name : past(match->text, "Process "), " pid ");
    event->unfinished = false;
    return true;
}

static bool read_reset_start(struct kernel_events *events, const struct kernel_match *match)
{
    struct kernel_event *hang = event_latest(events, MARKER_GPU_HANG, match->pci);

    /* Older kernels give the card's address here, but not with the timeout that led to it. */
    if (hang && !hang->marker.pci[0])
        TEXT_COPY(hang->marker.pci, match->pci);
    event_begin(events, MARKER_GPU_RESET, match)->unfinished = true;
    return true;
}

/* A failure is news even when the reset's start has been delivered, but the several lines that tell of it are not. */
static bool read_reset_failure(struct kernel_events *events, const struct kernel_match *match)
{
    struct kernel_event *event = event_latest(events, MARKER_GPU_RESET, match->pci);

    if (event && event->marker.fatal)
        return true;
    if (event && event->delivered)
        event->unfinished = false;
    event_resume(events, MARKER_GPU_RESET, match)->marker.fatal = true;
    return true;
}

static bool read_reset_end(struct kernel_events *events, const struct kernel_match *match)
{
    if (strstr(match->rest, ") failed"))
        return read_reset_failure(events, match);
    return strstr(match->rest, ") succeeded") && event_resume(events, MARKER_GPU_RESET, match);
}

/* i915 and xe */

static bool read_i915_hang(struct kernel_events *events, const struct kernel_match *match)
{
    blame(&event_resume(events, MARKER_GPU_HANG, match)->marker, past(match->rest, ", in "), " [");
    return true;
}

/* "<name>[<pid>] context reset due to GPU hang" comes before or after "GPU HANG", or without it. */
static bool read_i915_culprit(struct kernel_events *events, const struct kernel_match *match)
{
    const char *after_tag = past(match->text, "[drm] "), *after_address = past(match->text, ": ");
    const char *name = after_tag ? after_tag : after_address ? after_address : match->text;
    struct kernel_event *event = event_latest(events, MARKER_GPU_HANG, match->pci);

    if (!event || !strstr(event->marker.msg, "GPU HANG")) {
        event = event_begin(events, MARKER_GPU_HANG, match);
        event->unfinished = true;
    }
    if (!event->marker.pid && !blame(&event->marker, name, "["))
        copy_until(event->marker.process, sizeof event->marker.process, name, match->words);
    return true;
}

/* Disks and network cards are reset too. */
static bool read_i915_reset(struct kernel_events *events, const struct kernel_match *match)
{
    return (strstr(match->text, "i915") || strstr(match->text, "[drm]")) && strstr(match->rest, " for ") &&
           event_begin(events, MARKER_GPU_RESET, match);
}

static bool read_i915_reset_failure(struct kernel_events *events, const struct kernel_match *match)
{
    return strstr(match->text, "i915") && read_reset_failure(events, match);
}

static bool read_xe_timeout(struct kernel_events *events, const struct kernel_match *match)
{
    blame(&event_begin(events, MARKER_GPU_HANG, match)->marker, past(match->rest, " in "), " [");
    return true;
}

static bool read_xe_reset(struct kernel_events *events, const struct kernel_match *match)
{
    return event_begin(events, MARKER_GPU_RESET, match);
}

/* PCIe */

static bool read_aer(struct kernel_events *events, const struct kernel_match *match)
{
    event_begin(events, MARKER_AER, match)->marker.fatal = text_after(match->rest, "Uncorrect");
    return true;
}

/* A line goes to the first of these that holds its words and accepts it. */
static const struct {
    const char *words;
    bool (*read)(struct kernel_events *events, const struct kernel_match *match);
} patterns[] = {
    { "NVRM: Xid (", read_xid },
    { "SXid (", read_sxid },
    { "NVRM: API mismatch", read_mismatch },
    { "NVRM: The NVIDIA GPU ", read_subject },
    { "fallen off the bus", read_off_bus },
    { "RmInitAdapter failed", read_init_failure },
    { "NVRM: ", read_mismatch_rest },
    { " killed as a result of limit", read_oom_cgroup },
    { "oom-kill:constraint=", read_oom_summary },
    { "of memory: Kill process ", read_oom_choice },
    { "Killed process ", read_oom_kill },
    { " timeout, signaled seq", read_ring_timeout },
    { " timeout, last signaled seq", read_ring_timeout },
    { " timeout, but soft recovered", read_ring_timeout },
    { "GPU lockup (current fence", read_ring_timeout },
    { "page fault (src_id:", read_page_fault },
    { "GPU fault detected: ", read_page_fault },
    { " thread ", read_culprit },
    { "GPU reset begin", read_reset_start },
    { "GPU reset(", read_reset_end },
    { "GPU Recovery Failed", read_reset_failure },
    { "GPU HANG: ecode", read_i915_hang },
    { " context reset due to GPU hang", read_i915_culprit },
    { "Resetting ", read_i915_reset },
    { "Failed to reset chip", read_i915_reset_failure },
    { "Timedout job: seqno", read_xe_timeout },
    { "Engine reset: ", read_xe_reset },
    { "Xe has declared device", read_reset_failure },
    { "device wedged, needs recovery", read_reset_failure },
    { "PCIe Bus Error: severity=", read_aer },
};

bool kernel_patterns_concern(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (strstr(line, patterns[i].words))
            return true;
    return strstr(line, "\"MESSAGE\":[") || strstr(line, "\"MESSAGE\" : [") || strstr(line, "\"MESSAGE\": [");
}

bool kernel_patterns_read(struct kernel_events *events, const char *text)
{
    struct kernel_match match = { .text = text };

    find_address(match.pci, text);
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        match.words = strstr(text, patterns[i].words);
        match.rest = past(match.words, patterns[i].words);
        if (match.words && patterns[i].read(events, &match))
            return true;
    }
    return false;
}
