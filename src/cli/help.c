#include "cli/commands.h"

#include <string.h>

enum { HELP_COLUMN = 26, HELP_WIDTH = 100 };

static bool works_here(enum os_system systems)
{
    return !systems || os_is(systems);
}

static void write_entry(struct buffer *out, const char *usage, const char *help)
{
    const bool fits = strlen(usage) + 4 <= HELP_COLUMN;
    char label[HELP_COLUMN + 1];

    if (!fits)
        buffer_printf(out, "  %s\n", usage);
    TEXT_FORMAT(label, "  %-*s", HELP_COLUMN - 2, fits ? usage : "");
    buffer_paragraph(out, label, help, HELP_WIDTH);
}

static void write_option(struct buffer *out, const struct option_row *row)
{
    char usage[80] = "", value[60], takers[80], help[300];

    option_spell_value(row, value, sizeof value);
    option_name_commands(row, takers, sizeof takers);
    if (row->letter)
        TEXT_FORMAT(usage, "-%c, ", row->letter);
    TEXT_APPEND(usage, "--%s%s", row->name, value);
    TEXT_FORMAT(help, "%s%s%s", takers, row->only ? ": " : "", row->help);
    if (row->alias)
        TEXT_APPEND(help, " (also --%s)", row->alias);
    write_entry(out, usage, help);
}

int command_help(const struct options *options)
{
    struct buffer out = { 0 };
    char usage[80];

    (void)options;
    buffer_text(&out, "gpuwhy says why a GPU is slow.\n\nUsage:\n");
    for (size_t i = 0; i < command_count; i++) {
        TEXT_FORMAT(usage, "gpuwhy %s", commands[i].usage);
        if (works_here(commands[i].systems))
            write_entry(&out, usage, commands[i].help);
    }
    buffer_text(&out, "\nOptions:\n");
    for (size_t i = 0; i < option_row_count; i++)
        if (option_rows[i].help && works_here(option_rows[i].systems))
            write_option(&out, &option_rows[i]);
    return print_and_return(&out, 0);
}
