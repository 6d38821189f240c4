/* NVML's classic calls, as queries. Each gives the query's metric, and any that come in the same answer. */
#pragma once

#include "sources/nvml/schedule.h"

/* Serves every metric whose call takes a device and gives one unsigned number. */
nv_result read_number(struct card *card, const struct query *query);

nv_result read_utilization(struct card *card, const struct query *query);
nv_result read_video(struct card *card, const struct query *query);
nv_result read_memory(struct card *card, const struct query *query);
nv_result read_numa_node(struct card *card, const struct query *query);
nv_result read_temperature(struct card *card, const struct query *query);
nv_result read_temperature_limits(struct card *card, const struct query *query);
nv_result read_power_limit(struct card *card, const struct query *query);
nv_result read_energy(struct card *card, const struct query *query);
nv_result read_clock(struct card *card, const struct query *query);     /* argument: which */
nv_result read_max_clock(struct card *card, const struct query *query); /* argument: which */
nv_result read_reasons(struct card *card, const struct query *query);
nv_result read_violation(struct card *card, const struct query *query);    /* argument: the policy */
nv_result read_pcie_traffic(struct card *card, const struct query *query); /* argument: the direction */

nv_result read_ecc(struct card *card, const struct query *query);
nv_result read_remapped_rows(struct card *card, const struct query *query);
nv_result read_retired_pages(struct card *card, const struct query *query); /* argument: the cause */
nv_result read_link_states(struct card *card, const struct query *query);
nv_result read_link_errors(struct card *card, const struct query *query); /* argument: the counter */
nv_result read_fabric(struct card *card, const struct query *query);

/* Calls the newest version there is, for a GPU or a MIG instance. Gives MiB; reserved is NaN on old drivers. */
struct memory_use {
    double used, total, reserved;
};
nv_result measure_memory(struct card *card, struct nv_device *device, struct memory_use *out);
