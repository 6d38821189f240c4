#include "cli/commands.h"
#include "cli/monitor.h"
#include "diagnose/diagnoser.h"
#include "diagnose/rules.h"
#include "diagnose/systems.h"
#include "formats/json_report.h"
#include "formats/json_writer.h"
#include "formats/plain.h"
#include "os/file.h"
#include "sources/dump.h"

#include <math.h>

/* Long enough for rates, which need two readings. */
static const double watch_s = 0.6;

static void write_gpu(struct buffer *out, const struct gpu *gpu)
{
    char unknown[3072] = "";
    size_t known = 0;

    for (size_t i = 0; i < gpu_metrics.count; i++) {
        known += !isnan(gpu->value[i]);
        if (isnan(gpu->value[i]))
            TEXT_APPEND(unknown, "%s%s", unknown[0] ? ", " : "", gpu_metrics.rows[i].name);
    }
    buffer_printf(out, "\nGPU %d: %s %s\n  %s, %zu readings, driver %s %s\n", gpu->index, gpu->name, gpu->pci,
                  gpu_state_names[gpu->state], known, gpu->driver, gpu->driver_version);
    if (gpu->detail[0])
        buffer_paragraph(out, "  ", gpu->detail, PLAIN_WIDTH);
    if (unknown[0] && gpu->state == GPU_OK)
        buffer_paragraph(out, "  Not reported: ", unknown, PLAIN_WIDTH);
}

static void write_ruled_out(struct buffer *out, const struct snapshot *snapshot)
{
    char names[2048] = "";

    for (int i = 0; (size_t)i < rule_count; i++)
        if (system_lacks(snapshot, rules[i]))
            TEXT_APPEND(names, "%s%s", names[0] ? ", " : "", rules[i]->name);
    if (names[0]) {
        buffer_text(out, "\nRules that cannot work on this system\n");
        buffer_paragraph(out, "  ", names, PLAIN_WIDTH);
    }
}

static void write_text(struct buffer *out, const struct report *report, const struct diagnoser *diagnoser)
{
    const struct snapshot *snapshot = report->snapshot;
    char blind[2048] = "";

    buffer_printf(out, "gpuwhy " GPUWHY_VERSION " on %s%s\n\nSources\n",
                  snapshot->host[0] ? snapshot->host : "this host",
                  snapshot->origin == ORIGIN_DEMO ? " (DEMO: a simulated node)" : "");
    for (size_t i = 0; i < snapshot->source_count; i++)
        plain_source(out, &snapshot->sources[i]);
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        write_gpu(out, &snapshot->gpus[i]);
    write_ruled_out(out, snapshot);
    if (snapshot->gpu_count == 0) {
        buffer_text(out, "\nNo GPU could be read. `gpuwhy --demo` shows a simulated node.\n");
        return;
    }
    for (int i = 0; (size_t)i < rule_count; i++)
        if (diagnoser_is_blind(diagnoser, i) && !system_lacks(snapshot, rules[i]))
            TEXT_APPEND(blind, "%s%s", blind[0] ? ", " : "", rules[i]->name);
    buffer_text(out, "\nRules that lack their readings here\n");
    buffer_paragraph(out, "  ", blind[0] ? blind : "none", PLAIN_WIDTH);
}

static void write_json(struct buffer *out, const struct report *report, const struct diagnoser *diagnoser)
{
    put_open(out, NULL, '{');
    json_report_members(out, report, report->markers);
    put_open(out, "rules_without_readings", '[');
    for (int i = 0; (size_t)i < rule_count; i++)
        if (diagnoser_is_blind(diagnoser, i) || system_lacks(report->snapshot, rules[i]))
            put_text(out, NULL, rules[i]->name);
    put_close(out, ']');
    put_close(out, '}');
    buffer_text(out, "\n");
}

static int dump(const struct options *options)
{
    struct buffer out = { 0 };
    char text[OS_PATH_SIZE];

    if (options->demo)
        return fail_with("--dump saves a real machine's files, so it does not go with --demo");
    if (!dump_tree(options->sysroot ? options->sysroot : "", options->dump, text, sizeof text))
        return fail_with("--dump: %s", text);
    TEXT_FORMAT(text, "Saved. Read it back with: gpuwhy --sysroot %s", options->dump);
    buffer_printf(&out, "%s\n", text);
    return print_and_return(&out, 0);
}

int command_doctor(const struct options *options)
{
    if (options->dump)
        return dump(options);

    struct monitor *monitor = monitor_open(options);
    struct buffer out = { 0 };

    if (!monitor)
        return EXIT_USAGE;

    const struct report *report = monitor_watch(monitor, isnan(options->duration) ? watch_s : options->duration);

    (options->json ? write_json : write_text)(&out, report, monitor_diagnoser(monitor));
    monitor_close(monitor);
    return print_and_return(&out, 0);
}
