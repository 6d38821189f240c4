#include "fuzz.h"

#include "formats/symbols.h"

#include <string.h>

enum { PLACES = 256, PLACE_STEP = 16 };

struct input {
    const uint8_t *bytes;
    size_t length;
};

static size_t read_input(void *self, void *out, size_t size, uint64_t offset)
{
    const struct input *input = self;

    if (offset >= input->length)
        return 0;
    size = size < input->length - offset ? size : input->length - offset;
    memcpy(out, input->bytes + offset, size);
    return size;
}

static void check_name(void *context, size_t position, const char *name)
{
    (void)context;
    REQUIRE(position < PLACES && strlen(name) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct input input = { bytes, length };
    uint64_t places[PLACES];

    for (size_t i = 0; i < PLACES; i++)
        places[i] = i * PLACE_STEP;
    symbols_of_elf((struct symbol_file){ read_input, &input }, places, PLACES, check_name, NULL);
    symbols_of_map((struct symbol_file){ read_input, &input }, places, PLACES, check_name, NULL);
    return 0;
}
