#include "sources/nvml/fields.h"

#include "model/alloc.h"
#include "sources/nvml/card.h"

#include <limits.h>
#include <math.h>

enum shape {
    PLAIN,
    POSITIVE,    /* 0 stands for "no such sensor" */
    ADDED,       /* to the row before it */
    RATE,        /* a counter of bytes, of which the reading is the rate */
    NARROW_RATE, /* the same, but it may have only 32 bits */
    LINK_STATE,  /* this and the next are asked for each link */
    LINK_ERRORS,
};

/* The driver may go to the GPU for each entry, so those that seldom change are not in every batch. */
enum pace { FAST, SLOW };
static const double slow_period = 2.7;

/* Of several rows for one metric, the first that answers is kept. */
static const struct field {
    unsigned id;
    enum gpu_metric metric;
    enum pace pace;
    enum shape shape;
    double unit;
} rows[] = {
    { NV_FI_DEV_POWER_AVERAGE, GPU_POWER, FAST, POSITIVE, 1e-3 },
    { NV_FI_DEV_POWER_INSTANT, GPU_POWER, FAST, POSITIVE, 1e-3 },
    { NV_FI_DEV_POWER_CURRENT_LIMIT, GPU_POWER_LIMIT, FAST, POSITIVE, 1e-3 },
    { NV_FI_DEV_POWER_DEFAULT_LIMIT, GPU_POWER_DEFAULT, SLOW, POSITIVE, 1e-3 },
    { NV_FI_DEV_TOTAL_ENERGY_CONSUMPTION, GPU_ENERGY, FAST, PLAIN, 1e-3 },
    { NV_FI_DEV_MEMORY_TEMP, GPU_TEMP_MEM, FAST, POSITIVE, 1 },

    { NV_FI_DEV_PERF_POLICY_THERMAL, GPU_VIOLATION_THERMAL, FAST, PLAIN, 1 },
    { NV_FI_DEV_PERF_POLICY_POWER, GPU_VIOLATION_POWER, FAST, PLAIN, 1 },
    { NV_FI_DEV_PERF_POLICY_SYNC_BOOST, GPU_VIOLATION_SYNC_BOOST, SLOW, PLAIN, 1 },
    { NV_FI_DEV_PERF_POLICY_BOARD_LIMIT, GPU_VIOLATION_BOARD, SLOW, PLAIN, 1 },
    { NV_FI_DEV_PERF_POLICY_LOW_UTILIZATION, GPU_VIOLATION_LOW_UTIL, SLOW, PLAIN, 1 },
    { NV_FI_DEV_PERF_POLICY_RELIABILITY, GPU_VIOLATION_RELIABILITY, SLOW, PLAIN, 1 },

    { NV_FI_DEV_ECC_DBE_VOL_TOTAL, GPU_ECC_UNCORRECTED, FAST, PLAIN, 1 },
    { NV_FI_DEV_ECC_SBE_VOL_TOTAL, GPU_ECC_CORRECTED, FAST, PLAIN, 1 },
    { NV_FI_DEV_ECC_DBE_AGG_TOTAL, GPU_ECC_UNCORRECTED_EVER, SLOW, PLAIN, 1 },
    { NV_FI_DEV_ECC_SBE_AGG_TOTAL, GPU_ECC_CORRECTED_EVER, SLOW, PLAIN, 1 },
    { NV_FI_DEV_REMAPPED_UNC, GPU_REMAP_UNCORRECTED, SLOW, PLAIN, 1 },
    { NV_FI_DEV_REMAPPED_COR, GPU_REMAP_CORRECTED, SLOW, PLAIN, 1 },
    { NV_FI_DEV_REMAPPED_PENDING, GPU_REMAP_PENDING, SLOW, PLAIN, 1 },
    { NV_FI_DEV_REMAPPED_FAILURE, GPU_REMAP_FAILED, SLOW, PLAIN, 1 },
    { NV_FI_DEV_RETIRED_DBE, GPU_RETIRED_UNCORRECTED, SLOW, PLAIN, 1 },
    { NV_FI_DEV_RETIRED_SBE, GPU_RETIRED_CORRECTED, SLOW, PLAIN, 1 },
    { NV_FI_DEV_RETIRED_PENDING, GPU_RETIRED_PENDING, SLOW, PLAIN, 1 },
    { NV_FI_DEV_GET_GPU_RECOVERY_ACTION, GPU_RECOVERY_ACTION, SLOW, PLAIN, 1 },

    { NV_FI_DEV_PCIE_REPLAY_COUNTER, GPU_PCIE_REPLAYS, FAST, PLAIN, 1 },
    { NV_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS, GPU_PCIE_CORRECTED, FAST, PLAIN, 1 },
    { NV_FI_DEV_PCIE_COUNT_NON_FATAL_ERROR, GPU_PCIE_UNCORRECTED, SLOW, PLAIN, 1 },
    { NV_FI_DEV_PCIE_COUNT_FATAL_ERROR, GPU_PCIE_UNCORRECTED, SLOW, ADDED, 1 },
    { NV_FI_DEV_PCIE_COUNT_RX_BYTES, GPU_PCIE_RX, FAST, NARROW_RATE, 1 },
    { NV_FI_DEV_PCIE_COUNT_TX_BYTES, GPU_PCIE_TX, FAST, NARROW_RATE, 1 },

    { NV_FI_DEV_NVLINK_LINK_COUNT, GPU_NVLINK_TOTAL, SLOW, PLAIN, 1 },
    { NV_FI_DEV_NVLINK_GET_STATE, GPU_NVLINK_ACTIVE, SLOW, LINK_STATE, 1 },
    { NV_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, GPU_NVLINK_RX, FAST, RATE, KIB },
    { NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, GPU_NVLINK_TX, FAST, RATE, KIB },
    { NV_FI_DEV_NVLINK_ERROR_DL_CRC, GPU_NVLINK_CRC, SLOW, LINK_ERRORS, 1 },
    { NV_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL, GPU_NVLINK_CRC, SLOW, PLAIN, 1 },
    { NV_FI_DEV_NVLINK_COUNT_RCV_ERRORS, GPU_NVLINK_CRC, SLOW, LINK_ERRORS, 1 },
    { NV_FI_DEV_NVLINK_ERROR_DL_REPLAY, GPU_NVLINK_REPLAYS, SLOW, LINK_ERRORS, 1 },
    { NV_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL, GPU_NVLINK_REPLAYS, SLOW, PLAIN, 1 },
    { NV_FI_DEV_NVLINK_ERROR_DL_RECOVERY, GPU_NVLINK_RECOVERIES, SLOW, LINK_ERRORS, 1 },
    { NV_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL, GPU_NVLINK_RECOVERIES, SLOW, PLAIN, 1 },
    { NV_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, GPU_NVLINK_RECOVERIES, SLOW, LINK_ERRORS, 1 },
};

enum { PER_LINK_ROWS = 6 }; /* how many of the rows above are asked for each link */
_Static_assert(COUNT_OF(rows) <= MAX_FIELDS, "every field needs a log");

/* The entries of one row, in a batch. */
struct span {
    const struct nv_field *first;
    size_t count;
};

static double entry_value(const struct nv_field *entry)
{
    const union nv_value *value = &entry->value;

    if (entry->nvml_return != NV_SUCCESS)
        return NAN;
    switch (entry->value_type) {
    case NV_VALUE_TYPE_DOUBLE:
        return isfinite(value->d_val) ? value->d_val : NAN;
    case NV_VALUE_TYPE_UNSIGNED_INT:
        return known32(NV_SUCCESS, value->ui_val);
    case NV_VALUE_TYPE_UNSIGNED_LONG:
        return value->ul_val == ULONG_MAX ? NAN : (double)value->ul_val;
    case NV_VALUE_TYPE_UNSIGNED_LONG_LONG:
        return known64(NV_SUCCESS, value->ull_val);
    case NV_VALUE_TYPE_SIGNED_LONG_LONG:
        return (double)value->sll_val;
    case NV_VALUE_TYPE_SIGNED_INT:
        return value->si_val;
    case NV_VALUE_TYPE_UNSIGNED_SHORT:
        return value->us_val;
    default:
        return NAN;
    }
}

static struct nv_field new_entry(unsigned id, unsigned scope)
{
    return (struct nv_field){ .field_id = id, .scope_id = scope, .nvml_return = NV_ERROR_NOT_SUPPORTED };
}

/* Afterwards each entry holds its own result, also when the whole call failed. */
static nv_result ask(struct card *card, struct nv_field *entries, size_t count)
{
    const nv_result result = ASK(card, nvmlDeviceGetFieldValues, (int)count, entries);

    for (size_t i = 0; i < count; i++) {
        if (result != NV_SUCCESS)
            entries[i].nvml_return = result;
        card->caller.bad_inforom |= entries[i].nvml_return == NV_ERROR_CORRUPTED_INFOROM;
    }
    return result;
}

void fields_ask(struct card *card, const unsigned *ids, double *values, size_t count)
{
    struct nv_field entries[8];

    for (size_t i = 0; i < count; i++)
        entries[i] = new_entry(ids[i], 0);
    ask(card, entries, count);
    for (size_t i = 0; i < count; i++)
        values[i] = entry_value(&entries[i]);
}

static bool is_per_link(const struct field *row)
{
    return row->shape == LINK_STATE || row->shape == LINK_ERRORS;
}

static unsigned scope_bit(const struct field *row, const struct nv_field *entry)
{
    return is_per_link(row) && entry->scope_id < NV_NVLINK_MAX_LINKS ? 1U << entry->scope_id : 1;
}

static size_t add_entries(const struct field *row, const struct field_log *log, struct nv_field *entries)
{
    const unsigned scopes = is_per_link(row) ? NV_NVLINK_MAX_LINKS : 1;
    size_t count = 0;

    for (unsigned scope = 0; scope < scopes; scope++)
        if (!(log->refused >> scope & 1))
            entries[count++] = new_entry(row->id, row->shape == RATE ? UINT_MAX : scope); /* UINT_MAX: all links */
    return count;
}

/* Notes which scopes answer. False when one failed for a passing reason, which makes a total over links unknown. */
static bool note_answers(const struct field *row, struct field_log *log, struct span span)
{
    bool whole = true, any = false;

    for (const struct nv_field *entry = span.first; entry < span.first + span.count; entry++) {
        const unsigned bit = scope_bit(row, entry);

        if (!isnan(entry_value(entry))) {
            log->answered |= bit;
            any = true;
        } else if (result_unsupported(entry->nvml_return)) {
            log->refused |= bit & ~log->answered;
        } else {
            whole &= !(log->answered & bit);
        }
    }
    return whole && any;
}

/*
 * A counter of 32 bits wraps several times a second on a busy link, and its rate would then read as a light load. So
 * one that may be narrow is believed only once it has been seen above that.
 */
static bool take_rate(struct card *card, const struct field *row, double bytes)
{
    struct traffic *traffic = &card->at.fields.traffic[row->metric - GPU_PCIE_RX];
    const double now = os_monotonic();
    const bool has_rate = traffic->when > 0 && bytes >= traffic->bytes;
    const double rate = has_rate ? (bytes - traffic->bytes) / (now - traffic->when) : NAN;

    *traffic = (struct traffic){ bytes, now, .wide = traffic->wide || row->shape == RATE || bytes > UINT_MAX };
    if (traffic->wide)
        card->gpu.value[row->metric] = rate;
    return traffic->wide;
}

static void take_links(struct card *card, const struct field *row, const struct field_log *log, struct span span)
{
    double *v = card->gpu.value;
    const double before = v[row->metric];
    unsigned up = 0;

    for (const struct nv_field *entry = span.first; entry < span.first + span.count; entry++) {
        const double value = entry_value(entry);

        up += value > 0; /* a link that sleeps to save power is up too */
        if (row->shape == LINK_ERRORS && !isnan(value))
            card_count_link_errors(card, row->metric, entry->scope_id % NV_NVLINK_MAX_LINKS, value);
    }
    if (row->shape == LINK_STATE) {
        card->at.links = log->answered;
        v[GPU_NVLINK_ACTIVE] = up;
        /* Some drivers count only the links that are up. */
        v[GPU_NVLINK_TOTAL] = card->at.route[GPU_NVLINK_TOTAL] == BY_FIELD ? fmax(v[GPU_NVLINK_TOTAL], up)
                                                                           : __builtin_popcount(log->answered);
    }
    card->at.fields.links_changed |= !isnan(before) && v[row->metric] != before;
}

/* Whether the row gave its metric. */
static bool take(struct card *card, const struct field *row, struct field_log *log, struct span span)
{
    const double value = entry_value(span.first) * row->unit;
    double *reading = &card->gpu.value[row->metric];

    if (!note_answers(row, log, span))
        return false;
    if (is_per_link(row)) {
        take_links(card, row, log, span);
        return true;
    }
    if (row->shape == RATE || row->shape == NARROW_RATE)
        return take_rate(card, row, value);
    if (value < 0 || (value == 0 && row->shape == POSITIVE))
        return false;
    *reading = row->shape == ADDED ? *reading + value : value;
    return true;
}

static void take_all(struct card *card, const struct span *spans)
{
    bool taken[GPU_METRIC_COUNT] = { 0 };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const enum gpu_metric metric = rows[i].metric;
        struct field_log *log = &card->at.fields.log[i];

        if (spans[i].count == 0)
            continue;
        if (taken[metric] && rows[i].shape != ADDED) {
            log->refused = UINT_MAX;
        } else if (take(card, &rows[i], log, spans[i])) {
            taken[metric] = true;
            card->at.route[metric] = BY_FIELD;
        } else if (!taken[metric] && card->at.route[metric] == BY_FIELD) {
            card->at.route[metric] = BY_OWN_CALL;
            card->gpu.value[metric] = NAN;
        }
    }
}

nv_result fields_read(struct card *card, const struct query *query)
{
    struct fields *fields = &card->at.fields;
    const double step = card->at.schedule.step;
    const bool with_slow = schedule_is_young(card) || fields->links_changed || step - fields->slow_step > slow_period;
    struct nv_field entries[MAX_FIELDS + PER_LINK_ROWS * NV_NVLINK_MAX_LINKS];
    struct span spans[COUNT_OF(rows)] = { 0 };
    size_t count = 0;

    (void)query;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].pace == FAST || with_slow)
            spans[i] = (struct span){ &entries[count], add_entries(&rows[i], &fields->log[i], &entries[count]) };
        count += spans[i].count;
    }
    if (with_slow)
        fields->slow_step = step;
    fields->links_changed = false;
    if (count == 0)
        return NV_SUCCESS;

    const nv_result result = ask(card, entries, count);

    take_all(card, spans);
    return result;
}
