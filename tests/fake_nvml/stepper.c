/*
 * Runs the NVML source for one tick at each line of input, and prints what it gave as a line of JSON. With it a test
 * can change the driver between two ticks, and count their calls. Its argument is the root.
 */
#include "sources/source.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_values(const struct metric_table *table, const double *values)
{
    for (size_t i = 0; i < table->count; i++)
        printf(isnan(values[i]) ? ",\"%s\":null" : ",\"%s\":%.17g", table->rows[i].name, values[i]);
}

static void print_gpu(const struct snapshot *read)
{
    const struct gpu *gpu = &read->gpus[0];

    printf("{\"index\":%d,\"name\":\"%s\",\"uuid\":\"%s\",\"pci\":\"%s\"", gpu->index, gpu->name, gpu->uuid, gpu->pci);
    printf(",\"state\":\"%s\",\"fault\":\"%s\",\"detail\":\"%s\"", gpu_state_names[gpu->state],
           gpu_fault_names[gpu->fault], gpu->detail);
    print_values(&gpu_metrics, gpu->value);
    printf(",\"procs\":[");
    for (size_t i = 0; i < read->proc_count; i++) {
        printf("%s{\"pid\":%d,\"kind\":\"%s\",\"instance\":%d", i ? "," : "", read->procs[i].pid,
               proc_kind_names[read->procs[i].kind], read->procs[i].mig_instance);
        print_values(&proc_metrics, read->procs[i].value);
        printf("}");
    }
    printf("],\"migs\":[");
    for (size_t i = 0; i < read->mig_count; i++)
        printf("%s[%d,\"%s\",%.0f,%.0f]", i ? "," : "", read->migs[i].instance, read->migs[i].profile,
               fmax(read->migs[i].vram_used_mb, -1), fmax(read->migs[i].sm_active_pct, -1));
    printf("]}");
}

static void tick(void *self)
{
    struct survey survey = { 0 };
    struct pulse pulse = { 0 };

    nvml_source.survey(self, &survey, &pulse);
    printf("{\"state\":\"%s\",\"fault\":%d,\"detail\":\"%s\",\"remedy\":\"%s\",\"gpus\":[",
           source_state_names[survey.status.state], survey.status.fault, survey.status.detail, survey.status.remedy);
    for (size_t i = 0; i < survey.device_count; i++) {
        struct snapshot *read = snapshot_new();

        *snapshot_add_gpu(read) = survey.devices[i].identity;
        if (survey.devices[i].handle)
            nvml_source.read(self, survey.devices[i].handle, read, &pulse);
        snapshot_round(read);
        fputs(i ? "," : "", stdout);
        print_gpu(read);
        snapshot_release(read);
    }
    puts("]}");
    fflush(stdout);
    free(survey.devices);
}

int main(int argc, char **argv)
{
    const struct source_config config = { .root = argc > 1 ? argv[1] : "" };
    void *self = nvml_source.open(&config);

    while (getchar() != EOF)
        tick(self);
    nvml_source.close(self);
    return 0;
}
