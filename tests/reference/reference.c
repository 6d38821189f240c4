/* Prints docs/rules.md or docs/metrics.md from the tables that the program itself uses. */
#include "diagnose/rules.h"
#include "model/alloc.h"
#include "model/text.h"

#include <stdio.h>

static void print_explained(const char *label, const struct rule *const *list, size_t size)
{
    for (size_t i = 0; i < size && list[i]; i++)
        printf("%s`%s`%s", i ? ", " : label, list[i]->name, i + 1 < size && list[i + 1] ? "" : "\n");
}

static void print_rule(const struct rule *rule)
{
    printf("\n### %s\n\n%s\n\n", rule->name, rule->fires_on);
    printf("- **Category:** `%s`%s\n", rule->category, rule->hardware ? ", counted by `--only hardware`" : "");
    if (rule->command)
        printf("- **Raised by:** `gpuwhy %s`%s\n", rule->command,
               rule->check_trace ? ", and `gpuwhy explain` on a [trace](tracing.md)" : "");
    printf("- **Severity:** %s\n- **Quiet on:** %s\n- **Signals:** ", rule->severity, rule->quiet_on);
    for (const char *at = rule->signals; *at; at++)
        printf(*at == '*' ? "\\%c" : "%c", *at);
    printf("\n- **Remedy:** %s\n", rule->remedy);
    print_explained("- **Takes in as evidence:** ", rule->absorbs, COUNT_OF(rule->absorbs));
    print_explained("- **Lowers to info:** ", rule->demotes, COUNT_OF(rule->demotes));
    for (size_t i = 0; i < COUNT_OF(rule->thresholds) && rule->thresholds[i] != T_NONE; i++)
        printf("- **Threshold:** `%s`\n", thresholds[rule->thresholds[i]].name);
}

static void print_rules(void)
{
    puts("# Rules\n\n`make docs` writes this page from the rule table; `gpuwhy rules NAME` prints the same.\n"
         "[Diagnosis](diagnosis.md) says how hints are raised and ranked. Rules stand here in order of rank.\n\n"
         "## The rules");
    for (size_t i = 0; i < all_rule_count; i++)
        print_rule(rules[i]);
    puts("\n## Thresholds\n\nSet one with `--threshold NAME=N`, or as `NAME = N` in the [configuration file](usage.md)."
         "\nOnce a hint is up, its readings may miss the threshold by the slack.\n\n"
         "| Name | Default | Slack | Meaning |\n|---|---|---|---|");
    for (const struct threshold_info *t = &thresholds[T_NONE + 1]; t < thresholds + THRESHOLD_COUNT; t++)
        printf("| `%s` | %g | %g%% | %s |\n", t->name, t->value, 100 * t->slack, t->help);
}

static void print_table(const char *heading, const struct metric_table *table, bool health)
{
    static const char *const kinds[] = { [GAUGE] = "gauge", [COUNTER] = "counter", [FLAG] = "flag", [CODE] = "code" };

    const bool is_served = table != &proc_metrics;

    printf("\n## `%s`\n\n| Key | Unit | Kind | Meaning |%s\n|---|---|---|---|%s\n", heading,
           is_served ? " Series |" : "", is_served ? "---|" : "");
    for (size_t id = 0; id < table->count; id++) {
        const struct metric *row = &table->rows[id];

        if (row->health != health)
            continue;
        printf("| `%s` | %s | %s | %s |", row->name, row->unit, kinds[row->kind], row->help);
        printf(is_served ? " `%s` |\n" : "\n", metric_series(table, id).name);
    }
}

static void print_metrics(void)
{
    puts("# Metrics\n\n`make docs` writes this page from the metric tables. Any value is `null` when it is unknown. A "
         "flag is\n`true` or `false`; a counter only grows, until its owner resets; a code names a state.\n"
         "The series is its name in the [agent](agent.md)'s `/metrics`, where it is in the base unit that the name "
         "ends in.");
    print_table("gpus[]", &gpu_metrics, false);
    print_table("health_signals[]", &gpu_metrics, true);
    print_table("procs[]", &proc_metrics, false);
    print_table("jobs[]", &job_metrics, false);
    print_table("node", &node_metrics, false);
    print_table("rdma_ports[]", &port_metrics, false);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    (text_equal(argv[1], "rules") ? print_rules : print_metrics)();
    return 0;
}
