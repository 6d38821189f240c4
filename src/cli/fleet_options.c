/* Turns the fleet's options into its source. */
#include "cli/commands.h"
#include "cli/fleet_source.h"
#include "cli/text_file.h"
#include "cli/when.h"
#include "model/alloc.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/stream.h"

#include <math.h>
#include <string.h>

enum {
    AGENT_PATIENCE_S = 3,
    PROMETHEUS_PATIENCE_S = 30,
    AGENT_OLDEST_S = 60,
    SCRAPE_OLDEST_S = 150, /* a scrape may come only every two minutes */
    LARGEST_HOST_FILE = 8 * 1024 * 1024,
};

/* A bare word is a file only if there is one. A socket is not a file of hosts, and neither is a folder. */
static const char *host_file_of(const char *hosts)
{
    struct os_file_info file;

    if (hosts[0] == '@' || text_equal(hosts, "-"))
        return hosts + (hosts[0] == '@');
    return os_describe_path(hosts, &file) && (file.kind == OS_FILE_REGULAR || file.kind == OS_FILE_PIPE) ? hosts : NULL;
}

static bool read_hosts(struct host_list *list, const char *hosts)
{
    const char *path = host_file_of(hosts);
    struct buffer text = { 0 };
    char error[300];
    const char *unreadable = path ? text_file_read(&text, path, LARGEST_HOST_FILE) : NULL;
    bool is_read = !unreadable;

    if (unreadable)
        fail_with("--hosts: cannot read %s: %s", path, unreadable);
    if (is_read && !host_list_parse(list, path ? text.bytes : hosts, error, sizeof error)) {
        fail_with("--hosts: %s%s%s", path ? path : "", path ? ": " : "", error);
        host_list_free(list);
        is_read = false;
    }
    buffer_free(&text);
    return is_read;
}

/* Grafana's now-1h and its milliseconds since 1970, and "1h ago". */
static void respell_moment(char *out, size_t size, const char *text)
{
    enum { MILLISECOND_DIGITS = 13, SECOND_DIGITS = 10 };
    const char *ago = strstr(text, " ago");

    if (text_after(text, "now-"))
        text_copy(out, size, text_after(text, "now"));
    else if (ago && text_equal(ago, " ago"))
        text_format(out, size, "-%.*s", (int)(ago - text), text);
    else if (strlen(text) == MILLISECOND_DIGITS && strspn(text, "0123456789") == MILLISECOND_DIGITS)
        text_format(out, size, "%.*s.%s", SECOND_DIGITS, text, text + SECOND_DIGITS);
    else
        text_copy(out, size, text);
}

static bool read_moment(double *at, const char *text)
{
    const double now = os_wall_time();
    struct when when;
    char plain[96];

    if (!text || text_equal(text, "now"))
        return true;
    respell_moment(plain, sizeof plain, text);
    if (!when_parse(&when, plain) || text[0] == '+') {
        fail_with("--at: '%s' is not a time such as '2026-03-01 02:00', 02:00 or -1h", text);
        return false;
    }
    /* There is no start to count from, so a bare span is that long ago. */
    when.kind = when.kind == WHEN_AFTER_START ? WHEN_BEFORE_END : when.kind;
    *at = when_span(when, (struct when){ .kind = WHEN_UNSET }, now, now).from;
    if (*at > now + AGENT_OLDEST_S)
        fail_with("--at: '%s' is in the future", text);
    return *at <= now + AGENT_OLDEST_S;
}

static const char *misuse(const struct options *options)
{
    if (!options->hosts == !options->prometheus)
        return "fleet needs either --hosts LIST, to ask agents, or --prometheus URL";
    if (options->at && options->hosts)
        return "--at needs --prometheus: agents tell only of the present";
    if (options->demo || options->sysroot || options->kernel_log)
        return "fleet reads other nodes, so it does not go with --demo, --sysroot or --kernel-log";
    return NULL;
}

bool fleet_source_open(struct fleet_source *source, const struct options *options)
{
    const bool of_agents = options->hosts != NULL;
    const double usual_patience = of_agents ? AGENT_PATIENCE_S : PROMETHEUS_PATIENCE_S;

    *source = (struct fleet_source){ .at = NAN,
                                     .patience = options->timeout > 0 ? options->timeout : usual_patience,
                                     .oldest_s = of_agents ? AGENT_OLDEST_S : SCRAPE_OLDEST_S,
                                     .settings = options->settings };
    if (misuse(options)) {
        fail_with("%s", misuse(options));
        return false;
    }
    if (!read_moment(&source->at, options->at) || !remote_authorization(options, source->authorization) ||
        (of_agents && !read_hosts(&source->hosts, options->hosts)))
        return false;
    source->prometheus = of_agents ? NULL : alloc_string(options->prometheus);
    source->ca_file = options->ca_file ? alloc_string(options->ca_file) : NULL;
    return true;
}
