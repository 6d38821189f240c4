#include "formats/kernel_record.h"

#include "formats/timestamp.h"
#include "model/alloc.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { LEVELS_PER_FACILITY = 8, UNIX_TIME_DIGITS = 10 };

/* What is left of a line, and what its wrappers have said so far. */
struct reader {
    const char *at;
    struct kernel_record *record;
    double now;
    bool foreign;
};

static void skip_spaces(struct reader *reader)
{
    reader->at += strspn(reader->at, " \t");
}

/* /dev/kmsg: "4,1201,8123456,-;" */
static bool take_kmsg_header(struct reader *reader)
{
    const char *at = reader->at, *field[3];

    for (size_t i = 0; i < COUNT_OF(field); i++) {
        field[i] = at;
        at += strspn(at, DIGITS);
        if (at == field[i] || !(*at == ',' || (*at == ';' && i == 2)))
            return false;
        at += i < 2;
    }
    at += strcspn(at, "; ");
    if (*at != ';')
        return false;
    reader->foreign = strtoul(field[0], NULL, 10) >= LEVELS_PER_FACILITY;
    reader->record->since_boot = strtod(field[2], NULL) / 1e6;
    reader->at = at + 1;
    return true;
}

/* dmesg -r: "<4>" */
static void take_priority(struct reader *reader)
{
    const char *at = reader->at;
    const size_t digits = *at == '<' ? strspn(at + 1, DIGITS) : 0;

    if (digits && at[digits + 1] == '>') {
        reader->foreign = strtoul(at + 1, NULL, 10) >= LEVELS_PER_FACILITY;
        reader->at += digits + 2;
    }
}

/* dmesg -x: "kern  :warn  : " */
static void take_facility(struct reader *reader)
{
    const char *at = reader->at;

    for (int field = 0; field < 2; field++) {
        if (!islower((unsigned char)*at))
            return;
        at += strspn(at, LOWER DIGITS);
        at += strspn(at, " ");
        if (*at++ != ':')
            return;
    }
    reader->foreign |= !text_after(reader->at, "kern");
    reader->at = at;
}

/* "[  812.345678]", "[Sun Feb 23 16:24:18 2025]"; and, of no use, "[  +0.000012]", "[Feb23 16:24]" and "[ T1234]". */
static bool take_brackets(struct reader *reader)
{
    const char *end = *reader->at == '[' ? strchr(reader->at, ']') : NULL;

    if (!end)
        return false;

    const char *inside = reader->at + 1 + strspn(reader->at + 1, " ");
    double date = NAN;

    if (timestamp_parse(inside, reader->now, &date))
        reader->record->date = date;
    else if (isdigit((unsigned char)*inside) && inside[strspn(inside, DIGITS)] == '.')
        reader->record->since_boot = strtod(inside, NULL);
    else if (islower((unsigned char)*inside) || !isdigit((unsigned char)end[-1]))
        return false; /* part of the message, such as "[drm]" */
    reader->at = end + 1;
    return true;
}

static bool take_date(struct reader *reader)
{
    const char *at = reader->at, *rest = timestamp_parse(at, reader->now, &reader->record->date);
    char *end = NULL;

    /* journalctl -o short-unix */
    if (!rest && strspn(at, DIGITS) == UNIX_TIME_DIGITS && at[UNIX_TIME_DIGITS] == '.') {
        reader->record->date = strtod(at, &end);
        rest = end;
    }
    if (rest)
        reader->at = rest;
    return rest;
}

/* Whether a word has the form of a program's tag in syslog: "sudo:", "python3[812]:". */
static bool is_tag(const char *word, size_t length)
{
    const size_t name = strspn(word, LOWER UPPER DIGITS "_-./()");

    if (length < 2 || word[length - 1] != ':' || name == 0)
        return false;
    return word[name] == '[' ? word[length - 2] == ']' : name == length - 1 && islower((unsigned char)*word);
}

/* syslog and journalctl: "node-17 kernel: ", perhaps after the name of a zone or a level. */
static void take_sender(struct reader *reader, bool dated)
{
    const char *word = reader->at;

    for (int position = 0; position < 3 && *word != '['; position++) {
        const size_t length = strcspn(word, " ");

        if (text_after(word, "kernel:")) {
            reader->at = word + strlen("kernel:");
            return;
        }
        if (length == 0 || word[length - 1] == ':') {
            reader->foreign |= dated && position == 1 && is_tag(word, length);
            return;
        }
        word += length + strspn(word + length, " ");
    }
}

static void take_all_brackets(struct reader *reader)
{
    do
        skip_spaces(reader);
    while (take_brackets(reader));
}

/* RFC 5424, after the priority: "1 2025-02-23T16:24:18Z node-17 kernel - - - " */
static bool take_syslog_protocol(struct reader *reader)
{
    const char *at = text_after(reader->at, "1 ");

    at = at ? timestamp_parse(at, reader->now, &reader->record->date) : NULL;
    if (!at)
        return false;
    reader->at = at;
    skip_spaces(reader);
    reader->at += strcspn(reader->at, " ");
    reader->foreign |= !text_after(reader->at, " kernel ");
    at = text_after(reader->at, " kernel - - -");
    reader->at = at ? at : reader->at;
    take_all_brackets(reader);
    return true;
}

static void take_text_wrappers(struct reader *reader)
{
    take_priority(reader);
    if (take_syslog_protocol(reader))
        return;
    take_facility(reader);
    skip_spaces(reader);

    const bool dated = take_date(reader);

    take_all_brackets(reader);
    take_sender(reader, dated);
    take_all_brackets(reader);
}

/* The kernel writes an unprintable byte as \xNN, and syslog a line break as #012. */
static void unescape(char out[KERNEL_LINE_SIZE], const char *text)
{
    size_t used = 0;

    while (*text && used + 1 < KERNEL_LINE_SIZE) {
        char byte = *text;
        size_t taken = 1;

        if (byte == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) && isxdigit((unsigned char)text[3])) {
            byte = (char)strtol((const char[]){ text[2], text[3], '\0' }, NULL, 16);
            taken = 4;
        } else if (byte == '#' && text_after(text, "#012")) {
            byte = '\n';
            taken = 4;
        }
        out[used++] = byte ? byte : ' ';
        text += taken;
    }
    out[used] = '\0';
}

/* journalctl -o json. A message with unprintable bytes is an array of numbers. */
static bool parse_journal_entry(struct kernel_record *record, const char *line)
{
    json_t *entry = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);
    const json_t *message = json_object_get(entry, "MESSAGE");
    const char *microseconds = json_string_value(json_object_get(entry, "__REALTIME_TIMESTAMP"));
    const char *transport = json_string_value(json_object_get(entry, "_TRANSPORT"));
    const bool from_kernel = message && (!transport || text_equal(transport, "kernel"));
    size_t used = 0;

    for (; used < json_array_size(message) && used + 1 < sizeof record->text; used++) {
        const double byte = json_number_value(json_array_get(message, used));

        record->text[used] = (char)(byte >= 1 && byte <= 255 ? (int)byte : ' ');
    }
    record->text[used] = '\0';
    if (json_is_string(message))
        unescape(record->text, json_string_value(message));
    if (microseconds && isdigit((unsigned char)*microseconds))
        record->date = strtod(microseconds, NULL) / 1e6;
    json_decref(entry);
    return from_kernel;
}

bool kernel_record_parse(struct kernel_record *record, const char *line, double now)
{
    struct reader reader = { .at = line, .record = record, .now = now };

    record->date = record->since_boot = NAN;
    if (text_after(line, "{\"") || text_after(line, "{ \""))
        return parse_journal_entry(record, line);
    if (!take_kmsg_header(&reader))
        take_text_wrappers(&reader);
    unescape(record->text, reader.at);
    return !reader.foreign;
}
