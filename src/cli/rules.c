#include "diagnose/rules.h"
#include "cli/commands.h"
#include "formats/json_writer.h"
#include "formats/plain.h"
#include "model/alloc.h"

static size_t threshold_count(const struct rule *rule)
{
    size_t count = 0;

    while (count < COUNT_OF(rule->thresholds) && rule->thresholds[count] != T_NONE)
        count++;
    return count;
}

static void write_line(struct buffer *out, const struct rule *rule)
{
    char label[64];

    TEXT_FORMAT(label, "%-35s", rule->name);
    buffer_paragraph(out, label, rule->fires_on, PLAIN_WIDTH);
}

static void write_page(struct buffer *out, const struct rule *rule, const struct settings *settings)
{
    buffer_printf(out, "%s (%s, %s)\n\n", rule->name, rule->category,
                  rule->hardware ? "a fault of the node" : "about a job");
    buffer_paragraph(out, "Fires on     ", rule->fires_on, PLAIN_WIDTH);
    buffer_paragraph(out, "Severity     ", rule->severity, PLAIN_WIDTH);
    buffer_paragraph(out, "Quiet on     ", rule->quiet_on, PLAIN_WIDTH);
    buffer_paragraph(out, "Signals      ", rule->signals, PLAIN_WIDTH);
    buffer_paragraph(out, "Remedy       ", rule->remedy, PLAIN_WIDTH);
    for (size_t i = 0; i < threshold_count(rule); i++) {
        const enum threshold id = rule->thresholds[i];
        char text[240];

        TEXT_FORMAT(text, "%s = %g: %s", thresholds[id].name, settings->threshold[id], thresholds[id].help);
        buffer_paragraph(out, i ? "             " : "Thresholds   ", text, PLAIN_WIDTH);
    }
    if (rule->command)
        buffer_printf(out, "\nOnly `gpuwhy %s` raises it%s.\n", rule->command,
                      rule->check_trace ? ", and `gpuwhy explain` on a trace" : "");
    else
        buffer_printf(out, "\nSee it with: gpuwhy --demo=%s\n", rule->name);
}

static void write_json(struct buffer *out, const struct rule *rule, const struct settings *settings)
{
    put_open(out, NULL, '{');
    put_text(out, "name", rule->name);
    put_text(out, "category", rule->category);
    put_bool(out, "hardware", rule->hardware);
    put_text(out, "command", rule->command ? rule->command : "");
    put_text(out, "fires_on", rule->fires_on);
    put_text(out, "severity", rule->severity);
    put_text(out, "quiet_on", rule->quiet_on);
    put_text(out, "signals", rule->signals);
    put_text(out, "remedy", rule->remedy);
    put_open(out, "thresholds", '[');
    for (size_t i = 0; i < threshold_count(rule); i++) {
        put_open(out, NULL, '{');
        put_text(out, "name", thresholds[rule->thresholds[i]].name);
        put_number(out, "value", settings->threshold[rule->thresholds[i]], 3);
        put_text(out, "help", thresholds[rule->thresholds[i]].help);
        put_close(out, '}');
    }
    put_close(out, ']');
    put_close(out, '}');
}

static void write_all(struct buffer *out, const struct options *options)
{
    if (!options->json) {
        for (size_t i = 0; i < all_rule_count; i++)
            write_line(out, rules[i]);
        buffer_text(out, "\n`gpuwhy rules NAME` gives a rule's signals, thresholds and remedy.\n");
        return;
    }
    put_open(out, NULL, '[');
    for (size_t i = 0; i < all_rule_count; i++)
        write_json(out, rules[i], &options->settings);
    put_close(out, ']');
}

int command_rules(const struct options *options)
{
    struct buffer out = { 0 };
    const int named = options->argument_count ? rule_find(options->arguments[0]) : 0;

    if (named < 0)
        return fail_with("there is no rule '%s'; `gpuwhy rules` lists them", options->arguments[0]);
    if (options->argument_count)
        (options->json ? write_json : write_page)(&out, rules[named], &options->settings);
    else
        write_all(&out, options);
    if (options->json)
        buffer_text(&out, "\n");
    return print_and_return(&out, 0);
}
