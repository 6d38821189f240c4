#include "manual.h"

#include "cli/commands.h"
#include "diagnose/rules.h"

#include <stdio.h>

/* Text in backquotes is set in bold. */
static void print_text(const char *text)
{
    bool is_bold = false;

    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '`')
            fputs((is_bold = !is_bold) ? "\\fB" : "\\fR", stdout);
        else if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *text)
{
    puts(".TP 4");
    print_text(term);
    print_text(text);
}

static void print_option(const struct option_row *row)
{
    char term[160] = "", value[60], takers[80], text[400];

    option_spell_value(row, value, sizeof value);
    option_name_commands(row, takers, sizeof takers);
    if (row->letter)
        TEXT_FORMAT(term, "`-%c`, ", row->letter);
    TEXT_APPEND(term, "`--%s`%s", row->name, value);
    TEXT_FORMAT(text, "%s.", row->help);
    if (row->only)
        TEXT_APPEND(text, " Goes with: %s.", takers);
    if (row->alias)
        TEXT_APPEND(text, " Also `--%s`.", row->alias);
    print_entry(term, text);
}

static void print_tables(void)
{
    char term[160], text[400];

    puts(".SH COMMANDS");
    for (size_t i = 0; i < command_count; i++) {
        TEXT_FORMAT(term, "`gpuwhy %s`", commands[i].usage);
        TEXT_FORMAT(text, "%s.", commands[i].help);
        print_entry(term, text);
    }
    puts(".SH OPTIONS");
    for (size_t i = 0; i < option_row_count; i++)
        if (option_rows[i].help)
            print_option(&option_rows[i]);
    puts(".SH RULES");
    print_text("`gpuwhy rules NAME` gives a rule's signals, thresholds and remedy.");
    for (size_t i = 0; i < all_rule_count; i++) {
        TEXT_FORMAT(term, "`%s`", rules[i]->name);
        print_entry(term, rules[i]->fires_on);
    }
}

void print_man_page(void)
{
    puts(".TH GPUWHY 1 \"\" \"gpuwhy " GPUWHY_VERSION
         "\"\n.nh\n.ad l\n.SH NAME\ngpuwhy \\- say why a GPU is slow\n.SH SYNOPSIS");
    print_text("`gpuwhy` [COMMAND] [OPTION]... [ARGUMENT]...");
    puts(".SH DESCRIPTION");
    print_text(
        "gpuwhy joins a GPU's signals with the job's threads, its limits and the kernel log. It names the cause of a "
        "slowdown, shows the evidence and says what to do. It needs no root and changes no setting. On the live "
        "screen, `?` lists the keys.");
    print_tables();
    puts(".SH EXIT STATUS");
    print_text(
        "`check`, `explain` and `fleet` exit 0 (ok), 1 (warning), 2 (critical) or 3 (unknown). `run` exits as its job "
        "does. Bad usage is 3.");
    puts(".SH FILES");
    print_entry("`$XDG_CONFIG_HOME/gpuwhy/config`",
                "Long options and thresholds, one a line. By default it is under ~/.config.");
    print_entry("`$XDG_STATE_HOME/gpuwhy/view`",
                "How the screen was last arranged. By default it is under ~/.local/state.");
    puts(".SH EXAMPLES");
    print_entry("`gpuwhy --demo`", "Tour a simulated node.");
    print_entry("`gpuwhy check --only hardware`", "Check a node's health, whatever its jobs do.");
    print_entry("`gpuwhy run -- python train.py`", "See where a job's GPU time went.");
    print_entry("`nvidia-smi -q | gpuwhy explain -`", "Diagnose another tool's output.");
    puts(".SH SEE ALSO");
    print_text(
        "The manual is in share/doc/gpuwhy, and files for systemd, Kubernetes, Prometheus, Grafana and Slurm are in "
        "share/gpuwhy, both under the prefix that gpuwhy was installed in.");
}
