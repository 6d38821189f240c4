/* Every GPU on Windows. The survey collects the counters, which come for all adapters at once; read adds the sensors.
 */
#include "sources/source.h"

#include "model/alloc.h"
#include "model/text.h"
#include "os/thread.h"
#include "sources/windows/adapters.h"
#include "sources/windows/join.h"
#include "sources/windows/power.h"

#include <math.h>
#include <stdlib.h>

/* Counters that were shown once may be shown again only while they are this young. */
static const double fresh_for_s = 1.5;

struct windows {
    const struct source_config *config;
    struct adapters adapters;
    struct counters counters;
    struct os_mutex *lock;
};

static void *windows_open(const struct source_config *config)
{
    struct windows *windows = alloc_zeroed(1, sizeof *windows);

    windows->config = config;
    windows->lock = os_mutex_new();
    return windows;
}

static void describe(struct source_status *status, const struct windows *windows, size_t listed, bool counted)
{
    status->state = listed == 0 ? SOURCE_ABSENT : counted ? SOURCE_OK : SOURCE_PARTIAL;
    if (listed == 0) {
        TEXT_COPY(status->detail, windows->adapters.factory ? "Windows lists no GPU but its software renderer"
                                                            : "Windows' list of adapters (DXGI) cannot be opened");
        TEXT_COPY(status->remedy, "If a GPU is fitted, see whether Device Manager shows it, and install its driver.");
        return;
    }
    TEXT_COPY(status->detail, words_for_count((double)listed, "adapter").text);
    if (!counted) {
        TEXT_APPEND(status->detail, "; Windows gives no GPU counters, so use and memory by process are unknown");
        TEXT_COPY(status->remedy, "They need Windows 10 1709 and a WDDM 2 driver. If Task Manager shows GPU use, "
                                  "rebuild the counters with `lodctr /R` as an administrator.");
    }
}

static void windows_survey(void *self, struct survey *out, struct pulse *pulse)
{
    struct windows *windows = self;

    if (windows->config->root[0]) {
        out->status.state = SOURCE_ABSENT;
        TEXT_COPY(out->status.detail, "this machine's adapters are not read under --sysroot");
        return;
    }
    adapters_tend(&windows->adapters, pulse);
    for (size_t i = 0; i < windows->adapters.count; i++) {
        struct adapter *adapter = windows->adapters.all[i];

        if (adapter->listed)
            *APPEND(out->devices, out->device_count) = (struct device){ adapter->identity, adapter };
    }

    const bool counted = out->device_count > 0 && counters_collect(&windows->counters, pulse);

    os_lock(windows->lock);
    for (size_t i = 0; i < out->device_count; i++) {
        struct adapter *adapter = out->devices[i].handle;

        out->devices[i].identity.index = (int)i;
        usage_sum(&adapter->usage, &windows->counters, adapter->luid);
        adapter->counted = os_monotonic();
        adapter->is_unshown = true;
    }
    os_unlock(windows->lock);
    describe(&out->status, windows, out->device_count, counted);
}

static bool is_busy(struct windows *windows, const struct adapter *adapter)
{
    os_lock(windows->lock);

    const bool busy = adapter->usage.whole.busiest_pct >= 1;

    os_unlock(windows->lock);
    return busy;
}

static void windows_read(void *self, void *handle, struct snapshot *out, struct pulse *pulse)
{
    struct windows *windows = self;
    struct adapter *adapter = handle;
    struct gpu *gpu = &out->gpus[0];

    if (!is_busy(windows, adapter) && power_is_asleep(gpu->pci)) {
        gpu->state = GPU_ASLEEP;
        TEXT_COPY(gpu->detail, "it is suspended to save power, and reading it would wake it");
        return;
    }
    adapter_read_sensors(adapter, gpu->value, pulse);
    gpu->value[GPU_VRAM_TOTAL] = adapter->vram_total_mb;
    gpu->value[GPU_SHARED_TOTAL] = adapter->shared_total_mb;

    os_lock(windows->lock);
    if (adapter->is_unshown || os_monotonic() - adapter->counted < fresh_for_s)
        usage_write(&adapter->usage, out);
    adapter->is_unshown = false;
    os_unlock(windows->lock);
    if (isnan(gpu->value[GPU_UTIL]) && isnan(gpu->value[GPU_SHARED_USED]) && out->proc_count == 0)
        TEXT_COPY(gpu->detail, "Windows gives no counters for it, so its use and its processes are unknown");
}

static void windows_close(void *self)
{
    struct windows *windows = self;

    counters_free(&windows->counters);
    adapters_free(&windows->adapters);
    os_mutex_free(windows->lock);
    free(windows);
}

const struct source windows_source = {
    .name = SOURCE_NAME_WINDOWS,
    .open = windows_open,
    .survey = windows_survey,
    .read = windows_read,
    .join = join_adapters,
    .close = windows_close,
};
