#include "cli/options.h"
#include "model/alloc.h"
#include "model/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool apply_ignore(struct options *options, const char *value, char *error, size_t size)
{
    return settings_ignore(&options->settings, value, error, size);
}

static bool apply_threshold(struct options *options, const char *value, char *error, size_t size)
{
    return settings_set_threshold(&options->settings, value, error, size);
}

static bool apply_only(struct options *options, const char *value, char *error, size_t size)
{
    options->settings.only_hardware = text_equal(value, "hardware");
    text_format(error, size, "'%s' is not a choice; the one choice is hardware", value);
    return options->settings.only_hardware;
}

static bool apply_tick_ms(struct options *options, const char *value, char *error, size_t size)
{
    char seconds[40];

    TEXT_FORMAT(seconds, "%sms", value);
    return option_apply(options, option_find("interval"), seconds, error, size);
}

/* "500k", "64M", "1.5GiB" or bare bytes. */
static bool set_bytes(double *bytes, const char *value, char *error, size_t size)
{
    static const char prefixes[] = "kmgt";
    static const double least = 4 * KIB;
    char *unit = NULL;
    double amount = strtod(value, &unit);
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;

    if (prefix) {
        amount *= pow(KIB, (double)(prefix - prefixes + 1));
        unit += 1 + (unit[1] == 'i');
    }
    unit += *unit == 'B' || *unit == 'b';
    if (*unit || !(amount >= least && amount < INFINITY)) {
        text_format(error, size, "'%s' is not a size of at least 4K, such as 500K, 64M or 2G", value);
        return false;
    }
    *bytes = amount;
    return true;
}

static bool apply_rotate_size(struct options *options, const char *value, char *error, size_t size)
{
    return set_bytes(&options->rotate_bytes, value, error, size);
}

static bool apply_max_size(struct options *options, const char *value, char *error, size_t size)
{
    return set_bytes(&options->most_bytes, value, error, size);
}

static bool apply_log(struct options *options, const char *value, char *error, size_t size)
{
    options->log = value;
    text_copy(error, size, "it needs a file; `gpuwhy record -` records to standard output");
    return !text_equal(value, "-");
}

static bool apply_socket_mode(struct options *options, const char *value, char *error, size_t size)
{
    char *end = NULL;
    const unsigned long mode = strtoul(value, &end, 8);

    options->socket_mode = (unsigned)mode;
    text_format(error, size, "'%s' is not an octal mode, such as 660", value);
    return !*end && mode > 0 && mode <= 0777;
}

#define MEMBER(member, type_) .offset = offsetof(struct options, member), .type = (type_)
#define CUSTOM(function) .apply = (function), .type = OPTION_CUSTOM

/* clang-format off */
const struct option_row option_rows[] = {
    { .name = "plain", MEMBER(plain, OPTION_FLAG), .help = "Print one report as text" },
    { .name = "json", MEMBER(json, OPTION_FLAG), .help = "Print JSON" },
    { .name = "once", MEMBER(once, OPTION_FLAG), .help = "Print one report and exit" },
    { .name = "for", MEMBER(duration, OPTION_SECONDS), .value = "T",
      .help = "Watch this long first, as in 500ms, 4s or 1h30m (check: 4s)" },
    { .name = "interval", .alias = "refresh", MEMBER(interval, OPTION_SECONDS), .value = "T", .least = 0.05,
      .help = "Time between readings (1s)" },
    { .name = "tick-ms", CUSTOM(apply_tick_ms), .value = "N", .help = "The same, in milliseconds" },
    { .name = "ignore", CUSTOM(apply_ignore), .value = "RULE[:GPU]", .help = "Leave out a rule, or a rule on one GPU; may be repeated" },
    { .name = "only", CUSTOM(apply_only), .value = "hardware", .help = "Count the node's faults, and not its users' jobs" },
    { .name = "threshold", CUSTOM(apply_threshold), .value = "NAME=N", .help = "Change a threshold; `gpuwhy rules NAME` lists a rule's" },
    { .name = "demo", .alias = "mock", MEMBER(demo, OPTION_OPTIONAL_TEXT), .value = "SCENARIO", .not_in_file = true,
      .help = "Show a simulated node; --demo=list names the scenarios" },
    { .name = "sysroot", MEMBER(sysroot, OPTION_TEXT), .value = "DIR",
      .systems = OS_LINUX, .help = "Read DIR/proc, DIR/sys and DIR/dev" },
    { .name = "kernel-log", MEMBER(kernel_log, OPTION_TEXT), .value = "FILE",
      .systems = OS_LINUX, .help = "Follow this file in place of /dev/kmsg" },
    { .name = "agent", MEMBER(agent, OPTION_TEXT), .value = "SOCKET|URL", .only = "gpuwhy check record", .not_in_file = true,
      .help = "Show what this agent reads, in place of reading here" },
    { .name = "token-file", MEMBER(token_file, OPTION_TEXT), .value = "FILE", .help = "The bearer token that an agent demands, or that a client gives" },
    { .name = "ca-file", MEMBER(ca_file, OPTION_TEXT), .value = "FILE",
      .systems = OS_UNIX, .help = "For https, trust the authorities in this file" },
    { .name = "config", MEMBER(config, OPTION_TEXT), .value = "FILE", .not_in_file = true,
      .help = "Read settings here, in place of " OS_CONFIG_PLACE },
    { .name = "dump", MEMBER(dump, OPTION_TEXT), .value = "DIR", .only = "doctor", .not_in_file = true,
      .systems = OS_LINUX, .help = "Save the GPUs' sysfs files for a bug report" },
    { .name = "log", CUSTOM(apply_log), .value = "FILE", .only = "gpuwhy check", .not_in_file = true,
      .help = "Also record, as `gpuwhy record` does" },
    { .name = "rotate-size", CUSTOM(apply_rotate_size), .value = "SIZE", .help = "In a directory, begin a new recording at this size (64M)" },
    { .name = "rotate-age", MEMBER(rotate_s, OPTION_SECONDS), .value = "T", .least = 0.05,
      .help = "In a directory, begin a new recording after this long (1d)" },
    { .name = "max-size", CUSTOM(apply_max_size), .value = "SIZE", .help = "In a directory, remove the oldest recordings past this total (1G)" },
    { .name = "replay", MEMBER(replay, OPTION_TEXT), .value = "FILE", .only = "gpuwhy", .not_in_file = true,
      .help = "The same as `gpuwhy replay FILE`" },
    { .name = "from", MEMBER(from, OPTION_TEXT), .value = "WHEN", .only = "explain replay", .not_in_file = true,
      .help = "Start here: a date and time, a time of day, +10m after the start or -1h before the end" },
    { .name = "to", MEMBER(to, OPTION_TEXT), .value = "WHEN", .only = "explain replay", .not_in_file = true, .help = "Stop here" },
    { .name = "html", MEMBER(html, OPTION_OUTPUT), .value = "OUT", .only = "explain run", .not_in_file = true,
      .help = "Write a page with charts, which needs no network" },
    { .name = "csv", MEMBER(csv, OPTION_OUTPUT), .value = "OUT", .only = "explain", .not_in_file = true,
      .help = "Write the samples, a row for each GPU and time; without OUT, to standard output" },
    { .name = "summary", MEMBER(summary, OPTION_TEXT), .value = "FILE", .only = "run", .not_in_file = true,
      .systems = OS_UNIX, .help = "Write the job's summary as JSON" },
    { .name = "trace", MEMBER(trace, OPTION_TEXT), .value = "FILE", .only = "run", .not_in_file = true,
      .systems = OS_LINUX, .help = "Trace the job's CUDA work, say why each gap is there, and write it for Perfetto" },
    { .name = "stacks", MEMBER(stacks, OPTION_TEXT), .value = "FILE", .only = "run", .not_in_file = true,
      .systems = OS_LINUX, .help = "Sample what the job's threads do, and write folded stacks for a flame graph" },
    { .name = "compare", MEMBER(compare, OPTION_FLAG), .only = "explain", .not_in_file = true,
      .help = "Say what changed between two runs' summaries or recordings" },
    { .name = "record", CUSTOM(apply_log), .value = "PATH", .only = "run agent", .not_in_file = true,
      .help = "Also record, as `gpuwhy record` does; an agent takes a directory" },
    { .name = "socket", MEMBER(socket, OPTION_TEXT), .value = "PATH", .only = "agent",
      .systems = OS_UNIX, .help = "Serve on this unix socket" },
    { .name = "socket-group", MEMBER(socket_group, OPTION_TEXT), .value = "GROUP", .only = "agent",
      .systems = OS_UNIX, .help = "Let this group use the socket" },
    { .name = "socket-mode", CUSTOM(apply_socket_mode), .value = "MODE", .only = "agent",
      .systems = OS_UNIX, .help = "The socket's permissions (600; 660 with a group)" },
    { .name = "listen", MEMBER(listen, OPTION_TEXT), .value = "ADDR:PORT", .only = "agent",
      .help = "Serve over TCP; either part may be left out (127.0.0.1:9477)" },
    { .name = "no-auth", MEMBER(no_auth, OPTION_FLAG), .only = "agent", .help = "Let other machines ask without a token" },
    { .name = "dcgm-names", MEMBER(dcgm_names, OPTION_FLAG), .only = "agent", .help = "Also serve dcgm-exporter's metrics, under its names" },
    { .name = "host-name", MEMBER(host_name, OPTION_TEXT), .value = "NAME", .only = "agent", .help = "Call this machine so, as its cluster does" },
    { .name = "out", MEMBER(out, OPTION_TEXT), .value = "DIR", .only = "agent", .help = "Also add to snapshots.jsonl and hints.jsonl here" },
    { .name = "api", MEMBER(api, OPTION_FLAG), .only = "agent",
      .systems = OS_UNIX, .help = "With =false, open no unix socket" },
    /* gputui's tuning. Without a help, they are not listed. */
    { .name = "gpu-source", MEMBER(unused_text, OPTION_TEXT), .value = "NAME", .only = "gpuwhy agent" },
    { .name = "fsync-every", MEMBER(unused_text, OPTION_TEXT), .value = "N", .only = "agent" },
    { .name = "collect-timeout", MEMBER(unused_text, OPTION_TEXT), .value = "T", .only = "gpuwhy agent" },
    { .name = "health-timeout", MEMBER(unused_text, OPTION_TEXT), .value = "T", .only = "gpuwhy agent" },
    { .name = "parallel-collect", MEMBER(unused_text, OPTION_OPTIONAL_TEXT), .value = "BOOL", .only = "gpuwhy agent" },
    { .name = "hosts", MEMBER(hosts, OPTION_TEXT), .value = "LIST|FILE", .only = "fleet", .not_in_file = true,
      .help = "Ask these agents: names, node[01-64], host:port, URLs or sockets" },
    { .name = "prometheus", MEMBER(prometheus, OPTION_TEXT), .value = "URL", .only = "fleet", .not_in_file = true,
      .help = "Read agents' or dcgm-exporter's series from this Prometheus" },
    { .name = "at", MEMBER(at, OPTION_TEXT), .value = "WHEN", .only = "fleet", .not_in_file = true,
      .help = "As Prometheus knew it then: a date and time, a time of day, or -1h" },
    { .name = "timeout", MEMBER(timeout, OPTION_SECONDS), .value = "T", .least = 0.01, .only = "fleet",
      .help = "Wait this long for an agent (3s) or for Prometheus (30s)" },
    { .name = "theme", MEMBER(theme, OPTION_CHOICE), .value = "auto|dark|light|colorblind", .help = "The screen's colours" },
    { .name = "color", MEMBER(color, OPTION_CHOICE), .value = "auto|truecolor|256|16|none", .help = "How many colours the terminal has" },
    { .name = "graphs", MEMBER(graphs, OPTION_CHOICE), .value = "auto|braille|block|ascii", .help = "What graphs are drawn with" },
    { .name = "read-only", MEMBER(read_only, OPTION_FLAG), .help = "Never send a signal to a process" },
    { .name = "no-mouse", MEMBER(no_mouse, OPTION_FLAG), .help = "Leave the mouse to the terminal" },
    { .name = "help", .letter = 'h', MEMBER(help, OPTION_FLAG), .not_in_file = true, .help = "Show this help" },
    { .name = "version", .letter = 'V', MEMBER(version, OPTION_FLAG), .not_in_file = true, .help = "Show the version" },
};
/* clang-format on */
const size_t option_row_count = COUNT_OF(option_rows);
