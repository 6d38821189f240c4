#include "tui/habits.h"

#include "model/alloc.h"

#include <stdio.h>
#include <string.h>

enum habit { HABIT_SORT, HABIT_REVERSE, HABIT_GROUP, HABIT_ZOOM, HABIT_COMMAND, HABIT_COUNT };

static const char *const answers[] = { "no", "yes" };
static const char *const zoom_names[ZOOM_COUNT] = { "30s", "2m", "5m", "10m", "30m", "1h" };

static const struct {
    const char *name;
    const char *const *choices;
    size_t count;
} table[HABIT_COUNT] = {
    [HABIT_SORT] = { "sort", field_names, FIELD_COUNT },
    [HABIT_REVERSE] = { "reverse", answers, COUNT_OF(answers) },
    [HABIT_GROUP] = { "group", grouping_names, GROUPING_COUNT },
    [HABIT_ZOOM] = { "zoom", zoom_names, ZOOM_COUNT },
    [HABIT_COMMAND] = { "full-command", answers, COUNT_OF(answers) },
};

static void to_choices(const struct habits *habits, int chosen[HABIT_COUNT])
{
    chosen[HABIT_SORT] = (int)habits->order.sort;
    chosen[HABIT_REVERSE] = habits->order.reversed;
    chosen[HABIT_GROUP] = (int)habits->order.grouping;
    chosen[HABIT_ZOOM] = habits->zoom;
    chosen[HABIT_COMMAND] = habits->full_command;
}

void habits_format(const struct habits *habits, char out[HABITS_TEXT_SIZE])
{
    int chosen[HABIT_COUNT], used = 0;

    to_choices(habits, chosen);
    for (size_t i = 0; i < HABIT_COUNT; i++)
        used += snprintf(out + used, HABITS_TEXT_SIZE - used, "%s %s\n", table[i].name, table[i].choices[chosen[i]]);
}

static bool parse_line(const char *line, int chosen[HABIT_COUNT])
{
    char name[32] = "", value[32] = "", more = 0;
    const int words = sscanf(line, "%31s %31s %c", name, value, &more);

    for (size_t i = 0; words == 2 && i < HABIT_COUNT; i++) {
        const int choice = text_equal(name, table[i].name) ? text_index(value, table[i].choices, table[i].count) : -1;

        if (choice >= 0) {
            chosen[i] = choice;
            return true;
        }
    }
    return !name[0] || name[0] == '#';
}

int habits_parse(struct habits *habits, const char *text, size_t length)
{
    int chosen[HABIT_COUNT], damaged = 0, number = 1;

    to_choices(habits, chosen);
    for (const char *end = text + length; text < end; number++) {
        const char *newline = memchr(text, '\n', (size_t)(end - text)), *stop = newline ? newline : end;
        char line[128];

        text_clean(line, sizeof line, text, (size_t)(stop - text));
        if (!parse_line(line, chosen) && !damaged)
            damaged = number;
        text = newline ? newline + 1 : end;
    }
    *habits = (struct habits){
        .order = { (enum field)chosen[HABIT_SORT], chosen[HABIT_REVERSE], (enum grouping)chosen[HABIT_GROUP] },
        .zoom = chosen[HABIT_ZOOM],
        .full_command = chosen[HABIT_COMMAND],
    };
    return damaged;
}
