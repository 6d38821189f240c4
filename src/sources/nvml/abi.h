/*
 * The part of NVML's binary interface that we use, declared here so that building needs no NVIDIA toolkit.
 * tests/e2e/test_nvml_abi.py holds all of it against nvml.h: NV_X is NVML_X there, and each type names its twin.
 */
#pragma once

typedef unsigned nv_result;
struct nv_device;     /* nvmlDevice_t points to one */
struct nv_gpm_sample; /* nvmlGpmSample_t points to one */

enum {
    NV_SUCCESS = 0,
    NV_ERROR_UNINITIALIZED = 1,
    NV_ERROR_INVALID_ARGUMENT = 2,
    NV_ERROR_NOT_SUPPORTED = 3,
    NV_ERROR_NO_PERMISSION = 4,
    NV_ERROR_NOT_FOUND = 6,
    NV_ERROR_INSUFFICIENT_SIZE = 7,
    NV_ERROR_INSUFFICIENT_POWER = 8,
    NV_ERROR_DRIVER_NOT_LOADED = 9,
    NV_ERROR_TIMEOUT = 10,
    NV_ERROR_IRQ_ISSUE = 11,
    NV_ERROR_LIBRARY_NOT_FOUND = 12,
    NV_ERROR_FUNCTION_NOT_FOUND = 13,
    NV_ERROR_CORRUPTED_INFOROM = 14,
    NV_ERROR_GPU_IS_LOST = 15,
    NV_ERROR_RESET_REQUIRED = 16,
    NV_ERROR_OPERATING_SYSTEM = 17,
    NV_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    NV_ERROR_NO_DATA = 21,
    NV_ERROR_VGPU_ECC_NOT_SUPPORTED = 22,
    NV_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
    NV_ERROR_DEPRECATED = 26,
    NV_ERROR_GPU_NOT_FOUND = 28,
    NV_ERROR_UNKNOWN = 999,
};

/* Arguments */
enum { NV_INIT_FLAG_NO_ATTACH = 2 };
enum { NV_CLOCK_GRAPHICS = 0, NV_CLOCK_SM = 1, NV_CLOCK_MEM = 2 };
enum { NV_TEMPERATURE_GPU = 0 };
enum {
    NV_TEMPERATURE_THRESHOLD_SHUTDOWN = 0,
    NV_TEMPERATURE_THRESHOLD_SLOWDOWN = 1,
    NV_TEMPERATURE_THRESHOLD_MEM_MAX = 2,
    NV_TEMPERATURE_THRESHOLD_GPU_MAX = 3,
};
enum { NV_PCIE_UTIL_TX_BYTES = 0, NV_PCIE_UTIL_RX_BYTES = 1 };
enum { NV_MEMORY_ERROR_TYPE_CORRECTED = 0, NV_MEMORY_ERROR_TYPE_UNCORRECTED = 1 };
enum { NV_VOLATILE_ECC = 0, NV_AGGREGATE_ECC = 1 };
enum {
    NV_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS = 0,
    NV_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR = 1,
};
enum {
    NV_PERF_POLICY_POWER = 0,
    NV_PERF_POLICY_THERMAL = 1,
    NV_PERF_POLICY_SYNC_BOOST = 2,
    NV_PERF_POLICY_BOARD_LIMIT = 3,
    NV_PERF_POLICY_LOW_UTILIZATION = 4,
    NV_PERF_POLICY_RELIABILITY = 5,
};
enum { NV_NVLINK_ERROR_DL_REPLAY = 0, NV_NVLINK_ERROR_DL_RECOVERY = 1, NV_NVLINK_ERROR_DL_CRC_FLIT = 2 };

/* Answers */
enum { NV_FEATURE_ENABLED = 1 };
enum { NV_PSTATE_15 = 15 };
enum { NV_NVLINK_MAX_LINKS = 18 };
enum { NV_GPU_FABRIC_STATE_NOT_SUPPORTED = 0, NV_GPU_FABRIC_STATE_COMPLETED = 3 };
enum { NV_GPU_VIRTUALIZATION_MODE_VGPU = 2 };
enum { NV_DEVICE_UUID_V2_BUFFER_SIZE = 96, NV_DEVICE_NAME_V2_BUFFER_SIZE = 96 };
enum { NV_SYSTEM_DRIVER_VERSION_BUFFER_SIZE = 80 };
enum {
    NV_VALUE_TYPE_DOUBLE = 0,
    NV_VALUE_TYPE_UNSIGNED_INT = 1,
    NV_VALUE_TYPE_UNSIGNED_LONG = 2,
    NV_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
    NV_VALUE_TYPE_SIGNED_LONG_LONG = 4,
    NV_VALUE_TYPE_SIGNED_INT = 5,
    NV_VALUE_TYPE_UNSIGNED_SHORT = 6,
};

/* Field ids. Those from 251 on change their meaning between releases, so none is used. */
enum {
    NV_FI_DEV_ECC_SBE_VOL_TOTAL = 3,
    NV_FI_DEV_ECC_DBE_VOL_TOTAL = 4,
    NV_FI_DEV_ECC_SBE_AGG_TOTAL = 5,
    NV_FI_DEV_ECC_DBE_AGG_TOTAL = 6,
    NV_FI_DEV_RETIRED_SBE = 29,
    NV_FI_DEV_RETIRED_DBE = 30,
    NV_FI_DEV_RETIRED_PENDING = 31,
    NV_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL = 38,
    NV_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL = 52,
    NV_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL = 59,
    NV_FI_DEV_PERF_POLICY_POWER = 74,
    NV_FI_DEV_PERF_POLICY_THERMAL = 75,
    NV_FI_DEV_PERF_POLICY_SYNC_BOOST = 76,
    NV_FI_DEV_PERF_POLICY_BOARD_LIMIT = 77,
    NV_FI_DEV_PERF_POLICY_LOW_UTILIZATION = 78,
    NV_FI_DEV_PERF_POLICY_RELIABILITY = 79,
    NV_FI_DEV_MEMORY_TEMP = 82,
    NV_FI_DEV_TOTAL_ENERGY_CONSUMPTION = 83,
    NV_FI_DEV_NVLINK_LINK_COUNT = 91,
    NV_FI_DEV_PCIE_REPLAY_COUNTER = 94,
    NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX = 138,
    NV_FI_DEV_NVLINK_THROUGHPUT_DATA_RX = 139,
    NV_FI_DEV_REMAPPED_COR = 142,
    NV_FI_DEV_REMAPPED_UNC = 143,
    NV_FI_DEV_REMAPPED_PENDING = 144,
    NV_FI_DEV_REMAPPED_FAILURE = 145,
    NV_FI_DEV_NVLINK_ERROR_DL_REPLAY = 161,
    NV_FI_DEV_NVLINK_ERROR_DL_RECOVERY = 162,
    NV_FI_DEV_NVLINK_ERROR_DL_CRC = 163,
    NV_FI_DEV_NVLINK_GET_STATE = 165,
    NV_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS = 173,
    NV_FI_DEV_PCIE_COUNT_NON_FATAL_ERROR = 179,
    NV_FI_DEV_PCIE_COUNT_FATAL_ERROR = 180,
    NV_FI_DEV_POWER_AVERAGE = 185,
    NV_FI_DEV_POWER_INSTANT = 186,
    NV_FI_DEV_POWER_DEFAULT_LIMIT = 189,
    NV_FI_DEV_POWER_CURRENT_LIMIT = 190,
    NV_FI_DEV_TEMPERATURE_SHUTDOWN_TLIMIT = 193,
    NV_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT = 194,
    NV_FI_DEV_TEMPERATURE_GPU_MAX_TLIMIT = 196,
    NV_FI_DEV_PCIE_COUNT_TX_BYTES = 197,
    NV_FI_DEV_PCIE_COUNT_RX_BYTES = 198,
    NV_FI_DEV_NVLINK_COUNT_RCV_ERRORS = 208,
    NV_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS = 215,
    NV_FI_DEV_GET_GPU_RECOVERY_ACTION = 230,
};

/* GPM, the counters of what the multiprocessors did. Its versions are plain numbers. */
enum {
    NV_GPM_METRICS_GET_VERSION = 1,
    NV_GPM_SUPPORT_VERSION = 1,
    NV_GPM_METRIC_SM_UTIL = 2,
    NV_GPM_METRIC_SM_OCCUPANCY = 3,
    NV_GPM_METRIC_ANY_TENSOR_UTIL = 5,
    NV_GPM_METRIC_DRAM_BW_UTIL = 10,
    NV_GPM_METRIC_FP64_UTIL = 11,
    NV_GPM_METRIC_PCIE_TX_PER_SEC = 20,
    NV_GPM_METRIC_PCIE_RX_PER_SEC = 21,
    NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC = 60,
    NV_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC = 61,
};

/* What the version member of every other struct holds. */
#define STRUCT_VERSION(type, number) ((unsigned)sizeof(type) | (unsigned)(number) << 24)

struct nv_pci { /* nvmlPciInfo_t */
    char bus_id_legacy[16];
    unsigned domain, bus, device, pci_device_id, pci_sub_system_id;
    char bus_id[32];
};

struct nv_utilization { /* nvmlUtilization_t */
    unsigned gpu, memory;
};

struct nv_memory_v1 { /* nvmlMemory_t */
    unsigned long long total, free, used;
};

struct nv_memory { /* nvmlMemory_v2_t */
    unsigned version;
    unsigned long long total, reserved, free, used;
};
#define MEMORY_VERSION STRUCT_VERSION(struct nv_memory, 2) /* nvmlMemory_v2 */

struct nv_temperature { /* nvmlTemperature_v1_t */
    unsigned version, sensor_type;
    int temperature;
};
#define TEMPERATURE_VERSION STRUCT_VERSION(struct nv_temperature, 1) /* nvmlTemperature_v1 */

struct nv_margin { /* nvmlMarginTemperature_v1_t */
    unsigned version;
    int margin_temperature;
};
#define MARGIN_VERSION STRUCT_VERSION(struct nv_margin, 1) /* nvmlMarginTemperature_v1 */

struct nv_violation { /* nvmlViolationTime_t */
    unsigned long long reference_time, violation_time;
};

struct nv_fabric_v1 { /* nvmlGpuFabricInfo_t */
    unsigned char cluster_uuid[16];
    nv_result status;
    unsigned clique_id;
    unsigned char state;
};

struct nv_fabric { /* nvmlGpuFabricInfo_v2_t */
    unsigned version;
    unsigned char cluster_uuid[16];
    nv_result status;
    unsigned clique_id;
    unsigned char state;
    unsigned health_mask;
};
#define FABRIC_VERSION STRUCT_VERSION(struct nv_fabric, 2) /* nvmlGpuFabricInfo_v2 */

struct nv_process_v1 { /* nvmlProcessInfo_v1_t */
    unsigned pid;
    unsigned long long used_gpu_memory;
};

struct nv_process { /* nvmlProcessInfo_v2_t */
    unsigned pid;
    unsigned long long used_gpu_memory;
    unsigned gpu_instance_id, compute_instance_id;
};

struct nv_process_sample { /* nvmlProcessUtilizationSample_t */
    unsigned pid;
    unsigned long long time_stamp;
    unsigned sm_util, mem_util, enc_util, dec_util;
};

union nv_value { /* nvmlValue_t */
    double d_val;
    int si_val;
    unsigned ui_val;
    unsigned long ul_val;
    unsigned long long ull_val;
    long long sll_val;
    unsigned short us_val;
};

struct nv_field { /* nvmlFieldValue_t */
    unsigned field_id, scope_id;
    long long timestamp, latency_usec;
    unsigned value_type;
    nv_result nvml_return;
    union nv_value value;
};

struct nv_gpm_support { /* nvmlGpmSupport_t */
    unsigned version, is_supported_device;
};

struct nv_gpm_metric { /* nvmlGpmMetric_t */
    unsigned metric_id;
    nv_result nvml_return;
    double value;
    char *metric_info[3];
};

/* The driver's own array grows with each release (333 in CUDA 13.2), so ours is longer than any so far. */
enum { GPM_METRIC_ROOM = 512 };

struct nv_gpm_request { /* nvmlGpmMetricsGet_t */
    unsigned version, num_metrics;
    struct nv_gpm_sample *sample1, *sample2;
    struct nv_gpm_metric metrics[GPM_METRIC_ROOM];
};
