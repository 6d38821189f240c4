/* The GPUs of a Mac. */
#include "os/apple.h"
#include "model/alloc.h"
#include "model/text.h"
#include "sources/apple/accelerator.h"
#include "sources/source.h"

#include <stdlib.h>

/* An external GPU can come and go. */
enum { SEARCH_PERIOD_S = 3 };

struct known_card {
    struct accelerator *card; /* kept until the end, as a read of it may be stuck */
    bool present;
};

struct apple {
    struct frameworks api;
    bool loaded, listed;
    double search_due;
    struct known_card *cards;
    size_t card_count;
};

static void *open_apple(const struct source_config *config)
{
    (void)config;
    return alloc_zeroed(1, sizeof(struct apple));
}

static bool note_accelerator(void *context, io_object service)
{
    struct apple *apple = context;
    uint64_t id = 0;

    if (apple->api.IORegistryEntryGetRegistryEntryID(service, &id) != 0)
        return false;
    for (size_t i = 0; i < apple->card_count; i++) {
        if (apple->cards[i].card->id == id) {
            apple->cards[i].present = true;
            return false;
        }
    }
    *APPEND(apple->cards, apple->card_count) = (struct known_card){ accelerator_open(&apple->api, service, id), true };
    return true;
}

static void search(struct apple *apple)
{
    if (apple->listed && os_apple.monotonic() < apple->search_due)
        return;
    for (size_t i = 0; i < apple->card_count; i++)
        apple->cards[i].present = false;
    apple->listed = io_visit_services(&apple->api, "IOAccelerator", note_accelerator, apple);
    apple->search_due = os_apple.monotonic() + SEARCH_PERIOD_S;
}

static void describe(const struct apple *apple, struct survey *out)
{
    struct source_status *status = &out->status;

    if (!apple->listed) {
        status->state = SOURCE_FAILED;
        TEXT_COPY(status->detail, "IOKit would not list the accelerators");
        TEXT_COPY(status->remedy, "Run gpuwhy outside any sandbox.");
    } else if (out->device_count == 0) {
        status->state = SOURCE_ABSENT;
        TEXT_COPY(status->detail, "this Mac has no accelerator, as in safe mode and some virtual machines");
    } else if (apple->api.missing[IOREPORT] && text_equal(out->devices->identity.vendor, "apple")) {
        status->state = SOURCE_PARTIAL;
        TEXT_FORMAT(status->detail, "power and clocks are unknown, as this macOS lacks %s",
                    apple->api.missing[IOREPORT]);
    } else {
        status->state = SOURCE_OK;
        TEXT_FORMAT(status->detail, "%s through IOKit", words_for_count((double)out->device_count, "GPU").text);
    }
}

static void survey_apple(void *self, struct survey *out, struct pulse *pulse)
{
    struct apple *apple = self;

    if (!apple->loaded)
        frameworks_load(&apple->api);
    apple->loaded = true;
    pulse_beat(pulse);

    const char *const *missing = apple->api.missing;

    if (missing[CORE_FOUNDATION] || missing[IOKIT]) {
        out->status.state = SOURCE_FAILED;
        TEXT_FORMAT(out->status.detail, "this macOS lacks %s", missing[missing[IOKIT] ? IOKIT : CORE_FOUNDATION]);
        return;
    }
    search(apple);
    for (size_t i = 0; i < apple->card_count; i++) {
        if (!apple->cards[i].present)
            continue;

        struct device *device = APPEND(out->devices, out->device_count);

        *device = (struct device){ .identity = apple->cards[i].card->identity, .handle = apple->cards[i].card };
        device->identity.index = (int)out->device_count - 1;
    }
    describe(apple, out);
}

static void read_apple(void *self, void *handle, struct snapshot *out, struct pulse *pulse)
{
    accelerator_read(handle, &((const struct apple *)self)->api, out, pulse);
}

static void close_apple(void *self)
{
    struct apple *apple = self;

    for (size_t i = 0; i < apple->card_count; i++)
        accelerator_close(apple->cards[i].card, &apple->api);
    free(apple->cards);
    free(apple);
}

const struct source apple_source = {
    .name = SOURCE_NAME_APPLE,
    .open = open_apple,
    .survey = survey_apple,
    .read = read_apple,
    .close = close_apple,
};
