#include "formats/secrets.h"

#include "model/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MASK "***"

/* A piece of the command. */
struct span {
    const char *start, *end;
};

static size_t length_of(struct span span)
{
    return (size_t)(span.end - span.start);
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

static bool ends_with(struct span name, const char *ending)
{
    const size_t length = strlen(ending);

    return length_of(name) >= length && (name.end[-1] | ' ') == ending[length - 1] &&
           strncasecmp(name.end - length, ending, length) == 0;
}

/* Whether name ends with a whole word: "api-key" and "apiKey" do with "key", and "monkey" does not. */
static bool ends_with_word(struct span name, const char *word)
{
    if (!ends_with(name, word))
        return false;

    const char *first = name.end - strlen(word);

    return first == name.start || !isalpha((unsigned char)first[-1]) ||
           (isupper((unsigned char)first[0]) && islower((unsigned char)first[-1]));
}

/* The end decides, so --max-tokens, --tokenizer and --password-file keep their values. */
static bool names_a_secret(struct span name)
{
    static const char *const endings[] = {
        "password",      "passwd",        "passphrase", "secret",        "token",      "apikey",
        "accesskey",     "secretkey",     "authkey",    "privatekey",    "credential", "credentials",
        "cookie",        "secrets",       "signature",  "authorization", "api-keys",   "api_keys",
        "access_key_id", "access-key-id", "passwords",  "passcode",      "key_base",   "creds",
    };
    static const char *const words[] = { "key", "pass", "pwd", "pw", "auth", "bearer", "sig", "pat", "jwt" };

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (ends_with(name, endings[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (ends_with_word(name, words[i]))
            return true;
    return false;
}

/* Tokens that their issuers mark, followed by a long run of letters and digits as no ordinary name has. */
static bool is_marked_token(struct span word)
{
    enum { LEAST_RUN = 16 };
    static const char *const marks[] = {
        "hf_",   "sk-",  "ghp_", "gho_", "ghs_",   "ghu_", "github_pat_", "glpat-",    "xoxb-",
        "xoxp-", "AKIA", "ASIA", "AIza", "nvapi-", "gsk_", "eyJ",         "wandb_v1_",
    };
    size_t run = 0;

    for (size_t i = 0; length_of(word) > LEAST_RUN && i < COUNT_OF(marks); i++) {
        if (*word.start != marks[i][0] || !text_after(word.start, marks[i]))
            continue;
        for (const char *at = word.start + strlen(marks[i]); at < word.end && run < LEAST_RUN; at++)
            run = isalnum((unsigned char)*at) ? run + 1 : 0;
    }
    return run == LEAST_RUN;
}

/* A value in quotes, or up to one of the stops. */
static struct span value_at(const char *at, const char *stops)
{
    const char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;

    return closing ? (struct span){ at + 1, closing } : (struct span){ at, at + strcspn(at, stops) };
}

/* The value in "--name value", "name=value", "Name: value" or "name":"value". It is empty when there is none. */
static struct span value_after(struct span name, bool in_query)
{
    static const char *const schemes[] = { "Bearer ", "Basic ", "Token " };
    const char *at = name.end + (*name.end == '"' || *name.end == '\'');

    if (*at == '=')
        return value_at(at + 1, in_query ? " &" : " ");
    if (*at == ':') {
        at += 1 + (at[1] == ' ');
        for (size_t i = 0; i < COUNT_OF(schemes); i++)
            at += strncasecmp(at, schemes[i], strlen(schemes[i])) == 0 ? strlen(schemes[i]) : 0;
        return value_at(at, " ");
    }
    if (*at == ' ' && (*name.start == '-' || ends_with_word(name, "bearer")) && !text_after(at, " --"))
        return value_at(at + 1, " ");
    return (struct span){ at, at };
}

/* The password in "user:password@host". Cloud keys have slashes, which a port's number and a path tell apart from it.
 */
static struct span url_password(const char *authority)
{
    const char *colon = authority + strcspn(authority, ":/[ ");

    if (*colon != ':')
        return (struct span){ authority, authority };

    const char *password = colon + 1, *slash = password + strcspn(password, "/ ");
    const char *at_sign = memrchr(password, '@', (size_t)(slash - password));

    if (!at_sign && password + strspn(password, "0123456789") != slash)
        at_sign = memchr(slash, '@', strcspn(slash, " "));
    return (struct span){ password, at_sign ? at_sign : password };
}

/* What follows "scheme://": a password, or a token that stands for the user. */
static struct span url_secret(const char *authority)
{
    enum { LONGEST_USER = 19 };
    const struct span password = url_password(authority);
    const char *at_sign = memrchr(authority, '@', strcspn(authority, "/ "));

    if (length_of(password) > 0)
        return password;
    return (struct span){ authority, at_sign && at_sign - authority > LONGEST_USER ? at_sign : authority };
}

/* An option may take a list, as vLLM's --api-key does. What looks like one more key is taken for one. */
static const char *end_of_keys(const char *at)
{
    enum { SHORTEST_KEY = 12 };

    while (at[0] == ' ' && at[1] != '-') {
        const size_t length = strcspn(at + 1, " ");

        if (length < SHORTEST_KEY || strcspn(at + 1, "/.=") < length || strcspn(at + 1, "0123456789") > length)
            break;
        at += 1 + length;
    }
    return at;
}

/* The secret that a word is, or announces. It is empty when there is none. */
static struct span secret_of(struct span word, bool in_query)
{
    if (is_marked_token(word))
        return word;
    if (text_after(word.end, "://"))
        return url_secret(word.end + 3);

    const struct span value = value_after(word, in_query);

    if (length_of(value) == 0 || !names_a_secret(word))
        return (struct span){ word.end, word.end };
    return (struct span){ value.start, *word.end == ' ' ? end_of_keys(value.end) : value.end };
}

bool secrets_mask(struct buffer *out, const char *command)
{
    const char *copied = command;

    for (const char *at = command; *at;) {
        struct span word = { at, at };

        while (is_name_character(*word.end))
            word.end++;
        if (word.end == at) {
            at++;
            continue;
        }

        const struct span secret = secret_of(word, at > command && strchr("?&", at[-1]));

        at = word.end;
        if (length_of(secret) > 0) {
            buffer_add(out, copied, (size_t)(secret.start - copied));
            buffer_text(out, MASK);
            copied = at = secret.end;
        }
    }
    buffer_text(out, copied);
    return copied != command;
}

void secrets_scrub(struct snapshot *snapshot)
{
    struct buffer command = { 0 };
    const char *before = "";

    for (struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++) {
        const char *original = proc->cmd;

        command.length = 0;
        if (before[0] && text_equal(original, before))
            proc->cmd = proc[-1].cmd;
        else if (secrets_mask(&command, original))
            proc->cmd = snapshot_text(snapshot, command.bytes);
        before = original;
    }
    buffer_free(&command);
}

/* A quoted command may be cut short, anywhere in its secret, so it is replaced as a whole. */
static void requote(struct evidence *evidence, const char *command, const char *masked)
{
    enum { SHORTEST_QUOTE = 8 };
    const size_t whole = strlen(command);

    for (const char *at = evidence->msg; (at = strchr(at, command[0])); at++) {
        const size_t length = strnlen(at, whole);

        if (length >= SHORTEST_QUOTE && memcmp(at, command, length) == 0) {
            TEXT_FORMAT(evidence->msg, "%.*s%s%s", (int)(at - evidence->msg), evidence->msg, masked, at + length);
            return;
        }
    }
}

/* A hint outlasts the process that it quotes by a moment. */
static void mask_quotes(struct hint *hint)
{
    struct buffer masked = { 0 };

    for (struct evidence *evidence = hint->evidence; evidence < hint->evidence + hint->evidence_count; evidence++) {
        masked.length = 0;
        if (secrets_mask(&masked, evidence->msg))
            TEXT_COPY(evidence->msg, masked.bytes);
    }
    buffer_free(&masked);
}

const struct report *secrets_hide(struct masked_report *masked, const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    struct snapshot *store = snapshot_new();
    struct hint *hints = alloc_resized(NULL, report->hint_count, sizeof *hints);

    for (size_t i = 0; i < report->hint_count; i++)
        hints[i] = report->hints[i];
    for (size_t i = 0; i < snapshot->proc_count; i++)
        *APPEND(store->procs, store->proc_count) = snapshot->procs[i];
    secrets_scrub(store);
    for (size_t i = 0; i < snapshot->proc_count; i++) {
        const char *command = snapshot->procs[i].cmd, *shown = store->procs[i].cmd;

        for (size_t h = 0; h < report->hint_count && !text_equal(command, shown); h++)
            for (size_t e = 0; e < hints[h].evidence_count; e++)
                requote(&hints[h].evidence[e], command, shown);
    }
    for (size_t i = 0; i < report->hint_count; i++)
        mask_quotes(&hints[i]);
    *masked = (struct masked_report){ .report = *report, .snapshot = *snapshot, .store = store, .hints = hints };
    masked->snapshot.procs = store->procs;
    masked->report.snapshot = &masked->snapshot;
    masked->report.hints = hints;
    return &masked->report;
}

void secrets_release(struct masked_report *masked)
{
    snapshot_release(masked->store);
    free(masked->hints);
}
