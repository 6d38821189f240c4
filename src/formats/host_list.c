#include "formats/host_list.h"

#include "model/alloc.h"
#include "model/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SPACES " \t\r\n"

enum { MOST_DIGITS = 9, WORD_SIZE = 8192 };

/* Returns what is wrong, or NULL. So do the functions below. */
static const char *expand(struct host_list *list, const char *done, const char *rest);

static const char *expand_range(struct host_list *list, const char *done, const char **at, const char *rest)
{
    const size_t width = strspn(*at, DIGITS);
    const char *upper = (*at)[width] == '-' ? *at + width + 1 : *at;
    const size_t upper_width = strspn(upper, DIGITS);
    const long first = strtol(*at, NULL, 10), last = strtol(upper, NULL, 10);
    const char *wrong = NULL;

    *at = upper + upper_width;
    if (width == 0 || upper_width == 0 || width > MOST_DIGITS || upper_width > MOST_DIGITS || !strchr(",]", **at))
        return "brackets hold numbers and ranges, as in node[01-64,70]";
    if (last < first)
        return "a range runs backwards";
    for (long number = first; number <= last && !wrong; number++) {
        char longer[ADDRESS_SIZE + MOST_DIGITS + 1];

        snprintf(longer, sizeof longer, "%s%0*ld", done, (int)width, number);
        wrong = expand(list, longer, rest);
    }
    return wrong;
}

static const char *expand(struct host_list *list, const char *done, const char *rest)
{
    size_t plain = strcspn(rest, "[]");
    char start[ADDRESS_SIZE];
    const char *wrong = NULL;

    /* Brackets around colons are an IPv6 address's. */
    while (rest[plain] == '[' && strchr(rest + plain, ']') && rest[plain + strcspn(rest + plain, ":]")] == ':') {
        plain += strcspn(rest + plain, "]") + 1;
        plain += strcspn(rest + plain, "[]");
    }
    if (strlen(done) + plain >= sizeof start)
        return "it is too long";
    TEXT_FORMAT(start, "%s%.*s", done, (int)plain, rest);
    if (!rest[plain]) {
        if (list->count == MAX_NODES)
            return "that makes more than 20,000 hosts";
        memcpy(APPEND(list->servers, list->count), start, strlen(start));
        return NULL;
    }

    const char *close = strchr(rest + plain, ']');

    if (rest[plain] == ']' || !close)
        return "its brackets do not match";
    for (const char *at = rest + plain + 1; !wrong && at <= close; at++)
        wrong = expand_range(list, start, &at, close + 1);
    return wrong;
}

static size_t measure_word(const char *text)
{
    bool bracketed = false;
    size_t length = 0;

    for (; text[length] && !strchr(bracketed ? SPACES : SPACES ",", text[length]); length++)
        bracketed = text[length] == '[' || (bracketed && text[length] != ']');

    /* A comment may touch the name before it, but a password may hold a # too. */
    const char *comment = memchr(text, '#', length);

    return comment && !memchr(text, '@', length) ? (size_t)(comment - text) : length;
}

static int by_name(const void *a, const void *b)
{
    return host_compare(a, b);
}

static void drop_repeats(struct host_list *list)
{
    size_t kept = 0;

    qsort(list->servers, list->count, sizeof *list->servers, by_name);
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || !text_equal(list->servers[i], list->servers[kept - 1]))
            memmove(list->servers[kept++], list->servers[i], sizeof *list->servers);
    list->count = kept;
}

bool host_list_parse(struct host_list *list, const char *text, char *error, size_t size)
{
    const char *unmarked = text_after(text, "\xef\xbb\xbf");

    for (const char *at = unmarked ? unmarked : text; *(at += strspn(at, SPACES ","));) {
        const size_t length = *at == '#' ? strcspn(at, "\n") : measure_word(at);
        char word[WORD_SIZE];

        text_clean(word, sizeof word, at, length);
        at += length;
        /* An MPI host file follows each name with settings: slots=8. */
        if (word[0] == '#' || word[strcspn(word, "=:/")] == '=')
            continue;

        const char *wrong = length >= sizeof word ? "it is too long" : expand(list, "", word);

        if (wrong) {
            /* What comes before an @ may be a password. */
            text_format(error, size, "'%.80s': %s", strchr(word, '@') ? strrchr(word, '@') + 1 : word, wrong);
            return false;
        }
    }
    if (list->count == 0) {
        text_copy(error, size, "it names no host");
        return false;
    }
    drop_repeats(list);
    return true;
}

void host_list_free(struct host_list *list)
{
    free(list->servers);
    *list = (struct host_list){ 0 };
}
