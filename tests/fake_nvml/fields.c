/* nvmlDeviceGetFieldValues. The ids are written as numbers, so that a wrong one in the product is not echoed here. */
#include "script.h"

#include <limits.h>
#include <math.h>

enum shape {
    PLAIN,
    MILLI,      /* watts, given in milliwatts */
    ENERGY,     /* the sum of watts, in millijoules */
    MARGIN,     /* a limit, given as how far it lies below the operating limit */
    PCIE_BYTES, /* the sum of a rate; it wraps */
    LINK_KIB,
    LINK_ERRORS,
    LINK_STATE,
    NONE_YET, /* zero wherever the reading is supported */
};

static const struct field {
    unsigned id;
    enum reading reading;
    enum shape shape;
} fields[] = {
    { 3, R_ecc_correctable_volatile, PLAIN },
    { 4, R_ecc_uncorrectable_volatile, PLAIN },
    { 5, R_ecc_correctable_aggregate, PLAIN },
    { 6, R_ecc_uncorrectable_aggregate, PLAIN },
    { 29, R_retired_pages_correctable, PLAIN },
    { 30, R_retired_pages_uncorrectable, PLAIN },
    { 31, R_retired_pages_pending, PLAIN },
    { 38, R_nvlink_crc_errors, PLAIN },
    { 52, R_nvlink_replay_errors, PLAIN },
    { 59, R_nvlink_recovery_errors, PLAIN },
    { 74, R_violation_power_ns, PLAIN },
    { 75, R_violation_thermal_ns, PLAIN },
    { 76, R_violation_sync_boost_ns, PLAIN },
    { 77, R_violation_board_limit_ns, PLAIN },
    { 78, R_violation_low_util_ns, PLAIN },
    { 79, R_violation_reliability_ns, PLAIN },
    { 82, R_temp_mem_c, PLAIN },
    { 83, R_power_w, ENERGY },
    { 91, R_nvlink_total_links, PLAIN },
    { 94, R_pcie_replays, PLAIN },
    { 138, R_nvlink_tx_bytes_per_s, LINK_KIB },
    { 139, R_nvlink_rx_bytes_per_s, LINK_KIB },
    { 142, R_remapped_rows_correctable, PLAIN },
    { 143, R_remapped_rows_uncorrectable, PLAIN },
    { 144, R_remapped_rows_pending, PLAIN },
    { 145, R_remapped_rows_failed, PLAIN },
    { 161, R_nvlink_replay_errors, LINK_ERRORS },
    { 162, R_nvlink_recovery_errors, LINK_ERRORS },
    { 163, R_nvlink_crc_errors, LINK_ERRORS },
    { 165, R_nvlink_active_links, LINK_STATE },
    { 173, R_pcie_errors_correctable, PLAIN },
    { 179, R_pcie_errors_uncorrectable, PLAIN },
    { 180, R_pcie_errors_uncorrectable, NONE_YET },
    { 185, R_power_w, MILLI },
    { 186, R_power_w, MILLI },
    { 189, R_power_default_limit_w, MILLI },
    { 190, R_power_limit_w, MILLI },
    { 193, R_temp_shutdown_c, MARGIN },
    { 194, R_temp_slowdown_c, MARGIN },
    { 196, R_temp_limit_c, MARGIN },
    { 197, R_pcie_tx_bytes_per_s, PCIE_BYTES },
    { 198, R_pcie_rx_bytes_per_s, PCIE_BYTES },
    { 208, R_nvlink_crc_errors, LINK_ERRORS },
    { 215, R_nvlink_recovery_errors, LINK_ERRORS },
    { 230, R_recovery_action, PLAIN },
};

static double field_value(const struct call *call, const struct field *field, unsigned link)
{
    const double value = call_reading(call, field->reading);
    const bool link_exists = link < call_reading(call, R_nvlink_total_links);

    switch (field->shape) {
    case PLAIN:
        return value;
    case MILLI:
        return value * 1000;
    case ENERGY:
        return call_integral(call, field->reading) * 1000;
    case MARGIN:
        return call_reading(call, R_has_margins) == 1 ? call_reading(call, R_temp_limit_c) - value : NAN;
    case PCIE_BYTES:
        return fmod(call_integral(call, field->reading), exp2(call_reading(call, R_pcie_counter_bits)));
    case LINK_KIB:
        return link == UINT_MAX ? call_integral(call, field->reading) / 1024 : NAN;
    case LINK_ERRORS:
        return link_exists ? value * (link == 0) : NAN;
    case LINK_STATE:
        return link_exists ? (double)(link < value) : NAN;
    case NONE_YET:
        return value * 0;
    }
    return NAN;
}

static void fill(const struct call *call, const struct field *field, struct nv_field *out)
{
    const double value = field_value(call, field, out->scope_id);

    if (isnan(value))
        return;
    out->nvml_return = NV_SUCCESS;
    out->timestamp = (long long)wall_microseconds();
    /* The bytes that a narrow value leaves unused are dirty, to catch a reader that ignores the type. */
    out->value.ull_val = 0xdeadbeefdeadbeefULL;
    if (field->shape == MARGIN) {
        out->value_type = NV_VALUE_TYPE_SIGNED_INT;
        out->value.si_val = (int)value;
    } else if (field->shape == MILLI || field->shape == LINK_STATE) {
        out->value_type = NV_VALUE_TYPE_UNSIGNED_INT;
        out->value.ui_val = (unsigned)llround(value);
    } else {
        out->value_type = NV_VALUE_TYPE_UNSIGNED_LONG_LONG;
        out->value.ull_val = (unsigned long long)value;
    }
    if (call->all_ones)
        out->value.ull_val = ULLONG_MAX;
}

nv_result nvmlDeviceGetFieldValues(struct nv_device *device, int count, struct nv_field *values)
{
    const struct call call = call_device(__func__, device);

    for (int i = 0; i < count && call.result == NV_SUCCESS; i++) {
        values[i].nvml_return = NV_ERROR_NOT_SUPPORTED;
        for (size_t row = 0; row < sizeof fields / sizeof *fields; row++)
            if (fields[row].id == values[i].field_id && !call.script->lacks_field[fields[row].id])
                fill(&call, &fields[row], &values[i]);
    }
    return call.result;
}
