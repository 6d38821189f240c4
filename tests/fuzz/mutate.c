/* Stands in for libFuzzer: runs a target on each file of a directory, and on a fixed series of damaged copies. */
#include "fuzz.h"

#include "model/alloc.h"
#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_INPUT = 64 * 1024, RUNS_PER_SEED = 1000, MOST_CHANGES = 8, LONGEST_SPAN = 40 };

struct input {
    uint8_t bytes[LARGEST_INPUT];
    size_t length;
    uint64_t random;
};

static size_t below(struct input *input, size_t limit)
{
    input->random = input->random * UINT64_C(6364136223846793005) + 1;
    return limit ? (size_t)(input->random >> 33) % limit : 0;
}

static void damage(struct input *input)
{
    static const char telling[] = "\0\xff\x7f\n 09-.,:[](){}\"\\e";
    const size_t at = below(input, input->length), left = input->length - at;
    const size_t span = below(input, left < LONGEST_SPAN ? left : LONGEST_SPAN);
    uint8_t *place = input->bytes + at;

    switch (below(input, 6)) {
    case 0:
        *place = (uint8_t)below(input, 256);
        break;
    case 1:
        *place = (uint8_t)telling[below(input, sizeof telling - 1)];
        break;
    case 2:
        memset(place, telling[below(input, sizeof telling - 1)], span);
        break;
    case 3:
        memmove(place, place + span, left - span);
        input->length -= span;
        break;
    case 4:
        if (input->length + span < LARGEST_INPUT) {
            memmove(place + span, place, left);
            input->length += span;
        }
        break;
    default:
        input->length = below(input, MOST_CHANGES) ? input->length : at;
    }
}

/* The copy has no room to spare, so that a sanitizer sees a read past its end. */
static void run(const struct input *input)
{
    uint8_t *exact = alloc_zeroed(input->length ? input->length : 1, 1);

    memcpy(exact, input->bytes, input->length);
    LLVMFuzzerTestOneInput(exact, input->length);
    free(exact);
}

static void run_seed(const char *directory, const char *name)
{
    static struct input seed, input;
    const long length = os_read((char *)seed.bytes, sizeof seed.bytes, "", "%s/%s", directory, name);

    fprintf(stderr, "%s\n", name);
    REQUIRE(length >= 0);
    seed.length = (size_t)length;
    run(&seed);
    for (uint64_t number = 1; number <= RUNS_PER_SEED; number++) {
        input = seed;
        input.random = number;
        for (size_t changes = 1 + below(&input, MOST_CHANGES); changes > 0; changes--)
            damage(&input);
        run(&input);
    }
}

int main(int argc, char **argv)
{
    struct os_dir *dir = argc == 2 ? os_dir_open("", "%s", argv[1]) : NULL;
    size_t seeds = 0;

    for (const char *name = NULL; (name = os_dir_next(dir)); seeds++)
        run_seed(argv[1], name);
    os_dir_close(dir);
    if (seeds == 0)
        fprintf(stderr, "Give one directory that holds inputs to start from.\n");
    return seeds == 0;
}
