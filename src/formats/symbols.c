#include "formats/symbols.h"

#include "model/alloc.h"

#include <stdlib.h>
#include <string.h>

/* The sizes of ELF64's structures, and where their members are. */
enum {
    HEADER_BYTES = 64,
    HEADER_SEGMENTS = 32,
    HEADER_SECTIONS = 40,
    HEADER_SEGMENT_COUNT = 56,
    HEADER_SECTION_COUNT = 60
};
enum { SEGMENT_BYTES = 56, SEGMENT_OFFSET = 8, SEGMENT_ADDRESS = 16, SEGMENT_SIZE = 32, SEGMENT_LOADED = 1 };
enum { SECTION_BYTES = 64, SECTION_TYPE = 4, SECTION_OFFSET = 24, SECTION_SIZE = 32, SECTION_LINK = 40 };
enum { SECTION_SYMTAB = 2, SECTION_DYNSYM = 11 };
enum { ENTRY_BYTES = 24, ENTRY_INFO = 4, ENTRY_SECTION = 6, ENTRY_ADDRESS = 8, ENTRY_SIZE = 16 };
enum { ENTRY_FUNCTION = 2, ENTRY_INDIRECT_FUNCTION = 10 };
enum { ENTRIES_AT_ONCE = 2048, MOST_SEGMENTS = 64, MOST_TABLES = 4, MAP_CHUNK = 64 * 1024 };

struct search {
    struct symbol_file file;
    const uint64_t *places;
    size_t count;
    symbol_listener *heard;
    void *context;
    uint64_t *flaws; /* of each place's best name so far; 0 while it has none */
    struct {
        uint64_t offset, address, size;
    } segments[MOST_SEGMENTS];
    size_t segment_count;
};

static uint64_t number_at(const unsigned char *bytes, size_t size)
{
    uint64_t number = 0;

    while (size-- > 0)
        number = number << 8 | bytes[size];
    return number;
}

static bool read_all(const struct search *s, void *out, size_t size, uint64_t offset)
{
    return s->file.read(s->file.self, out, size, offset) == size;
}

/* The position of the first place at or after start. */
static size_t first_from(const uint64_t *places, size_t count, uint64_t start)
{
    size_t low = 0;

    while (low < count) {
        const size_t middle = low + (count - low) / 2;

        if (places[middle] < start)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static void read_segments(struct search *s, uint64_t at, size_t count)
{
    unsigned char segment[SEGMENT_BYTES];

    for (; count-- > 0 && s->segment_count < MOST_SEGMENTS && read_all(s, segment, sizeof segment, at);
         at += sizeof segment) {
        if (number_at(segment, 4) != SEGMENT_LOADED)
            continue;
        s->segments[s->segment_count].offset = number_at(segment + SEGMENT_OFFSET, 8);
        s->segments[s->segment_count].address = number_at(segment + SEGMENT_ADDRESS, 8);
        s->segments[s->segment_count++].size = number_at(segment + SEGMENT_SIZE, 8);
    }
}

static bool find_in_file(const struct search *s, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < s->segment_count; i++) {
        if (address - s->segments[i].address < s->segments[i].size) {
            *offset = address - s->segments[i].address + s->segments[i].offset;
            return true;
        }
    }
    return false;
}

/* Of a function's aliases, people know the one without underscores in front, and else the shortest. */
static uint64_t flaws_of(const char *name)
{
    return strspn(name, "_") * SYMBOL_SIZE + strlen(name);
}

static void take_entry(struct search *s, const unsigned char *entry, uint64_t names)
{
    const unsigned type = entry[ENTRY_INFO] & 0xf;
    const uint64_t size = number_at(entry + ENTRY_SIZE, 8);
    uint64_t start = 0;
    char name[SYMBOL_SIZE];

    if ((type != ENTRY_FUNCTION && type != ENTRY_INDIRECT_FUNCTION) || number_at(entry + ENTRY_SECTION, 2) == 0 ||
        !find_in_file(s, number_at(entry + ENTRY_ADDRESS, 8), &start))
        return;

    size_t at = first_from(s->places, s->count, start);

    if (at == s->count || s->places[at] - start >= size)
        return;
    name[s->file.read(s->file.self, name, sizeof name - 1, names + number_at(entry, 4))] = '\0';
    name[strcspn(name, "@")] = '\0'; /* a version follows */
    for (const uint64_t flaws = flaws_of(name); name[0] && at < s->count && s->places[at] - start < size; at++) {
        if (s->flaws[at] == 0 || flaws < s->flaws[at]) {
            s->flaws[at] = flaws;
            s->heard(s->context, at, name);
        }
    }
}

static void read_table(struct search *s, const unsigned char *section, uint64_t sections)
{
    const uint64_t start = number_at(section + SECTION_OFFSET, 8), size = number_at(section + SECTION_SIZE, 8);
    unsigned char names[SECTION_BYTES];

    if (!read_all(s, names, sizeof names, sections + number_at(section + SECTION_LINK, 4) * SECTION_BYTES))
        return;

    unsigned char *entries = alloc_resized(NULL, ENTRIES_AT_ONCE, ENTRY_BYTES);
    const size_t room = (size_t)ENTRIES_AT_ONCE * ENTRY_BYTES;
    size_t got = room;

    for (uint64_t done = 0; done < size && got == room; done += got) {
        got = s->file.read(s->file.self, entries, size - done < room ? (size_t)(size - done) : room, start + done);
        for (size_t at = 0; at + ENTRY_BYTES <= got; at += ENTRY_BYTES)
            take_entry(s, entries + at, number_at(names + SECTION_OFFSET, 8));
    }
    free(entries);
}

void symbols_of_elf(struct symbol_file file, const uint64_t *places, size_t count, symbol_listener *heard,
                    void *context)
{
    static const char magic[] = "\177ELF\2\1";
    struct search s = { .file = file, .places = places, .count = count, .heard = heard, .context = context };
    unsigned char header[HEADER_BYTES], section[SECTION_BYTES];

    if (count == 0 || !read_all(&s, header, sizeof header, 0) || memcmp(header, magic, sizeof magic - 1) != 0)
        return;
    read_segments(&s, number_at(header + HEADER_SEGMENTS, 8), number_at(header + HEADER_SEGMENT_COUNT, 2));
    s.flaws = alloc_zeroed(count, sizeof *s.flaws);

    const uint64_t sections = number_at(header + HEADER_SECTIONS, 8);

    for (uint64_t i = 0, tables = 0; i < number_at(header + HEADER_SECTION_COUNT, 2) && tables < MOST_TABLES &&
                                     read_all(&s, section, sizeof section, sections + i * SECTION_BYTES);
         i++) {
        const uint64_t type = number_at(section + SECTION_TYPE, 4);

        if (type == SECTION_SYMTAB || type == SECTION_DYNSYM) {
            read_table(&s, section, sections);
            tables++;
        }
    }
    free(s.flaws);
}

static void take_line(const struct search *s, char *line)
{
    const uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);

    line += strspn(line, " ");
    for (size_t at = first_from(s->places, s->count, start); line[0] && at < s->count && s->places[at] - start < size;
         at++)
        s->heard(s->context, at, line);
}

void symbols_of_map(struct symbol_file file, const uint64_t *places, size_t count, symbol_listener *heard,
                    void *context)
{
    const struct search s = { .file = file, .places = places, .count = count, .heard = heard, .context = context };
    char *const chunk = alloc_resized(NULL, MAP_CHUNK, 1);
    char *line = NULL;

    /* Each chunk starts with the line that the one before ended in. A line longer than a chunk ends the reading. */
    for (uint64_t offset = 0; line != chunk; offset += (uint64_t)(line - chunk)) {
        const char *const end = chunk + file.read(file.self, chunk, MAP_CHUNK, offset);

        line = chunk;
        for (char *newline = NULL; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            take_line(&s, line);
        }
    }
    free(chunk);
}
