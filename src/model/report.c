#include "model/report.h"

const char *const severity_names[SEVERITY_COUNT] = {
    [SEVERITY_INFO] = "info",
    [SEVERITY_WARNING] = "warning",
    [SEVERITY_CRITICAL] = "critical",
};

const char *const status_names[STATUS_COUNT] = {
    [STATUS_OK] = "ok",
    [STATUS_WARNING] = "warning",
    [STATUS_CRITICAL] = "critical",
    [STATUS_UNKNOWN] = "unknown",
};
const char *const scope_names[SCOPE_COUNT] = { "", "gpu", "job", "node" };
