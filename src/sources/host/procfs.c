#include "sources/host/procfs.h"

#include "model/alloc.h"
#include "model/text.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* Numbered as in proc(5). */
enum stat_field {
    STAT_PPID = 4,
    STAT_GROUP = 5,
    STAT_SESSION = 6,
    STAT_TERMINAL = 7,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_REAPED_USER_TIME = 16,
    STAT_REAPED_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_RSS = 24,
    STAT_LAST_CPU = 39,
    STAT_IO_DELAY = 42,
    STAT_ARGUMENTS = 48,
    STAT_FIELD_COUNT
};

enum { FLAG_FORKED_WITHOUT_EXEC = 0x40, LONGEST_NUMBER = 20 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* Written out, since strtod would be most of the cost of a reading. */
void procfs_numbers(const char *line, double *numbers, size_t count)
{
    const char *at = line ? line : "";

    for (size_t i = 0; i < count; i++) {
        const char *start = skip_blanks(at);
        uint64_t number = 0;

        for (at = start; is_digit(*at); at++)
            number = number * 10 + (uint64_t)(*at - '0');
        numbers[i] = at > start && at - start <= LONGEST_NUMBER && number != UINT64_MAX ? (double)number : NAN;
        while ((unsigned char)*at > ' ')
            at++;
    }
}

static int whole_number(double number, int unknown)
{
    return number <= INT_MAX ? (int)number : unknown;
}

bool procfs_stat(const char *text, struct task_stat *out)
{
    /* The name is not escaped, so it ends at the last parenthesis. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    double field[STAT_FIELD_COUNT];

    if (!open || !close || close < open || close[1] != ' ' || close[2] < 'A' || close[2] > 'z')
        return false;
    procfs_numbers(close + 3, field + STAT_PPID, STAT_FIELD_COUNT - STAT_PPID);
    if (isnan(field[STAT_PPID]))
        return false;
    *out = (struct task_stat){
        .state = close[2],
        .ppid = whole_number(field[STAT_PPID], 0),
        .group = whole_number(field[STAT_GROUP], 0),
        .session = whole_number(field[STAT_SESSION], 0),
        .last_cpu = whole_number(field[STAT_LAST_CPU], -1),
        .has_terminal = field[STAT_TERMINAL] > 0,
        .never_execed = whole_number(field[STAT_FLAGS], 0) & FLAG_FORKED_WITHOUT_EXEC,
        .start = field[STAT_START] < 0x1p53 ? (uint64_t)field[STAT_START] : 0,
        .cpu_ticks = field[STAT_USER_TIME] + field[STAT_SYSTEM_TIME],
        .reaped_ticks = field[STAT_REAPED_USER_TIME] + field[STAT_REAPED_SYSTEM_TIME],
        .io_delay_ticks = field[STAT_IO_DELAY],
        .minor_faults = field[STAT_MINOR_FAULTS],
        .major_faults = field[STAT_MAJOR_FAULTS],
        .threads = field[STAT_THREADS],
        .rss_pages = field[STAT_RSS],
        .arguments_at = isnan(field[STAT_ARGUMENTS]) ? 0 : field[STAT_ARGUMENTS],
    };
    text_clean(out->comm, sizeof out->comm, open + 1, (size_t)(close - open - 1));
    return true;
}

bool procfs_stat_from_status(const char *text, struct task_stat *out)
{
    const char *name = procfs_field(text, "Name:"), *state = procfs_field(text, "State:");

    *out = (struct task_stat){
        .state = (char)(state && *state >= 'A' ? *state : 'S'),
        .ppid = whole_number(procfs_number(text, "PPid:"), 0),
        .last_cpu = -1,
        .threads = procfs_number(text, "Threads:"),
    };
    out->cpu_ticks = out->io_delay_ticks = out->minor_faults = out->major_faults = out->rss_pages = NAN;
    text_clean(out->comm, sizeof out->comm, name, name ? strcspn(name, "\n") : 0);
    return text[0] != '\0';
}

const char *procfs_next_line(const char *line)
{
    const char *end = strchr(line, '\n');

    return end && end[1] ? end + 1 : NULL;
}

const char *procfs_field(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return skip_blanks(at + strlen(key));
    return NULL;
}

double procfs_number(const char *text, const char *key)
{
    double number = NAN;

    procfs_numbers(procfs_field(text, key), &number, 1);
    return number;
}

int procfs_pid(const char *text)
{
    double number = NAN;

    procfs_numbers(text, &number, 1);
    return whole_number(number, 0);
}

int procfs_next_pid(const char **list)
{
    int pid = 0;

    /* A process of another PID namespace is listed as 0. */
    while (pid == 0 && **list) {
        *list += strspn(*list, " \n");
        pid = procfs_pid(*list);
        *list += strcspn(*list, " \n");
    }
    return pid;
}

double procfs_stalled_seconds(const char *text)
{
    const char *some = procfs_field(text, "some ");
    const char *total = some ? strstr(some, "total=") : NULL;

    return total ? procfs_number(total, "total=") / 1e6 : NAN;
}

const char *procfs_variable(const char *environment, size_t length, const char *name)
{
    for (size_t at = 0; at < length; at += strlen(environment + at) + 1) {
        const char *rest = text_after(environment + at, name);

        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

static bool lists_controller(const char *list, const char *controller)
{
    for (size_t length = 0;; list += length + 1) {
        length = strcspn(list, ",:");
        if (length == strlen(controller) && strncmp(list, controller, length) == 0)
            return true;
        if (list[length] != ',')
            return false;
    }
}

bool procfs_cgroup_path(const char *text, const char *controller, char *out, size_t size)
{
    out[0] = '\0';
    for (const char *line = text; line; line = procfs_next_line(line)) {
        const char *list = line + strcspn(line, ":\n");
        const char *path = *list == ':' ? list + 1 + strcspn(list + 1, ":\n") : list;

        if (*path == ':' && path[1] == '/' && lists_controller(list + 1, controller)) {
            const size_t length = strcspn(++path, "\n");

            if (length >= size)
                return false;
            memcpy(out, path, length);
            out[length] = '\0';
            return true;
        }
    }
    return false;
}

/* Bridges, bonds, tunnels, VLANs and the host's ends of guests' links carry the same bytes as another interface. */
static bool repeats_traffic(const char *name, size_t length)
{
    static const char *const prefixes[] = { "veth", "docker", "br",   "virbr",   "cni",    "cali",     "lxc", "bond",
                                            "team", "vxlan",  "tun",  "flannel", "cilium", "eni",      "gke", "azv",
                                            "tap",  "vnet",   "vlan", "genev",   "wg",     "tailscale" };

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_after(name, prefixes[i]))
            return true;
    /* A partition of an InfiniBand port is named as a VLAN is, but its parent does not count its bytes. */
    return memchr(name, '.', length) && !text_after(name, "ib");
}

struct network_bytes procfs_network_bytes(const char *text)
{
    enum { RECEIVED = 0, SENT = 8 };
    struct network_bytes bytes = { NAN, NAN, NAN };

    for (const char *line = text; line; line = procfs_next_line(line)) {
        const char *name = skip_blanks(line);
        const size_t length = strcspn(name, ":\n");
        double column[SENT + 1];

        if (name[length] != ':')
            continue;
        procfs_numbers(name + length + 1, column, COUNT_OF(column));
        if (isnan(bytes.sent))
            bytes.received = bytes.sent = 0;
        if (text_after(name, "lo:")) {
            bytes.loopback = column[SENT];
        } else if (!repeats_traffic(name, length)) {
            bytes.received += column[RECEIVED];
            bytes.sent += column[SENT];
        }
    }
    return bytes;
}
