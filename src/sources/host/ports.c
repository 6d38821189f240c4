#include "sources/host/ports.h"

#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICES "/sys/class/infiniband"

/* Each counter read is a command to the card's firmware, so errors are asked for less often than traffic. */
enum { LISTING_PERIOD_S = 30, ERRORS_PERIOD_S = 3, STATE_ACTIVE = 4, STATE_ACTIVE_DEFERRED = 5, BYTES_PER_WORD = 4 };

struct tracked_port {
    char path[160];
    struct port port;
    struct rate bytes;
    double errors_due;
    bool listed;
};

static int compare_names(const void *a, const void *b)
{
    const char *left = ((const struct tracked_port *)a)->port.name,
               *right = ((const struct tracked_port *)b)->port.name;

    /* The shorter first, so that mlx5_10 follows mlx5_9. */
    return strlen(left) != strlen(right) ? (int)strlen(left) - (int)strlen(right) : strcmp(left, right);
}

static void describe_port(struct tracked_port *tracked, const char *root, const char *device)
{
    char text[64];

    if (!os_read_line(text, sizeof text, root, DEVICES "/%s/hca_type", device))
        os_read_line(text, sizeof text, root, DEVICES "/%s/device/device", device);
    TEXT_COPY(tracked->port.model, text);
    os_read_line(text, sizeof text, root, "%s/link_layer", tracked->path);
    TEXT_COPY(tracked->port.link_layer, text);
}

static void list_port(struct ports *ports, const char *root, const char *device, const char *number)
{
    struct tracked_port found = { .listed = true };

    if ((size_t)snprintf(found.path, sizeof found.path, DEVICES "/%s/ports/%s", device, number) >= sizeof found.path)
        return;
    for (size_t i = 0; i < ports->count; i++) {
        if (text_equal(ports->known[i].path, found.path)) {
            describe_port(&ports->known[i], root, device);
            ports->known[i].listed = true;
            return;
        }
    }
    TEXT_FORMAT(found.port.name, "%s:%s", device, number);
    describe_port(&found, root, device);
    *APPEND(ports->known, ports->count) = found;
}

static void list_ports(struct ports *ports, const char *root)
{
    struct os_dir *devices = os_dir_open(root, DEVICES);
    size_t kept = 0;

    for (const char *device = NULL; (device = os_dir_next(devices));) {
        struct os_dir *numbers = os_dir_open(root, DEVICES "/%s/ports", device);

        for (const char *number = NULL; (number = os_dir_next(numbers));)
            list_port(ports, root, device, number);
        os_dir_close(numbers);
    }
    os_dir_close(devices);
    for (size_t i = 0; i < ports->count; i++) {
        if (ports->known[i].listed) {
            ports->known[i].listed = false;
            ports->known[kept++] = ports->known[i];
        }
    }
    ports->count = kept;
    if (kept > 0)
        qsort(ports->known, kept, sizeof *ports->known, compare_names);
}

static double read_number(const struct tracked_port *tracked, const struct reader *reader, const char *file)
{
    const double number = os_read_number(reader->root, "%s/%s", tracked->path, file);

    pulse_beat(reader->pulse);
    return number >= 0 ? number : NAN;
}

static void read_errors(struct tracked_port *tracked, const struct reader *reader)
{
    static const char *const counters[] = { "counters/symbol_error", "counters/port_rcv_errors",
                                            "counters/link_error_recovery" };
    double *value = tracked->port.value;

    value[PORT_ERRORS] = NAN;
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        sum_known(&value[PORT_ERRORS], read_number(tracked, reader, counters[i]));
    value[PORT_DOWNED] = read_number(tracked, reader, "counters/link_downed");
}

/* A card without extended counters has 32 bits, which stop when they are full. */
static double read_bytes(const struct tracked_port *tracked, const struct reader *reader, const char *file)
{
    const double words = read_number(tracked, reader, file);

    return words == UINT32_MAX ? NAN : BYTES_PER_WORD * words;
}

static void read_port(struct tracked_port *tracked, const struct reader *reader)
{
    const double state = read_number(tracked, reader, "state"); /* "4: ACTIVE" */
    double *value = tracked->port.value;
    const double was_up = value[PORT_UP];

    value[PORT_UP] = state <= STATE_ACTIVE_DEFERRED ? (double)(state >= STATE_ACTIVE) : NAN;
    if (reader_due(reader, &tracked->errors_due, reader->dumped || reader->tick == 1 ? 0 : ERRORS_PERIOD_S) ||
        value[PORT_UP] != was_up) {
        /* A port that is down reports a made-up rate. */
        value[PORT_RATE] = value[PORT_UP] == 0 ? NAN : read_number(tracked, reader, "rate");
        read_errors(tracked, reader);
    }
    value[PORT_BYTES] =
        read_bytes(tracked, reader, "counters/port_xmit_data") + read_bytes(tracked, reader, "counters/port_rcv_data");
    rate_update(&tracked->bytes, value[PORT_BYTES], os_monotonic());
    value[PORT_TRAFFIC] = rate_per_second(&tracked->bytes);
}

void ports_read(struct ports *ports, struct reader *reader, struct snapshot *snapshot)
{
    if (reader_due(reader, &ports->listing_due, LISTING_PERIOD_S))
        list_ports(ports, reader->root);
    for (size_t i = 0; i < ports->count; i++) {
        read_port(&ports->known[i], reader);
        *snapshot_add_port(snapshot, "") = ports->known[i].port;
    }
}

void ports_free(struct ports *ports)
{
    free(ports->known);
}
