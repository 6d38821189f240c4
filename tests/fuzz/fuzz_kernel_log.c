#include "fuzz.h"

#include "formats/kernel_line.h"
#include "formats/timestamp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct kernel_clock CLOCK = { .now = 1.8e9, .boot = 1.7e9, .untimed = NAN };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct kernel_parser *parser = kernel_parser_new();
    struct marker_list markers = { 0 };
    char *text = fuzz_string(bytes, length), *rest = NULL;

    for (const char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        double seconds = 0;

        REQUIRE(!timestamp_parse(line, CLOCK.now, &seconds) == !!isnan(seconds));
        kernel_parser_feed(parser, line, &CLOCK);
        if (strlen(line) % 4 == 0)
            kernel_parser_take(parser, &markers);
    }
    kernel_parser_take(parser, &markers);
    for (const struct marker *marker = markers.items; markers.count > 0; marker++, markers.count--) {
        REQUIRE(fuzz_is_clean(marker->msg) && fuzz_is_clean(marker->process) && fuzz_is_clean(marker->cgroup));
        REQUIRE(marker->pid >= 0 && marker->code >= 0 && !(marker->ts > CLOCK.now));
        REQUIRE(fuzz_is_clean(timestamp_format(marker->ts).text));
    }
    marker_list_free(&markers);
    kernel_parser_free(parser);
    free(text);
    return 0;
}
