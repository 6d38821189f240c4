/* Whatever is read is analysed, judged and printed, and its time adds up. */
#include "diagnose/trace_judge.h"
#include "formats/import/json_text.h"
#include "formats/trace_report.h"
#include "fuzz.h"
#include "trace/analysis.h"
#include "trace/chrome_reader.h"

#include <math.h>
#include <stdlib.h>

static void check_gpu(const struct gpu_figures *gpu)
{
    const double slack = 1e-9 * gpu->span_s + 1e-12;

    REQUIRE(fabs(gpu->busy_s + gpu->unknown_s + gpu_figures_idle(gpu) - gpu->span_s) <= slack);
    REQUIRE(gpu->busy_s <= gpu->active_s + slack && gpu->loop_s >= 0);
    for (size_t cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        REQUIRE(gpu->idle[cause].seconds >= 0);
}

static void check_figures(const struct trace_figures *figures)
{
    struct settings settings;
    struct buffer out = { 0 };

    settings_init(&settings);

    const struct trace_verdict verdict = trace_judge(figures, &settings);

    REQUIRE(verdict.headline[0] && fuzz_is_clean(verdict.headline));
    for (size_t i = 0; i < figures->gpu_count; i++)
        check_gpu(&figures->gpus[i]);
    trace_json(&out, figures);
    REQUIRE(fuzz_is_clean(out.bytes));
    trace_text(&out, figures);
    buffer_free(&out);
    free(verdict.hints);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct unpack_status status = { 0 };
    struct lines *lines =
        lines_new((struct packed){ .fd = -1, .bytes = length ? (const char *)bytes : "", .length = length }, &status);
    struct trace *trace = trace_new();
    struct trace_figures figures = { 0 };

    if (json_is_trace(lines) && !chrome_read(&(struct trace_file){ "fuzz", lines, &status }, trace, &figures)) {
        trace_analyse(trace, &figures, NULL, NULL);
        check_figures(&figures);
    }
    trace_figures_free(&figures);
    trace_free(trace);
    lines_free(lines);
    return 0;
}
