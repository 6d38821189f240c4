#include "formats/prometheus_text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t"

static size_t measure_name(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == ':')
        length++;
    return length;
}

/* Undoes the escapes after an opening quote, and returns what follows the closing one; or NULL. */
static char *unquote(char *at)
{
    char *out = at;

    for (; *at != '"'; at++) {
        const bool escaped = *at == '\\';

        at += escaped;
        if (!*at)
            return NULL;
        *out++ = (char)(escaped && *at == 'n' ? '\n' : *at);
    }
    *out = '\0';
    return at + 1;
}

/* Returns what follows the closing brace, or NULL. */
static char *parse_labels(char *at, struct prometheus_sample *sample)
{
    while (at && *(at += strspn(at, SPACES ",")) != '}') {
        char *name = at, *name_end = at + measure_name(at);

        at = name_end + strspn(name_end, SPACES);
        if (name_end == name || *at != '=')
            return NULL;
        at += 1 + strspn(at + 1, SPACES);
        if (*at++ != '"')
            return NULL;
        *name_end = '\0';
        if (sample->label_count < MAX_LABELS) {
            sample->labels[sample->label_count].name = name;
            sample->labels[sample->label_count++].value = at;
        }
        at = unquote(at);
    }
    return at ? at + 1 : NULL;
}

bool prometheus_parse_sample(char *line, struct prometheus_sample *sample)
{
    /* OpenMetrics counts in seconds, and the older format in milliseconds. */
    static const double most_seconds = 1e11;
    char *name_end = line + measure_name(line), *at = name_end + strspn(name_end, SPACES), *end = NULL;

    sample->name = line;
    sample->label_count = 0;
    if (*at == '{')
        at = parse_labels(at + 1, sample);
    if (name_end == line || !at || at == name_end)
        return false;
    *name_end = '\0';
    sample->value = strtod(at, &end);
    if (end == at)
        return false;

    const double ts = strtod(at = end, &end);

    sample->ts = end == at ? NAN : ts > most_seconds ? ts / 1000 : ts;
    return !end[strspn(end, SPACES)];
}

const char *prometheus_label(const struct prometheus_sample *sample, const char *name)
{
    for (size_t i = 0; i < sample->label_count; i++)
        if (strcasecmp(sample->labels[i].name, name) == 0)
            return sample->labels[i].value;
    return "";
}
