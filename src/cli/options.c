#include "cli/options.h"

#include "cli/commands.h"
#include "cli/config.h"
#include "model/alloc.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double longest_s = 1e9;
/* With Go's spellings, for gputui's flags. */
static const char true_words[] = "true yes on 1 t T True TRUE", false_words[] = "false no off 0 f F False FALSE";

double parse_seconds(const char *text)
{
    static const char *const units[] = { "ms", "s", "m", "min", "h", "d" };
    static const double unit_seconds[] = { 0.001, 1, 60, 60, 3600, 86400 };
    double total = 0;

    for (const char *at = text; *at;) {
        const size_t digits = strspn(at, "0123456789."), letters = strspn(at + digits, "mshind");
        char number[32], unit[8], *end = NULL;

        text_clean(number, sizeof number, at, digits);
        text_clean(unit, sizeof unit, at + digits, letters);

        const double amount = strtod(number, &end);
        const int index = text_index(at == text && !at[digits] ? "s" : unit, units, COUNT_OF(units));

        if (end == number || *end || index < 0)
            return NAN;
        total += amount * unit_seconds[index];
        at += digits + letters;
    }
    return text[0] && total <= longest_s ? total : NAN;
}

/* Whether word is one of those between the separators in list. */
static bool is_among(const char *word, const char *list, const char *separator)
{
    for (size_t length = 0; *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, separator);
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
    }
    return false;
}

static bool set_flag(bool *flag, const char *value, char *error, size_t size)
{
    *flag = !value || is_among(value, true_words, " ");
    text_format(error, size, "'%s' is neither true nor false", value ? value : "");
    return *flag || is_among(value, false_words, " ");
}

static bool set_seconds(double *seconds, const struct option_row *row, const char *value, char *error, size_t size)
{
    const double parsed = parse_seconds(value);

    if (isnan(parsed))
        text_format(error, size, "'%s' is not a length of time, such as 500ms, 4s or 10m", value);
    else if (parsed < row->least)
        text_format(error, size, "%s is too short; the least is %.0fms", value, row->least * 1000);
    else
        *seconds = parsed;
    return parsed >= row->least;
}

bool option_apply(struct options *options, const struct option_row *row, const char *value, char *error, size_t size)
{
    void *member = (char *)options + row->offset;

    if (row->type == OPTION_FLAG)
        return set_flag(member, value, error, size);
    if (row->type == OPTION_OUTPUT && !value)
        value = "-";
    if (row->type != OPTION_OPTIONAL_TEXT && (!value || !value[0])) {
        text_format(error, size, "it needs a value: %s", row->value);
        return false;
    }
    if (row->type == OPTION_SECONDS)
        return set_seconds(member, row, value, error, size);
    if (row->type == OPTION_CUSTOM)
        return row->apply(options, value, error, size);
    if (row->type == OPTION_CHOICE && !is_among(value, row->value, "|")) {
        text_format(error, size, "'%s' is not one of %s", value, row->value);
        return false;
    }
    if (row->type == OPTION_OPTIONAL_TEXT && (!value || is_among(value, true_words, " ")))
        value = "";
    else if (row->type == OPTION_OPTIONAL_TEXT && is_among(value, false_words, " "))
        value = NULL;
    *(const char **)member = value;
    return true;
}

const struct option_row *option_find(const char *name)
{
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++)
        if (text_equal(name, row->name) || (row->alias && text_equal(name, row->alias)) ||
            (row->letter && name[0] == row->letter && !name[1]))
            return row;
    return NULL;
}

/* One word of the command line: an option with its value, or an argument when row is NULL. */
struct token {
    const struct option_row *row;
    const char *text;
};

/* A single dash does as well as two, as in the Go programs whose flags are accepted. */
static bool read_option(char ***words, struct token *token, char *error, size_t size)
{
    const char *word = **words, *name = word + (word[1] == '-' ? 2 : 1), *equals = strchr(name, '=');
    char bare[64];

    text_clean(bare, sizeof bare, name, strcspn(name, "="));
    token->row = option_find(bare);
    token->text = equals ? equals + 1 : NULL;
    if (!token->row) {
        text_format(error, size, "there is no option %.*s; `gpuwhy --help` lists them", (int)strcspn(word, "="), word);
        return false;
    }
    if (!equals && token->row->type != OPTION_FLAG && token->row->type != OPTION_OPTIONAL_TEXT && (*words)[1] &&
        !text_after((*words)[1], "--"))
        token->text = *++*words;
    return true;
}

static bool take_argument(struct options *options, const char *text, char *error, size_t size)
{
    if (options->command == &commands[0]) {
        options->command = command_find(text);
        text_format(error, size, "there is no command '%s'; `gpuwhy --help` lists them", text);
        return options->command != NULL;
    }
    *APPEND(options->arguments, options->argument_count) = text;
    text_format(error, size, "%s does not take the argument '%s'", options->command->name, text);
    return options->argument_count <= options->command->most_arguments;
}

bool option_goes_with(const struct option_row *row, const struct command *command)
{
    return !row->only || is_among(command->name, row->only, " ");
}

void option_name_commands(const struct option_row *row, char *out, size_t size)
{
    out[0] = '\0';
    for (const struct command *command = commands; row->only && command < commands + command_count; command++)
        if (option_goes_with(row, command))
            text_append(out, size, "%s%s%s", out[0] ? ", " : "", command->name, command == commands ? " itself" : "");
}

void option_spell_value(const struct option_row *row, char *out, size_t size)
{
    if (!row->value)
        out[0] = '\0';
    else if (row->type == OPTION_OPTIONAL_TEXT)
        text_format(out, size, "[=%s]", row->value);
    else
        text_format(out, size, row->type == OPTION_OUTPUT ? " [%s]" : " %s", row->value);
}

static bool take_option(struct options *options, struct token token, char *error, size_t size)
{
    if (!option_goes_with(token.row, options->command)) {
        char takers[80];

        option_name_commands(token.row, takers, sizeof takers);
        text_format(error, size, "--%s goes with: %s", token.row->name, takers);
        return false;
    }
    if (option_apply(options, token.row, token.text, error, size))
        return true;
    text_format(error, size, "--%s: %s", token.row->name, error);
    return false;
}

/* An optional value must be joined to its option, or it could not be told from a command. */
static void suggest_joining(const struct token *before, const char *word, char *error, size_t size)
{
    if (before && before->row->type == OPTION_OPTIONAL_TEXT && !before->text)
        text_format(error, size, "%s; or did you mean --%s=%s?", error, before->row->name, word);
}

static void heed_program_name(struct options *options, const char *path)
{
    const char *name = path;

    for (const char *at = path; *at; at++)
        name = *at == '/' || *at == '\\' ? at + 1 : name;
    if (is_among(name, "gputui-agent gputui-agent.exe", " ")) {
        options->command = command_find("agent");
        options->as_gputui_agent = true;
        options->interval = 2;
    }
}

bool options_parse(struct options *options, int argc, char **argv, char *error, size_t size)
{
    struct token *tokens = alloc_zeroed((size_t)argc, sizeof *tokens);
    size_t count = 0;
    bool good = true, only_arguments = false;

    *options = (struct options){ .command = &commands[0], .interval = 1, .duration = NAN };
    options->theme = options->color = options->graphs = "auto";
    options->rotate_bytes = 64 * MIB;
    options->rotate_s = 86400;
    options->most_bytes = GIB;
    options->api = true;
    settings_init(&options->settings);
    heed_program_name(options, argc > 0 ? argv[0] : "");

    for (char **words = argv + (argc > 0); good && *words; words++) {
        if (only_arguments || (*words)[0] != '-' || !(*words)[1]) {
            good = take_argument(options, *words, error, size);
            if (!good)
                suggest_joining(count ? &tokens[count - 1] : NULL, *words, error, size);
            else if (options->command->takes_command && options->argument_count > 0)
                only_arguments = true;
        } else if (text_equal(*words, "--")) {
            only_arguments = true;
        } else {
            good = read_option(&words, &tokens[count++], error, size);
        }
    }
    for (size_t i = 0; good && i < count; i++)
        if (tokens[i].row == option_find("config"))
            good = take_option(options, tokens[i], error, size);
    good = good && config_load(options, error, size);
    for (size_t i = 0; good && i < count; i++)
        good = take_option(options, tokens[i], error, size);
    free(tokens);
    return good;
}

void options_free(struct options *options)
{
    free(options->arguments);
    free(options->config_text);
}
