#include "formats/fleet_report.h"
#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "model/alloc.h"

static void put_status(struct buffer *out, enum status status, const char *headline)
{
    put_open(out, "verdict", '{');
    put_text(out, "status", status_names[status]);
    put_text(out, "headline", headline);
    put_close(out, '}');
}

/* Its lists are there and empty, so that a filter written for reports passes over it. */
static void put_silent_node(struct buffer *out, const struct fleet_node *node)
{
    static const char *const lists[] = { "sources", "gpus", "health_signals", "procs", "jobs", "markers", "hints" };

    put_number(out, "schema", REPORT_SCHEMA, 0);
    put_text(out, "host", node->host);
    put_status(out, STATUS_UNKNOWN, node->judged.report.headline);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        put_open(out, lists[i], '[');
        put_close(out, ']');
    }
}

static void put_node(struct buffer *out, const struct fleet_node *node)
{
    const struct report *report = &node->judged.report;

    put_open(out, NULL, '{');
    if (report->snapshot)
        json_report_members(out, report, report->markers);
    else
        put_silent_node(out, node);
    put_text(out, "status", status_names[report->status]);
    put_text(out, "address", node->address);
    put_number(out, "age_s", node->age_s, 1);
    put_close(out, '}');
}

static void put_cause(struct buffer *out, const struct cause *cause)
{
    put_open(out, NULL, '{');
    put_text(out, "name", cause->name ? cause->name : "unknown");
    put_text(out, "severity", cause->hint ? severity_names[cause->hint->severity] : "");
    put_open(out, "hosts", '[');
    for (size_t i = 0; i < cause->node_count; i++)
        put_text(out, NULL, cause->nodes[i]->host);
    put_close(out, ']');
    put_close(out, '}');
}

void fleet_json(struct buffer *out, const struct fleet *fleet)
{
    put_open(out, NULL, '{');
    put_time(out, "ts", fleet->ts);
    put_number(out, "schema", REPORT_SCHEMA, 0);
    put_status(out, fleet->status, fleet->headline);
    put_open(out, "counts", '{');
    for (size_t i = 0; i < STATUS_COUNT; i++)
        put_number(out, status_names[i], (double)fleet->tally[i], 0);
    put_close(out, '}');
    put_open(out, "warnings", '[');
    for (size_t i = 0; i < fleet->warning_count; i++)
        put_text(out, NULL, fleet->warnings[i]);
    put_close(out, ']');
    put_open(out, "causes", '[');
    for (size_t i = 0; i < fleet->cause_count; i++)
        put_cause(out, &fleet->causes[i]);
    put_close(out, ']');
    put_open(out, "nodes", '[');
    for (size_t i = 0; i < fleet->node_count; i++)
        put_node(out, fleet->ranked[i]);
    put_close(out, ']');
    put_close(out, '}');
    buffer_text(out, "\n");
}
