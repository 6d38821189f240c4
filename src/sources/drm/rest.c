#include "sources/drm/rest.h"

#include "model/text.h"
#include "os/file.h"

#include <math.h>

/* In seconds. The first is longer than a check, which should see every sensor. */
static const double FIRST_PATIENCE = 6, LONGEST_PATIENCE = 600, PATIENCE_GROWTH = 5;
static const double SUSPEND_MARGIN = 2, LONGEST_DELAY = 30;
static const double TELLING_GROWTH_MB = 16;

static bool drives_a_screen(const struct card *card)
{
    struct os_dir *dir = os_dir_open(card->root, "%s", card->dir);
    bool found = false;

    for (const char *name = NULL; !found && (name = os_dir_next(dir));) {
        char enabled[16], power[16];

        if (text_after(name, card->node) &&
            os_read_line(enabled, sizeof enabled, card->root, "%s/%s/enabled", card->dir, name)) {
            os_read_line(power, sizeof power, card->root, "%s/%s/dpms", card->dir, name);
            found = text_equal(enabled, "enabled") && !text_equal(power, "Off");
        }
    }
    os_dir_close(dir);
    return found;
}

/* The count of those who need it awake. Not every kernel shows it. */
static bool is_held_awake(const struct card *card)
{
    return os_read_number(card->root, "%s/power/runtime_usage", card->device) > 0;
}

double rest_needed(const struct card *card)
{
    const double delay = os_read_number(card->root, "%s/power/autosuspend_delay_ms", card->device) / 1000;
    char control[16];

    os_read_line(control, sizeof control, card->root, "%s/power/control", card->device);
    if (!text_equal(control, "auto") || !(delay >= 0 && delay <= LONGEST_DELAY) || drives_a_screen(card))
        return NAN;
    return delay + SUSPEND_MARGIN;
}

bool rest_is_due(struct rest *rest, bool idle, double now)
{
    if (!idle)
        *rest = (struct rest){ 0 };
    else if (rest->idle_since == 0)
        rest->idle_since = now;
    return idle && now - rest->idle_since >= fmax(rest->patience, FIRST_PATIENCE);
}

void rest_begin(struct rest *rest, double needed, double vram_mb, double now)
{
    rest->vram_mb = vram_mb;
    rest->idle_since = 0;
    if (!isnan(needed)) {
        rest->until = now + needed;
        rest->patience = fmin(fmax(rest->patience, FIRST_PATIENCE) * PATIENCE_GROWTH, LONGEST_PATIENCE);
    }
}

bool rest_is_broken(const struct rest *rest, const struct card *card, double vram_mb)
{
    return vram_mb - rest->vram_mb > TELLING_GROWTH_MB || is_held_awake(card);
}
