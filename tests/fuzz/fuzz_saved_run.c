#include "fuzz.h"

#include "diagnose/rules.h"
#include "formats/run_changes.h"
#include "formats/saved_run.h"

#include <stdlib.h>
#include <string.h>

static void require_clean_lines(struct buffer *text)
{
    for (char *line = strtok(text->bytes, "\n"); line; line = strtok(NULL, "\n"))
        REQUIRE(fuzz_is_clean(line));
    text->length = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = fuzz_string(bytes, length);
    json_t *summary = saved_run_parse(text), *empty = json_object();
    struct buffer out = { 0 };

    for (int i = 0; summary && i < 2; i++) {
        const struct compared sides[2] = { { "a", i ? summary : empty, rule_needs_trace },
                                           { "b", summary, rule_needs_trace } };

        saved_run_text(&out, summary);
        run_changes_text(&out, sides);
        require_clean_lines(&out);
        run_changes_json(&out, sides);

        json_t *again = json_loads(out.bytes, JSON_DECODE_INT_AS_REAL, NULL);

        REQUIRE(again != NULL);
        json_decref(again);
        out.length = 0;
    }
    buffer_free(&out);
    json_decref(summary);
    json_decref(empty);
    free(text);
    return 0;
}
