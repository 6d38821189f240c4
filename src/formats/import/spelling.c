#include "formats/import/spelling.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SPACES " \t"

struct key key_of(const char *name)
{
    struct key key;
    size_t used = 0;

    for (; *name && used + 1 < sizeof key.text && !(used > 0 && (*name == '[' || *name == '(')); name++)
        if (isalnum((unsigned char)*name))
            key.text[used++] = (char)tolower((unsigned char)*name);
    key.text[used] = '\0';
    return key;
}

struct key key_join(const struct key *parent, const struct key *child)
{
    struct key key = *parent;

    strncat(key.text, child->text, sizeof key.text - 1 - strlen(key.text));
    return key;
}

bool key_is(const struct key *key, const char *text)
{
    return strcmp(key->text, text) == 0;
}

const char *spelled_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (tolower((unsigned char)*text) != tolower((unsigned char)*prefix))
            return NULL;
    return text;
}

const char *spelled_within(const char *text, const char *part)
{
    for (; *text; text++)
        if (spelled_after(text, part))
            return text;
    return NULL;
}

char *trimmed(char *text)
{
    text += strspn(text, SPACES);
    for (size_t length = strlen(text); length > 0 && strchr(SPACES, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

size_t split_words(char *text, char **words, size_t size)
{
    size_t count = 0;
    char *rest = NULL;

    for (char *word = strtok_r(text, SPACES, &rest); word; word = strtok_r(NULL, SPACES, &rest)) {
        if (count == size)
            return size + 1;
        words[count++] = word;
    }
    return count;
}

/* Whether the mark at `at`, which follows so many digits since the last mark, stands between thousands. */
static bool parts_thousands(const char *at, size_t digits_before, enum grouping grouping)
{
    if (!*at || digits_before == 0 || digits_before > 3 || strspn(at + 1, DIGITS) != 3)
        return false;
    if (*at == ' ' || *at == '\'')
        return true;
    if (*at != '.' && *at != ',')
        return false;
    return ((at[4] == '.' || at[4] == ',') && isdigit((unsigned char)at[5])) || grouping == GROUPS_BY_EITHER ||
           (grouping == GROUPS_BY_COMMA && *at == ',');
}

double spelled_number(const char *text, enum grouping grouping, const char **rest)
{
    char plain[64], *end = NULL;
    size_t used = 0, digits = 0;
    const char *at = text;

    if (*at == '-' || *at == '+')
        plain[used++] = *at++;
    *rest = text;
    if (!isdigit((unsigned char)*at))
        return NAN;
    for (const bool may_group = *at != '0'; used < sizeof plain / 2; at++, digits++) {
        if (may_group && parts_thousands(at, digits, grouping)) {
            grouping = *at == ',' ? GROUPS_BY_COMMA : grouping;
            digits = 0;
            at++;
        }
        if (!isdigit((unsigned char)*at))
            break;
        plain[used++] = *at;
    }

    const size_t tail = strnlen(at, sizeof plain - 1 - used);

    memcpy(plain + used, at, tail);
    plain[used + tail] = '\0';
    if (*at == ',' && isdigit((unsigned char)at[1]))
        plain[used] = '.';

    const double number = strtod(plain, &end);

    at += end - (plain + used);
    *rest = at + strspn(at, SPACES);
    return isfinite(number) ? number : NAN;
}

int spelled_count(const char *text)
{
    const char *rest = NULL;
    const double number = spelled_number(text, GROUPS_BY_COMMA, &rest);

    return !*rest && number >= 0 && number <= INT_MAX && number == floor(number) ? (int)number : -1;
}
