/* The kernel log as a source of markers: the file that was asked for, else /dev/kmsg, else the journal. */
#include "formats/kernel_line.h"
#include "model/alloc.h"
#include "model/text.h"
#include "os/child.h"
#include "os/file.h"
#include "sources/kernel_log/tail.h"
#include "sources/source.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In seconds. */
static const double FLOOD_BUDGET = 0.1;    /* of a survey, for a writer that never stops */
static const double HISTORY_BUDGET = 2;    /* of the first survey */
static const double JOURNAL_START = 0.25;  /* the first frame waits this long for journalctl to speak */
static const double JOURNAL_PAUSE = 0.03;  /* and takes a silence this long for the end of its history */
static const double JOURNAL_PATIENCE = 30; /* every boot logs something, so no entry by then means no access */
static const double UNENDED_PATIENCE = 3;  /* a line without an end is taken as it is after this */

struct kernel_log {
    const struct source_config *config;
    struct kernel_parser *parser;
    struct tail tail;
    bool watching;      /* the history has been read, so what comes is new */
    double last_growth; /* on os_monotonic */
    double tree_boot;   /* when the machine under --sysroot started, or NaN */

    int kmsg_error;
    struct os_child *journal;
    double journal_started; /* on os_monotonic */
    bool journal_answered;
};

static void *open_log(const struct source_config *config)
{
    struct kernel_log *log = alloc_zeroed(1, sizeof *log);

    log->config = config;
    log->parser = kernel_parser_new();
    log->tail.fd = -1;
    return log;
}

static void stop_following(struct kernel_log *log)
{
    tail_follow(&log->tail, -1);
    os_child_stop(log->journal);
    log->journal = NULL;
}

static void close_log(void *self)
{
    struct kernel_log *log = self;

    stop_following(log);
    kernel_parser_free(log->parser);
    free(log);
}

/*
 * The log's clock stands still in suspend, as the monotonic one does. It also drifts by minutes in a long uptime, so
 * it is not asked about a line that was added since the previous survey. What a pipe brings may be history.
 */
static struct kernel_clock clock_now(const struct kernel_log *log)
{
    const double now = os_wall_time(), boot = isnan(log->tree_boot) ? now - os_monotonic() : log->tree_boot;
    const bool just_added = log->tail.caught_up && log->tail.file.kind != OS_FILE_PIPE;

    return (struct kernel_clock){ .now = now, .boot = just_added ? NAN : boot, .untimed = log->watching ? now : NAN };
}

static void read_lines(struct kernel_log *log, struct pulse *pulse)
{
    struct tail *tail = &log->tail;
    const bool finite = tail->file.kind == OS_FILE_REGULAR || tail->file.kind == OS_FILE_KERNEL_LOG;
    const double deadline = os_monotonic() + (finite && !log->watching ? HISTORY_BUDGET : FLOOD_BUDGET);
    const double pause = log->journal && !log->watching ? JOURNAL_PAUSE : 0;
    const struct kernel_clock clock = clock_now(log);

    while (tail_fill(tail) || (pause > 0 && os_wait_readable(tail->fd, pause) && tail_fill(tail))) {
        for (const char *line = NULL; (line = tail_next_line(tail));) {
            log->journal_answered |= line[0] == '{';
            kernel_parser_feed(log->parser, line, &clock);
        }
        pulse_beat(pulse);
        log->last_growth = os_monotonic();
        if (log->last_growth > deadline)
            return;
    }

    const bool at_rest = (finite && !log->watching) || os_monotonic() - log->last_growth > UNENDED_PATIENCE;

    if (at_rest && kernel_parser_feed(log->parser, tail_unended_line(tail), &clock))
        tail_drop_unended_line(tail);
}

static void survey_file(struct kernel_log *log, struct source_status *status, struct pulse *pulse)
{
    const char *path = log->config->kernel_log;
    struct tail *tail = &log->tail;
    struct os_file_info named;

    /* After a rotation, the old file is read to its end before the new one. */
    if (tail->fd >= 0) {
        tail_notice_truncation(tail);
        read_lines(log, pulse);
    }
    if (tail->fd < 0 ||
        (os_describe_path(path, &named) && (named.device != tail->file.device || named.inode != tail->file.inode))) {
        tail_follow(tail, os_open("", "%s", path));
        if (tail->fd >= 0)
            read_lines(log, pulse);
        else
            tail->error = errno;
    }
    if (tail->error) {
        status->state = tail->error == EACCES || tail->error == EPERM ? SOURCE_DENIED : SOURCE_FAILED;
        TEXT_FORMAT(status->detail, "cannot read %s: %s", path, strerror(tail->error));
        TEXT_COPY(status->remedy, "Give --kernel-log a file that you can read, or leave it out to read /dev/kmsg.");
    } else {
        status->state = SOURCE_OK;
        TEXT_FORMAT(status->detail, "following %s", path);
    }
}

static void open_kmsg(struct kernel_log *log)
{
    tail_follow(&log->tail, os_open(log->config->root, "/dev/kmsg"));
    log->kmsg_error = log->tail.fd < 0 ? errno : 0;
    /* Some containers put the console or /dev/null there. */
    if (log->tail.fd >= 0 && (log->tail.file.kind == OS_FILE_OTHER || log->tail.file.kind == OS_FILE_DIRECTORY)) {
        log->kmsg_error = ENOENT;
        stop_following(log);
    }
}

static void start_journal(struct kernel_log *log)
{
    const char *root = log->config->root;
    char root_option[OS_PATH_SIZE];
    const char *const arguments[] = { "journalctl", "-k",         "-f",
                                      "-o",         "json",       "--lines=100000",
                                      "--all",      "--no-pager", root[0] ? root_option : NULL,
                                      NULL };
    int output = -1;

    if (root[0] && !os_exists(root, "/var/log/journal") && !os_exists(root, "/run/log/journal"))
        return;
    snprintf(root_option, sizeof root_option, "--root=%s", root);
    log->journal = os_child_start(arguments, &output);
    log->journal_started = os_monotonic();
    tail_follow(&log->tail, output);
    if (log->journal)
        os_wait_readable(output, JOURNAL_START);
}

static void explain_absence(const struct kernel_log *log, struct source_status *status)
{
    const char *root = log->config->root;
    const bool forbidden = log->kmsg_error == EPERM || log->kmsg_error == EACCES;

    if (root[0] && log->kmsg_error == ENOENT) {
        status->state = SOURCE_ABSENT;
        TEXT_FORMAT(status->detail, "there is no %s/dev/kmsg", root);
        TEXT_COPY(status->remedy, "To see driver errors and OOM kills, name a saved log with --kernel-log FILE.");
        return;
    }
    status->state = SOURCE_DENIED;
    TEXT_FORMAT(status->detail,
                "cannot read %s/dev/kmsg (%s) or the journal, so Xid errors, GPU resets and OOM kills are not seen",
                root, strerror(log->kmsg_error));
    TEXT_COPY(status->remedy,
              forbidden ? "Run `sudo usermod -aG systemd-journal $USER` and log in again, or `sudo sysctl "
                          "kernel.dmesg_restrict=0`, or run as root. A container needs --device /dev/kmsg --cap-add "
                          "SYSLOG."
                        : "Start the container with --device /dev/kmsg --cap-add SYSLOG, or name a log file with "
                          "--kernel-log FILE.");
}

static void survey_system(struct kernel_log *log, struct source_status *status, struct pulse *pulse)
{
    struct tail *tail = &log->tail;

    if (!log->watching) {
        open_kmsg(log);
        if (tail->fd < 0)
            start_journal(log);
    }
    if (tail->fd >= 0) {
        tail_notice_truncation(tail);
        read_lines(log, pulse);
        if (tail->error && !log->journal)
            log->kmsg_error = tail->error;

        const bool mute = !log->journal_answered && os_monotonic() - log->journal_started > JOURNAL_PATIENCE;

        if (tail->error || (log->journal && (tail->ended || mute)))
            stop_following(log);
    }

    if (!log->kmsg_error) {
        status->state = SOURCE_OK;
        TEXT_FORMAT(status->detail, "following %s/dev/kmsg", log->config->root);
    } else if (!log->journal_answered) {
        explain_absence(log, status);
    } else if (log->journal) {
        status->state = SOURCE_OK;
        TEXT_COPY(status->detail, "following the journal");
    } else {
        status->state = SOURCE_PARTIAL;
        TEXT_COPY(status->detail, "journalctl has ended, so new kernel messages are not seen");
        TEXT_COPY(status->remedy, "Start gpuwhy again.");
    }
}

static void survey_log(void *self, struct survey *out, struct pulse *pulse)
{
    struct kernel_log *log = self;
    const char *root = log->config->root;

    if (!log->watching)
        log->tree_boot = root[0] ? os_wall_time() - os_read_number(root, "/proc/uptime") : NAN;
    if (log->config->kernel_log)
        survey_file(log, &out->status, pulse);
    else
        survey_system(log, &out->status, pulse);
    log->watching = true;
    kernel_parser_take(log->parser, &out->markers);
}

const struct source kernel_log_source = {
    .name = SOURCE_NAME_KERNEL_LOG,
    .open = open_log,
    .survey = survey_log,
    .close = close_log,
};
