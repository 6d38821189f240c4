/* The columns of the GPU table, and the rows of a GPU and of a MIG instance in it. */
#pragma once

#include "tui/ui.h"

enum gpu_column {
    COLUMN_INDEX,
    COLUMN_NAME,
    COLUMN_BUSY,
    COLUMN_HISTORY,
    COLUMN_SM,
    COLUMN_TENSOR,
    COLUMN_MEM_BUSY,
    COLUMN_MEMORY,
    COLUMN_MEM_METER,
    COLUMN_TEMP,
    COLUMN_FAN,
    COLUMN_POWER,
    COLUMN_POWER_METER,
    COLUMN_CLOCK,
    COLUMN_PCIE,
    COLUMN_WHY,
    GPU_COLUMN_COUNT
};

struct gpu_table {
    struct column columns[GPU_COLUMN_COUNT];
    struct rect places[GPU_COLUMN_COUNT];
};

/* Chooses the columns that these GPUs have readings for and that fit in line. */
void gpu_table_fit(struct gpu_table *table, const struct report *report, struct rect line);
void gpu_table_draw_titles(struct ui *ui, const struct gpu_table *table, int y, unsigned style);
void gpu_table_draw_gpu(struct ui *ui, const struct gpu_table *table, int y, size_t position);
void gpu_table_draw_mig(struct ui *ui, const struct gpu_table *table, int y, const struct mig *mig);
