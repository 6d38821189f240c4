#include "manual.h"

#include "cli/commands.h"
#include "diagnose/rules.h"
#include "sources/demo/demo.h"

#include <stdio.h>
#include <string.h>

/* What may stand for an option's value, or for a command's arguments. */
struct offer {
    enum { NOTHING, WORDS, FILES, FOLDERS, PROGRAMS } kind;
    char words[4096]; /* between spaces */
};

static void add_word(struct offer *offer, const char *word, size_t length)
{
    offer->kind = WORDS;
    TEXT_APPEND(offer->words, "%s%.*s", offer->words[0] ? " " : "", (int)length, word);
}

/* From the words that stand for it in the help. */
static struct offer offer_for(const char *value)
{
    struct offer offer = { NOTHING, "" };
    const char *name = NULL;

    if (strstr(value, "RULE") || strstr(value, "[NAME]")) {
        for (size_t i = 0; i < all_rule_count; i++)
            add_word(&offer, rules[i]->name, strlen(rules[i]->name));
    } else if (strstr(value, "NAME=")) {
        for (size_t i = T_NONE + 1; i < THRESHOLD_COUNT; i++)
            add_word(&offer, thresholds[i].name, strlen(thresholds[i].name));
    } else if (strstr(value, "SCENARIO")) {
        add_word(&offer, "list", strlen("list"));
        for (size_t i = 0; (name = demo_scenario_name(i)); i++)
            add_word(&offer, name, strlen(name));
    } else if (strstr(value, "FILE") || strstr(value, "PATH") || strstr(value, "OUT") || strstr(value, "SOCKET")) {
        offer.kind = FILES;
    } else if (strstr(value, "DIR") || strstr(value, "CMD")) {
        offer.kind = strstr(value, "DIR") ? FOLDERS : PROGRAMS;
    } else if (value[strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789|")] == '\0') {
        for (size_t length = 0; (length = strcspn(value, "|")); value += length + (value[length] == '|'))
            add_word(&offer, value, length);
    }
    return offer;
}

static struct offer arguments_of(const struct command *command)
{
    return offer_for(command->usage + strcspn(command->usage, " "));
}

static bool is_offered(const struct option_row *row, const struct command *command)
{
    return row->help && option_goes_with(row, command);
}

/* For inside single quotes, after a backslash for each character that is special there. */
static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++)
        printf(*text == '\'' ? "'\\''" : strchr(special, *text) ? "\\%c" : "%c", *text);
}

static void print_command_names(const char *between)
{
    for (size_t i = 1; i < command_count; i++)
        printf("%s%s", i > 1 ? between : "", commands[i].name);
}

/* bash */

static void print_bash_offer(struct offer offer)
{
    static const char *const actions[] = { [FILES] = "-f", [FOLDERS] = "-d", [PROGRAMS] = "-c" };

    if (offer.kind == WORDS)
        printf("how=(-W '%s')", offer.words);
    else
        printf("how=(%s)", offer.kind == NOTHING ? "-W ''" : actions[offer.kind]);
}

static void print_bash_commands(void)
{
    for (const struct command *command = commands; command < commands + command_count; command++) {
        printf("    %s) options='", command->name);
        for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++)
            if (is_offered(row, command))
                printf(" --%s", row->name);
        printf("'; ");
        if (command == commands) {
            printf("how=(-W '");
            print_command_names(" ");
            printf("')");
        } else {
            print_bash_offer(arguments_of(command));
        }
        puts(" ;;");
    }
}

void print_bash_completion(void)
{
    puts("_gpuwhy() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} command=gpuwhy options how i\n"
         "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
         "        case ${COMP_WORDS[i]} in");
    printf("        ");
    print_command_names("|");
    puts(") [[ $command == gpuwhy ]] && command=${COMP_WORDS[i]} ;;\n"
         "        --) ((i + 1 < COMP_CWORD)) && command=job ;;\n"
         "        -*|=) ;;\n"
         "        *) [[ $command == run && ${COMP_WORDS[i-1]} == run ]] && command=job ;;\n"
         "        esac\n"
         "    done\n"
         "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}=\n"
         "    [[ $word == = ]] && word= before+==\n"
         "    case $command in\n"
         "    job) before= how=(-f) ;;");
    print_bash_commands();
    puts("    esac\n    [[ $word == -* ]] && before= how=(-W \"$options\")\n    case $before in");
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++) {
        if (!row->help || !row->value)
            continue;
        printf(row->type == OPTION_OPTIONAL_TEXT ? "    --%s=) " : "    --%s|--%s=) ", row->name, row->name);
        print_bash_offer(offer_for(row->value));
        puts(" ;;");
    }
    puts("    esac\n"
         "    [[ $how == -[fd] ]] && compopt -o filenames 2>/dev/null\n"
         "    mapfile -t COMPREPLY < <(compgen \"${how[@]}\" -- \"$word\")\n"
         "}\n"
         "complete -F _gpuwhy gpuwhy");
}

/* zsh */

static void print_zsh_offer(struct offer offer)
{
    static const char *const actions[] = {
        [NOTHING] = " ", [FILES] = "_files", [FOLDERS] = "_files -/", [PROGRAMS] = "_normal"
    };

    printf(offer.kind == WORDS ? "(%s)'" : "%s'", offer.kind == WORDS ? offer.words : actions[offer.kind]);
}

static void print_zsh_option(const struct option_row *row)
{
    const bool is_optional = row->type == OPTION_OPTIONAL_TEXT;

    printf(" \\\n        '*--%s%s[", row->name, is_optional ? "=-" : row->value ? "=" : "");
    print_escaped(row->help, "[]");
    printf(row->value ? "]%s" : "]'", is_optional || row->type == OPTION_OUTPUT ? "::" : ":");
    if (row->value) {
        print_escaped(row->value, ":");
        putchar(':');
        print_zsh_offer(offer_for(row->value));
    }
}

void print_zsh_completion(void)
{
    puts("#compdef gpuwhy\n\nlocal -a names=(");
    for (size_t i = 1; i < command_count; i++) {
        printf("    '%s:", commands[i].name);
        print_escaped(commands[i].help, "");
        puts("'");
    }
    puts(")\n\ncase $words[2] in");
    /* The command without a name matches anything, so it comes last. */
    for (const struct command *command = commands + command_count; command-- > commands;) {
        const struct offer arguments = arguments_of(command);

        printf(command > commands ? "%s)\n    shift words; ((CURRENT--))\n    _arguments -S" : "*)\n    _arguments",
               command->name);
        for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++)
            if (is_offered(row, command))
                print_zsh_option(row);
        if (command == commands) {
            printf(" \\\n        '1:command:{_describe command names}'");
        } else if (arguments.kind != NOTHING) {
            printf(" \\\n        '*:%sargument:", arguments.kind == PROGRAMS ? "::" : "");
            print_zsh_offer(arguments);
        }
        puts("\n    ;;");
    }
    puts("esac");
}

/* fish */

static void print_fish_offer(struct offer offer)
{
    static const char *const actions[] = { [NOTHING] = "",
                                           [FILES] = " -F",
                                           [FOLDERS] = " -a '(__fish_complete_directories)'",
                                           [PROGRAMS] = " -a '(__gpuwhy_job)'" };

    printf(offer.kind == WORDS ? " -a '%s'" : "%s", offer.kind == WORDS ? offer.words : actions[offer.kind]);
}

static void end_fish_line(const char *help)
{
    printf(" -d '");
    print_escaped(help, "\\");
    puts("'");
}

static void print_fish_functions(void)
{
    printf("function __gpuwhy_alone\n    not __fish_seen_subcommand_from ");
    print_command_names(" ");
    puts("\nend\n"
         "function __gpuwhy_job\n"
         "    set -l words (commandline -opc)\n"
         "    set -l before (contains -i -- -- $words; or contains -i run $words)\n"
         "    set -e words[1..$before]\n"
         "    string match -q -- '-*' \"$words[1]\"; and set words\n"
         "    set -l line (string join ' ' -- (string escape -- $words) (commandline -ct))\n"
         "    string match -q -- '-*' \"$line\"; or complete -C \"$line\"\n"
         "end");
}

void print_fish_completion(void)
{
    print_fish_functions();
    puts("complete -c gpuwhy -f");
    for (const struct command *command = commands + 1; command < commands + command_count; command++) {
        printf("complete -c gpuwhy -n __gpuwhy_alone -a %s", command->name);
        end_fish_line(command->help);
        printf("complete -c gpuwhy -n '__fish_seen_subcommand_from %s'", command->name);
        print_fish_offer(arguments_of(command));
        putchar('\n');
    }
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++) {
        if (!row->help)
            continue;
        printf("complete -c gpuwhy -l %s", row->name);
        if (row->only)
            printf(" -n '%s__fish_seen_subcommand_from %s'",
                   option_goes_with(row, commands) ? "__gpuwhy_alone; or " : "", row->only);
        if (row->value) {
            const struct offer offer = offer_for(row->value);

            printf("%s%s", row->type == OPTION_OPTIONAL_TEXT ? "" : " -r", offer.kind == FILES ? "" : " -f");
            print_fish_offer(offer);
        }
        end_fish_line(row->help);
    }
}
