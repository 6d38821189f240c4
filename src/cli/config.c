#include "cli/config.h"

#include "cli/text_file.h"
#include "os/state_file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 64 * 1024, MOST_WARNINGS = 5 };

static const char blanks[] = " \t";

static char *trimmed(char *text)
{
    text += strspn(text, blanks);
    for (size_t length = strlen(text); length > 0 && strchr(blanks, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

static char *unquoted(char *text)
{
    const size_t length = strlen(text);

    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static void cut_comment(char *line)
{
    for (char *at = line; (at = strchr(at, '#')); at++) {
        if (at == line || strchr(blanks, at[-1])) {
            *at = '\0';
            return;
        }
    }
}

static bool is_threshold(const char *name)
{
    for (size_t i = T_NONE + 1; i < THRESHOLD_COUNT; i++)
        if (text_equal(thresholds[i].name, name))
            return true;
    return false;
}

static bool apply_line(struct options *options, char *line, char *error, size_t size)
{
    char name[64];

    cut_comment(line);
    line = trimmed(line);
    line += strspn(line, "-");
    if (!line[0])
        return true;

    const size_t length = strcspn(line, "= \t");
    char *written = line + length + strspn(line + length, "= \t");
    const bool is_bare = !written[0];
    const char *value = unquoted(written);

    text_clean(name, sizeof name, line, length);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (is_threshold(name)) {
        char setting[128];

        TEXT_FORMAT(setting, "%s=%s", name, value);
        return settings_set_threshold(&options->settings, setting, error, size);
    }

    const struct option_row *row = option_find(name);

    if (!row || row->not_in_file) {
        text_format(error, size, row ? "%s can only be given on the command line" : "there is no setting '%s'", name);
        return false;
    }
    if (option_apply(options, row, is_bare ? NULL : value, error, size))
        return true;
    text_format(error, size, "%s: %s", name, error);
    return false;
}

static void warn(struct options *options, const char *path, size_t line, const char *problem)
{
    char warning[sizeof options->warning];

    TEXT_FORMAT(warning, "%s, line %zu: %s", path, line, problem);
    fprintf(stderr, "gpuwhy: warning: %s\n", warning);
    if (!options->warning[0])
        TEXT_COPY(options->warning, warning);
}

static void apply_text(struct options *options, const char *path, char *line)
{
    char problem[240];

    for (size_t number = 1, warnings = 0; *line; number++) {
        char *end = line + strcspn(line, "\n");

        *end = '\0';
        if (!apply_line(options, line, problem, sizeof problem) && warnings++ < MOST_WARNINGS)
            warn(options, path, number, problem);
        line = end + 1;
    }
}

/* No shell has seen the file, so a value that starts with ~/ is expanded here. The caller frees the result. */
static char *with_home(const char *text)
{
    const char *home = getenv("HOME");
    struct buffer out = { 0 };

    buffer_text(&out, "");
    for (const char *at = text; *at; at++) {
        if (home && at > text && text_after(at, "~/") && strchr("= \t\"'", at[-1]))
            buffer_text(&out, home);
        else
            buffer_add(&out, at, 1);
    }
    return out.bytes;
}

bool config_load(struct options *options, char *error, size_t size)
{
    char usual[OS_PATH_SIZE];
    const char *path = options->config ? options->config : usual;

    if (!options->config && !os_config_path(usual))
        return true;

    struct buffer text = { 0 };
    const char *unreadable = text_file_read(&text, path, LARGEST_FILE);

    options->config_text = unreadable ? NULL : with_home(text.bytes);
    buffer_free(&text);
    if (!unreadable) {
        apply_text(options, path, options->config_text);
        return true;
    }
    text_format(error, size, "cannot read %s: %s", path, unreadable);
    /* Under su or a service manager, HOME may be another user's, and closed. */
    if (!options->config && os_exists("", "%s", path)) {
        TEXT_COPY(options->warning, error);
        fprintf(stderr, "gpuwhy: warning: %s\n", error);
    }
    return !options->config;
}
