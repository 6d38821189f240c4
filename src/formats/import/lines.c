#include "formats/import/lines.h"

#include "formats/buffer.h"
#include "model/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { CHUNK_SIZE = 64 * 1024, REPLACEMENT = 0xfffd, ESCAPE = 0x1b };

enum encoding { UNDECIDED, UTF8, UTF16_LITTLE, UTF16_BIG };

struct lines {
    struct unpacker *unpacker;
    struct unpack_status *status;
    enum encoding encoding;
    struct buffer text; /* decoded, and used up to `start` */
    size_t start, number;
    bool after_cr;
    int32_t high_surrogate;
    size_t raw_length;
    char raw[CHUNK_SIZE];
};

struct lines *lines_new(struct packed from, struct unpack_status *status)
{
    struct lines *lines = alloc_zeroed(1, sizeof *lines);

    lines->status = status;
    lines->unpacker = unpacker_new(from, status);
    buffer_text(&lines->text, "");
    return lines;
}

void lines_free(struct lines *lines)
{
    unpacker_free(lines->unpacker);
    buffer_free(&lines->text);
    free(lines);
}

/* Without a byte-order mark, UTF-16 shows in the zero half of its first letters. */
static enum encoding encoding_of(const char *raw, size_t length)
{
    if (length < 4)
        return UTF8;
    if (memcmp(raw, "\xff\xfe", 2) == 0 || (raw[0] && !raw[1] && raw[2] && !raw[3]))
        return UTF16_LITTLE;
    if (memcmp(raw, "\xfe\xff", 2) == 0 || (!raw[0] && raw[1] && !raw[2] && raw[3]))
        return UTF16_BIG;
    return UTF8;
}

/* Logs have runs of NULs after a crash, and terminals leave bells and escapes, but text never has these. */
static bool is_binary(const char *raw, size_t length)
{
    enum { LOOKED_AT = 1024, MOST_STRAYS = 3, LAST_UNUSED_CONTROL = 6 };
    size_t strays = 0;

    for (size_t i = 0; i < length && i < LOOKED_AT; i++)
        strays += raw[i] > 0 && raw[i] <= LAST_UNUSED_CONTROL;
    return strays > MOST_STRAYS;
}

static void add_utf16_unit(struct lines *lines, int32_t unit)
{
    const int32_t high = lines->high_surrogate;
    utf8proc_uint8_t bytes[4];

    lines->high_surrogate = unit >= 0xd800 && unit < 0xdc00 ? unit : 0;
    if (lines->high_surrogate)
        return;
    if (unit >= 0xdc00 && unit < 0xe000)
        unit = high ? 0x10000 + ((high - 0xd800) << 10) + (unit - 0xdc00) : REPLACEMENT;
    buffer_add(&lines->text, bytes, (size_t)utf8proc_encode_char(unit, bytes));
}

static void decode(struct lines *lines)
{
    const unsigned char *raw = (const unsigned char *)lines->raw;
    const size_t big = lines->encoding == UTF16_BIG;
    size_t used = 0;

    if (lines->encoding == UTF8)
        buffer_add(&lines->text, raw, used = lines->raw_length);
    for (; used + 1 < lines->raw_length; used += 2)
        add_utf16_unit(lines, raw[used + big] | raw[used + 1 - big] << 8);
    lines->raw_length -= used;
    memmove(lines->raw, raw + used, lines->raw_length);
}

/* Drops the lines that were used, and adds more text. False at the end. */
static bool read_more(struct lines *lines)
{
    const size_t before = lines->raw_length;
    size_t got = 0;

    lines->text.length -= lines->start;
    memmove(lines->text.bytes, lines->text.bytes + lines->start, lines->text.length + 1);
    lines->start = 0;
    do {
        got = unpacker_read(lines->unpacker, lines->raw + lines->raw_length, CHUNK_SIZE - lines->raw_length);
        lines->raw_length += got;
    } while (got > 0 && lines->encoding == UNDECIDED && lines->raw_length < 4);
    if (lines->raw_length == before)
        return false;
    if (lines->encoding == UNDECIDED) {
        lines->encoding = encoding_of(lines->raw, lines->raw_length);
        lines->status->binary = lines->encoding == UTF8 && is_binary(lines->raw, lines->raw_length);
    }
    decode(lines);
    return true;
}

const char *lines_peek(struct lines *lines, size_t wanted, size_t *length)
{
    while (lines->text.length - lines->start < wanted && read_more(lines))
        continue;
    *length = lines->text.length - lines->start;
    return lines->text.bytes + lines->start;
}

void lines_pass(struct lines *lines, size_t length)
{
    lines->start += length;
}

static void trim(struct line *line)
{
    while (text_after(line->text, "\xef\xbb\xbf")) {
        line->text += 3;
        line->length -= 3;
    }

    const size_t spaces = strspn(line->text, " ");

    line->indent += spaces;
    line->text += spaces;
    line->length -= spaces;
    /* Tabs may be a spreadsheet's empty cells. */
    while (line->length > 0 && line->text[line->length - 1] == ' ')
        line->text[--line->length] = '\0';
}

/* The length of the next line, which is then whole in the buffer. A NUL in it becomes a space. */
static size_t measure_line(struct lines *lines)
{
    size_t length = 0;

    while (length <= LONGEST_LINE) {
        char *text = lines->text.bytes + lines->start;

        if (lines->after_cr && lines->start < lines->text.length) {
            lines->start += *text == '\n';
            lines->after_cr = false;
            continue;
        }
        length += strcspn(text + length, "\r\n");
        if (text[length])
            break;
        if (lines->start + length < lines->text.length)
            text[length++] = ' ';
        else if (!read_more(lines))
            break;
    }
    return length;
}

bool lines_next(struct lines *lines, struct line *line)
{
    const size_t length = measure_line(lines);
    char *text = lines->text.bytes + lines->start;

    if (length > LONGEST_LINE)
        lines->status->failure = "it has a line of over 8 MiB";
    if (lines->status->failure || lines->status->binary || (length == 0 && !*text))
        return false;
    *line = (struct line){ .text = text, .length = length, .number = ++lines->number, .unterminated = !text[length] };
    /* A run of empty lines is given as one, with the rest as its indent. */
    if (text[0] == '\n') {
        line->indent = strspn(text + 1, "\n");
        lines->number += line->indent;
    }
    lines->after_cr = text[length] == '\r';
    lines->start += line->indent + length + !line->unterminated;
    text[length] = '\0';
    trim(line);
    return true;
}

/* What follows the terminal's control sequence at text. */
static const char *after_escape(const char *text)
{
    if (text[1] == ']') {
        text += 2 + strcspn(text + 2, "\a\033");
        return text + (*text == '\a');
    }
    text += text[1] == '[' ? 2 + strspn(text + 2, "0123456789;:?<=>") : 1 + (text[1] == '(');
    return text + (*text != '\0');
}

/* The ASCII character that a word processor or an input method put this one in place of; 0 for none, -1 to drop it. */
static int plain_form(int32_t point)
{
    if (point >= 0xff01 && point <= 0xff5e)
        return point - 0xff01 + '!';
    if (point == 0x200b || point == 0xfeff)
        return -1;
    if (point == 0x201c || point == 0x201d)
        return '"';
    if (point == 0x2212 || point == 0x2013)
        return '-';
    return utf8proc_category(point) == UTF8PROC_CATEGORY_ZS ? ' ' : 0;
}

static void simplify_characters(struct line *line)
{
    char *out = line->text;

    for (const char *at = line->text; *at;) {
        int32_t point = 0;
        const utf8proc_ssize_t size = *at & 0x80 ? utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &point) : 1;
        const int plain = size > 1 ? plain_form(point) : 0;

        if (*at == ESCAPE) {
            at = after_escape(at);
        } else if (plain) {
            *out = (char)plain;
            out += plain > 0;
            at += size;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
    line->length = (size_t)(out - line->text);
}

void line_tidy(struct line *line)
{
    simplify_characters(line);

    size_t marks = strspn(line->text, ">` ");

    if (text_after(line->text, "```") && !line->text[marks + strspn(line->text + marks, "abcdefghijklmnopqrstuvwxyz")])
        marks = line->length;
    if (text_after(line->text, "~~~") || !line->text[strspn(line->text, ",;\t\" ")])
        marks = line->length;
    line->indent += marks;
    line->text += marks;
    line->length -= marks;
    while (line->length > 0 && line->text[line->length - 1] == '`')
        line->text[--line->length] = '\0';
    trim(line);
}

bool line_is_aside(const struct line *line)
{
    static const char *const starts[] = { "#", "$", "//", "^C", "PS ", "C:\\", "Every ", "sep=", "\"sep=" };
    const char *user_ends = strpbrk(line->text, "@,;{");

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_after(line->text, starts[i]))
            return true;
    return user_ends && *user_ends == '@' && strpbrk(user_ends, "$#%>");
}
