#include "tui/theme.h"

#include "model/alloc.h"
#include "model/text.h"

#include <stdlib.h>
#include <string.h>

const struct look status_looks[STATUS_COUNT] = {
    [STATUS_OK] = { "●", INK_OK },
    [STATUS_WARNING] = { "▲", INK_WARNING },
    [STATUS_CRITICAL] = { "✖", INK_CRITICAL },
    [STATUS_UNKNOWN] = { "?", INK_DIM },
};

const struct look severity_looks[SEVERITY_COUNT] = {
    [SEVERITY_INFO] = { "◆", INK_INFO },
    [SEVERITY_WARNING] = { "▲", INK_WARNING },
    [SEVERITY_CRITICAL] = { "✖", INK_CRITICAL },
};

struct color {
    uint32_t on_dark, on_light;
    unsigned basic; /* its code among the 16 colours */
};

static const struct color colors[INK_COUNT] = {
    [INK_DIM] = { 0x8b93a7, 0x646b7a, 39 },      [INK_LINE] = { 0x444b5c, 0xbcc2cc, 90 },
    [INK_ACCENT] = { 0x7aa2f7, 0x2457c5, 36 },   [INK_OK] = { 0x7fd88f, 0x1a7f37, 32 },
    [INK_INFO] = { 0x7dcfff, 0x0b6fa4, 36 },     [INK_WARNING] = { 0xf2bd57, 0x9a6200, 33 },
    [INK_CRITICAL] = { 0xff6b72, 0xcf222e, 31 }, [INK_WORK] = { 0x5fd7b7, 0x0f8570, 32 },
    [INK_MEMORY] = { 0xb79bf5, 0x7a4bd0, 35 },   [INK_POWER] = { 0x7aa2f7, 0x2f66d0, 94 },
    [INK_HEAT] = { 0xee9fc0, 0xb8437c, 35 },     [INK_CLOCK] = { 0x7dcfff, 0x0b7cae, 36 },
};

/* Blue, yellow and vermilion stay apart in every common kind of colour blindness, where green and red do not. */
static const struct color colorblind_colors[INK_COUNT] = {
    [INK_OK] = { 0x56b4e9, 0x0072b2, 94 },      [INK_INFO] = { 0xc8d0e0, 0x4a5160, 39 },
    [INK_WARNING] = { 0xf0e442, 0x8a7400, 33 }, [INK_CRITICAL] = { 0xff7a33, 0xb83c00, 35 },
    [INK_WORK] = { 0x56b4e9, 0x0072b2, 94 },
};

static const struct color ground = { 0x14161e, 0xffffff, 0 }, selection = { 0x2f374d, 0xd6e0f5, 0 },
                          band = { 0x1f2330, 0xeef0f4, 0 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "";
}

static int choice(const char *setting, const char *const *names, size_t count)
{
    return setting ? text_index(setting, names, count) : -1;
}

static bool locale_is_utf8(void)
{
    static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = variable(names[i]);

        if (locale[0])
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

static enum depth guess_depth(const char *term)
{
    const char *claim = variable("COLORTERM");

    if (variable("NO_COLOR")[0] || text_after(term, "vt1") || text_after(term, "vt2"))
        return DEPTH_NONE;
    if (text_equal(claim, "truecolor") || text_equal(claim, "24bit") || strstr(term, "direct"))
        return DEPTH_TRUE;
    if (strstr(term, "256") || strstr(term, "kitty") || strstr(term, "alacritty") || strstr(term, "ghostty"))
        return DEPTH_256;
    return DEPTH_16;
}

static bool guess_light(void)
{
    const char *background = strrchr(variable("COLORFGBG"), ';');

    return background && (text_equal(background, ";7") || text_equal(background, ";15"));
}

struct theme theme_choose(const struct tui_settings *settings)
{
    enum { DARK, LIGHT, COLORBLIND };
    static const char *const theme_names[] = { [DARK] = "dark", [LIGHT] = "light", [COLORBLIND] = "colorblind" };
    static const char *const depth_names[DEPTH_COUNT] = { "none", "16", "256", "truecolor" };
    static const char *const graphs_names[GRAPHS_COUNT] = { "braille", "block", "ascii" };
    const char *term = variable("TERM");
    /* Consoles have few characters, and print the questions that they do not understand. */
    const bool console = text_equal(term, "linux") || text_after(term, "vt1") || text_after(term, "vt2");
    const int name = choice(settings->theme, theme_names, COUNT_OF(theme_names));
    const int depth = choice(settings->color, depth_names, DEPTH_COUNT);
    const int graphs = choice(settings->graphs, graphs_names, GRAPHS_COUNT);
    const bool guessed = name != DARK && name != LIGHT;
    struct theme theme = {
        .depth = depth >= 0 ? (enum depth)depth : guess_depth(term),
        .utf8 = locale_is_utf8() || graphs == GRAPHS_BRAILLE || graphs == GRAPHS_BLOCK,
        .light = guessed ? guess_light() : name == LIGHT,
        .colorblind = name == COLORBLIND,
        .slides = !text_after(term, "vt100"),
    };

    theme.graphs = graphs >= 0 ? (enum graphs)graphs : theme.utf8 && !console ? GRAPHS_BRAILLE : GRAPHS_ASCII;
    theme.asks_background = guessed && !console && theme.depth >= DEPTH_256;
    return theme;
}

static char *add_code(char *out, unsigned code)
{
    if (code >= 100)
        *out++ = (char)('0' + code / 100);
    if (code >= 10)
        *out++ = (char)('0' + code / 10 % 10);
    *out++ = (char)('0' + code % 10);
    *out++ = ';';
    return out;
}

static unsigned cube_step(unsigned level)
{
    return level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40;
}

static unsigned nearest_of_256(unsigned red, unsigned green, unsigned blue)
{
    enum { CUBE = 16, GREYS = 232, GREYISH = 32 };

    if (abs((int)red - (int)blue) < GREYISH && abs((int)red - (int)green) < GREYISH)
        return GREYS + (green < 8 ? 0 : green > 238 ? 23 : (green - 3) / 10);
    return CUBE + 36 * cube_step(red) + 6 * cube_step(green) + cube_step(blue);
}

static char *add_rgb(const struct theme *theme, char *out, unsigned layer, uint32_t rgb)
{
    const unsigned red = rgb >> 16, green = rgb >> 8 & 0xff, blue = rgb & 0xff;

    out = add_code(out, layer);
    if (theme->depth == DEPTH_256)
        return add_code(add_code(out, 5), nearest_of_256(red, green, blue));
    return add_code(add_code(add_code(add_code(out, 2), red), green), blue);
}

static uint32_t rgb_of(const struct theme *theme, const struct color *color)
{
    return theme->light ? color->on_light : color->on_dark;
}

static char *add_ink(const struct theme *theme, char *out, unsigned style)
{
    enum { FOREGROUND = 38, DEFAULT_FOREGROUND = 39, WITHOUT_LOW_BITS = 0xfefefe };
    const enum ink ink = style & INK_BITS;
    const struct color *color =
        theme->colorblind && colorblind_colors[ink].basic ? &colorblind_colors[ink] : &colors[ink];
    const uint32_t rgb = rgb_of(theme, color);
    const uint32_t faded = (rgb & WITHOUT_LOW_BITS) / 2 + (rgb_of(theme, &ground) & WITHOUT_LOW_BITS) / 2;

    if (ink == INK_TEXT)
        return add_code(out, DEFAULT_FOREGROUND);
    if (theme->depth == DEPTH_16)
        return add_code(out, color->basic);
    return add_rgb(theme, out, FOREGROUND, style & FADED ? faded : rgb);
}

/* The part of a style that this terminal can show. */
static unsigned visible(const struct theme *theme, unsigned style)
{
    if (theme->depth >= DEPTH_256)
        return style;
    return (style & (BOLD | BADGE | TITLES | (theme->depth == DEPTH_16 ? INK_BITS : 0))) |
           (style & SELECTED ? BOLD : 0);
}

size_t theme_switch(const struct theme *theme, unsigned from, unsigned to, char out[STYLE_SEQUENCE_SIZE])
{
    enum { CODE_RESET = 0, CODE_BOLD = 1, CODE_UNDERLINE = 4, CODE_REVERSE = 7, CODE_NOT_BOLD = 22, BACKGROUND = 48 };
    enum { FLAGS = BOLD | HAS_BACKGROUND };
    const bool rich = theme->depth >= DEPTH_256;
    char *end = out;

    from = visible(theme, from);
    to = visible(theme, to);
    if (from == to)
        return 0;
    *end++ = '\033';
    *end++ = '[';
    /* A reset is the oldest way to drop bold, but the colours then have to be sent again. */
    if (to == INK_TEXT || from & ~to & (rich ? HAS_BACKGROUND : FLAGS)) {
        end = add_code(end, CODE_RESET);
        from = INK_TEXT;
    }
    if (from & ~to & BOLD)
        end = add_code(end, CODE_NOT_BOLD);
    if (to & ~from & BOLD)
        end = add_code(end, CODE_BOLD);
    if (to & ~from & BADGE)
        end = add_code(end, CODE_REVERSE);
    if (to & ~from & SELECTED)
        end = add_rgb(theme, end, BACKGROUND, rgb_of(theme, &selection));
    if (to & ~from & TITLES)
        end = rich ? add_rgb(theme, end, BACKGROUND, rgb_of(theme, &band)) : add_code(end, CODE_UNDERLINE);
    if ((to ^ from) & ~FLAGS)
        end = add_ink(theme, end, to);
    end[-1] = 'm';
    return (size_t)(end - out);
}

uint32_t theme_character(const struct theme *theme, uint32_t code)
{
    static const uint32_t fancy[] = U"─│╭╮╰╯├└┤━┃╌▌▁▂▃▄▅▆▇█▓▒░●▲✖◆▸▾▴▶‖…·×°←→↑↓’";
    static const char plain[] = "-|++++|`|=#-|_.,-=+*##+.o!Xi>v^>\"~-x <>^v'";

    _Static_assert(COUNT_OF(fancy) == COUNT_OF(plain), "each has its stand-in");
    if (code < 0x80 || theme->graphs != GRAPHS_ASCII)
        return code;
    for (size_t i = 0; fancy[i]; i++)
        if (fancy[i] == code)
            return (uint32_t)plain[i];
    return theme->utf8 ? code : '?';
}
