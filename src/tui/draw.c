#include "tui/draw.h"

#include <limits.h>
#include <utf8proc.h>

static uint32_t next_character(const char **text)
{
    utf8proc_int32_t code = (unsigned char)**text;
    const utf8proc_ssize_t taken = code < 0x80 ? 1 : utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &code);

    *text += taken > 0 ? taken : 1;
    return taken > 0 ? (uint32_t)code : 0xfffd;
}

/* Returns the end of as much of text as fits in *width, which becomes the columns that it takes. */
static const char *fit(const struct screen *screen, const char *text, int *width)
{
    int used = 0;

    for (const char *next = text; *text; text = next) {
        const uint32_t code = next_character(&next);
        const int needed = code < 0x80 ? 1 : screen_width_of(screen, code);

        if (needed > *width - used)
            break;
        used += needed;
    }
    *width = used;
    return text;
}

static int put_span(struct screen *screen, int x, int y, unsigned style, const char *text, const char *end)
{
    while (text < end) {
        const uint32_t code = next_character(&text);

        screen_put(screen, x, y, code, style);
        x += code < 0x80 ? 1 : screen_width_of(screen, code);
    }
    return x;
}

int draw_measure(const struct screen *screen, const char *text)
{
    int width = INT_MAX;

    fit(screen, text, &width);
    return width;
}

void draw_left(struct screen *screen, struct rect *line, unsigned style, const char *text)
{
    if (line->w <= 0 || line->h <= 0)
        return;

    int width = line->w;
    const char *end = fit(screen, text, &width);

    if (*end) {
        width = line->w - 1;
        end = fit(screen, text, &width);
        screen_put(screen, line->x + width, line->y, U'…', style);
        width = line->w;
    }
    put_span(screen, line->x, line->y, style, text, end);
    cut_left(line, width);
}

void draw_right(struct screen *screen, struct rect *line, unsigned style, const char *text)
{
    draw_in(screen, cut_right(line, draw_measure(screen, text)), style, text);
}

void draw_in(struct screen *screen, struct rect place, unsigned style, const char *text)
{
    draw_left(screen, &place, style, text);
}

void draw_flush_right(struct screen *screen, struct rect place, unsigned style, const char *text)
{
    draw_right(screen, &place, style, text);
}

void draw_sign(struct screen *screen, struct rect *line, struct look look)
{
    draw_in(screen, cut_left(line, 2), look.ink, look.sign);
}

/* Returns the end of text's first row, and moves text to the start of its second. */
static const char *break_row(const struct screen *screen, const char **text, int width)
{
    const char *start = *text, *end = fit(screen, start, &width);

    if (end == start)
        next_character(&end);
    for (const char *space = end; *end && space > start; space--) {
        if (*space == ' ') {
            end = space;
            break;
        }
    }
    for (*text = end; **text == ' ';)
        ++*text;
    return end;
}

int draw_rows_for(const struct screen *screen, int width, const char *text)
{
    int rows = 0;

    for (; *text; rows++)
        break_row(screen, &text, width);
    return rows;
}

void draw_wrapped(struct screen *screen, struct rect place, unsigned style, const char *text)
{
    while (*text && place.h > 1 && place.w > 1) {
        const char *start = text, *end = break_row(screen, &text, place.w);

        put_span(screen, place.x, cut_top(&place, 1).y, style, start, end);
    }
    draw_in(screen, place, style, text);
}

struct rect draw_box(struct screen *screen, struct rect box, unsigned style)
{
    const int right = box.x + box.w - 1, bottom = box.y + box.h - 1;

    if (box.w < 2 || box.h < 2)
        return (struct rect){ box.x, box.y, 0, 0 };
    screen_fill(screen, cut_top(&box, 1), U'─', style);
    screen_fill(screen, cut_bottom(&box, 1), U'─', style);
    screen_put(screen, box.x, box.y - 1, U'╭', style);
    screen_put(screen, right, box.y - 1, U'╮', style);
    screen_put(screen, box.x, bottom, U'╰', style);
    screen_put(screen, right, bottom, U'╯', style);
    screen_fill(screen, cut_left(&box, 1), U'│', style);
    screen_fill(screen, cut_right(&box, 1), U'│', style);
    return box;
}

void draw_scrollbar(struct screen *screen, struct rect track, int first, int shown, int total)
{
    if (shown >= total || track.h <= 0)
        return;

    const int length = larger(1, track.h * shown / total);

    screen_fill(screen, track, U'│', INK_LINE);
    cut_top(&track, (track.h - length) * first / (total - shown));
    screen_fill(screen, cut_top(&track, length), U'┃', INK_DIM);
}

/* Admits columns rank by rank, and returns the room that is left. */
static int admit(const struct column *columns, size_t count, int room, int gap, struct rect *places)
{
    int last_rank = 0;

    for (size_t i = 0; i < count; i++)
        last_rank = larger(last_rank, columns[i].rank);
    for (int rank = 0; rank <= last_rank; rank++) {
        for (size_t i = 0; i < count; i++) {
            if (columns[i].rank != rank || columns[i].width == 0)
                continue;
            /* Rank 0 is never left out, but squeezed. */
            if (columns[i].width + gap > room && rank > 0)
                return room;
            places[i].w = clamped(columns[i].width, 0, room - gap);
            room -= places[i].w + gap;
        }
    }
    return room;
}

void columns_fit(const struct column *columns, size_t count, struct rect line, struct rect *places)
{
    for (size_t i = 0; i < count; i++)
        places[i] = (struct rect){ 0 };

    int gap = line.w >= NARROWEST_AIRY ? 2 : 1;
    /* Each is followed by a gap, but for the last. */
    int room = admit(columns, count, line.w + gap, gap, places), shown = 0;

    for (size_t i = 0; i < count; i++)
        shown += places[i].w > 0;

    /* Air between columns comes before their growth, once there is enough for both. */
    if (gap == 1 && room >= 2 * shown) {
        gap++;
        room -= shown - 1;
    }
    for (int before = 0; room != before;) {
        before = room;
        for (size_t i = 0; i < count && room > 0; i++) {
            if (places[i].w > 0 && places[i].w < columns[i].widest) {
                places[i].w++;
                room--;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        places[i] = cut_left(&line, places[i].w);
        cut_left(&line, places[i].w > 0 ? gap : 0);
    }
}

struct rect on_row(struct rect place, int y)
{
    return (struct rect){ place.x, y, place.w, 1 };
}
