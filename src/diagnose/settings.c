#include "diagnose/settings.h"

#include "diagnose/rules.h"
#include "model/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define THRESHOLD(id, name_, value_, slack_, help_) \
    [id] = { .name = (name_), .help = (help_), .value = (value_), .slack = (slack_) },
const struct threshold_info thresholds[THRESHOLD_COUNT] = {
#include "diagnose/thresholds.def"
};

void settings_init(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (size_t i = 0; i < THRESHOLD_COUNT; i++)
        settings->threshold[i] = thresholds[i].value;
}

bool settings_ignore(struct settings *settings, const char *text, char *error, size_t size)
{
    const size_t length = strcspn(text, ":");
    char name[64], *end = NULL;

    text_clean(name, sizeof name, text, length);

    const int rule = rule_find(name);

    if (rule < 0) {
        text_format(error, size, "there is no rule '%s'; `gpuwhy rules` lists them", name);
        return false;
    }
    if (!text[length]) {
        settings->ignored[rule] = true;
        return true;
    }

    const char *number = text + length + 1;
    const long index = strtol(number, &end, 10);

    if (end == number || *end || index < 0 || index >= MAX_GPUS) {
        text_format(error, size, "'%s' is not a GPU's number, as in %s:0", number, name);
        return false;
    }
    gpu_set_add(&settings->ignored_on[rule], (int)index);
    return true;
}

bool settings_set_threshold(struct settings *settings, const char *text, char *error, size_t size)
{
    const size_t length = strcspn(text, "= \t");
    const char *number = text + length + strspn(text + length, "= \t");
    char name[64], *end = NULL;
    const double value = strtod(number, &end);

    text_clean(name, sizeof name, text, length);
    for (size_t i = T_NONE + 1; i < THRESHOLD_COUNT; i++) {
        if (!text_equal(thresholds[i].name, name))
            continue;
        if (end == number || *end || !isfinite(value) || value <= 0) {
            text_format(error, size, "%s needs a number above 0, as in %s=%g", name, name, thresholds[i].value);
            return false;
        }
        settings->threshold[i] = value;
        return true;
    }
    text_format(error, size, "there is no threshold '%s'; `gpuwhy rules NAME` lists a rule's", name);
    return false;
}
