/* Loads the script, and does what every call has in common. */
#include "script.h"

#include "platform.h"

#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TALLY_SLOTS = 256, TALLY_GPUS = 64, FAULT_SLOTS = 1024, SCRIPTS_KEPT = 4 };

/* driver.py knows this layout. */
struct control {
    _Atomic uint64_t edition;
    struct tally {
        _Atomic uint64_t hash;
        char name[56];
        _Atomic uint32_t calls[1 + TALLY_GPUS]; /* without a GPU, then by GPU */
    } tallies[TALLY_SLOTS];
};

static const char *const reading_names[READING_COUNT] = {
#define READING(name) #name,
#include "readings.def"
#undef READING
};

static struct control *control;
static struct script *loaded;
static uint64_t loaded_edition;
static char handles[MAX_GPUS][1 + MAX_MIGS];

static void require(bool condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "scripted NVML: %s\n", problem);
        abort();
    }
}

static void *grown(void *array, size_t count, size_t size)
{
    char *bigger = realloc(array, (count + 1) * size);

    require(bigger, "out of memory");
    memset(bigger + count * size, 0, size);
    return bigger;
}

#define APPEND(array, count) ((array) = grown((array), (count), sizeof *(array)), &(array)[(count)++])

static bool parse_reading(struct gpu *gpu, const char *text)
{
    char name[40];
    struct signal s;

    if (sscanf(text, "%39s %lf %lf %lf %lf %lf %lf %lf", name, &s.base, &s.rate, &s.since, &s.noise, &s.low, &s.period,
               &s.low_s) != 8)
        return false;
    for (size_t i = 0; i < READING_COUNT; i++) {
        if (strcmp(name, reading_names[i]) == 0) {
            gpu->readings[i] = s;
            return true;
        }
    }
    return false;
}

static bool parse_gpu(struct script *script, const char *text)
{
    struct gpu *gpu = APPEND(script->gpus, script->gpu_count);

    gpu->index = (int)script->gpu_count - 1;
    for (size_t i = 0; i < READING_COUNT; i++)
        gpu->readings[i].base = NAN;
    return gpu->index < MAX_GPUS &&
           sscanf(text, "%95s %x:%x:%x.0 %95[^\n]", gpu->uuid, &gpu->domain, &gpu->bus, &gpu->device, gpu->name) == 5;
}

static bool parse_mig(struct gpu *gpu, const char *text)
{
    unsigned slot = 0;
    struct mig mig = { .present = true };

    if (sscanf(text, "%u %u %lf %lf %lf %23s", &slot, &mig.instance, &mig.used_mb, &mig.total_mb, &mig.sm_active_pct,
               mig.profile) != 6 ||
        slot >= MAX_MIGS)
        return false;
    gpu->migs[slot] = mig;
    return true;
}

/* A line is a letter and its values. Readings, processes and MIG instances belong to the GPU above them. */
static bool parse_line(struct script *script, char kind, const char *text)
{
    struct gpu *gpu = script->gpu_count ? &script->gpus[script->gpu_count - 1] : NULL;

    if (kind == 'D')
        return sscanf(text, "%31s %u %u", script->version, &script->seed, &script->loads) == 3;
    if (kind == 'G')
        return parse_gpu(script, text);
    if (kind == 'L')
        return script->lacks_field[strtoul(text, NULL, 10) % MAX_FIELD_ID] = true;
    if (kind == 'F') {
        struct fault *f = APPEND(script->faults, script->fault_count);

        return sscanf(text, "%u %d %79s %u %lf %u", &f->id, &f->gpu, f->calls, &f->code, &f->delay, &f->times) == 6;
    }
    if (kind == 'P' && gpu) {
        struct process *p = APPEND(gpu->processes, gpu->process_count);

        return sscanf(text, "%u %u %d %lf %lf %lf %lf", &p->pid, &p->lists, &p->instance, &p->vram_mb, &p->util_pct,
                      &p->enc_util_pct, &p->dec_util_pct) == 7;
    }
    return gpu && ((kind == 'R' && parse_reading(gpu, text)) || (kind == 'M' && parse_mig(gpu, text)));
}

static FILE *open_in_folder(const char *name, const char *mode)
{
    const char *folder = getenv("FAKE_NVML");
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", folder ? folder : "", name);

    FILE *file = fopen(path, mode);

    require(file, "FAKE_NVML must name a folder made by tests/support/driver.py");
    return file;
}

/* For a test that weighs the program, and holds no call across many scripts. */
static void forget_oldest(struct script *script)
{
    for (int i = 1; i < SCRIPTS_KEPT && script->previous; i++)
        script = script->previous;
    if (!script->previous)
        return;
    for (size_t i = 0; i < script->previous->gpu_count; i++)
        free(script->previous->gpus[i].processes);
    free(script->previous->gpus);
    free(script->previous->faults);
    free(script->previous);
    script->previous = NULL;
}

static struct script *load_script(void)
{
    struct script *script = grown(NULL, 0, sizeof *script);
    FILE *file = open_in_folder("script", "rb");
    char line[512];

    while (fgets(line, sizeof line, file))
        require(parse_line(script, line[0], line + 1), line);
    fclose(file);
    script->previous = loaded;
    if (getenv("FAKE_NVML_FORGETS"))
        forget_oldest(script);
    return script;
}

static const struct script *current_script(void)
{
    lock_script();
    if (!control) {
        FILE *file = open_in_folder("control", "r+b");

        control = map_shared(file, sizeof *control);
        require(control, "cannot map the control file");
        fclose(file);
    }
    if (!loaded || loaded_edition != control->edition) {
        loaded_edition = control->edition;
        loaded = load_script();
    }

    const struct script *script = loaded;

    unlock_script();
    return script;
}

static void count_call(const char *name, int gpu)
{
    uint64_t hash = 5381;

    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    for (size_t slot = hash % TALLY_SLOTS;; slot = (slot + 1) % TALLY_SLOTS) {
        struct tally *tally = &control->tallies[slot];
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&tally->hash, &found, hash))
            snprintf(tally->name, sizeof tally->name, "%s", name);
        else if (found != hash)
            continue;
        tally->calls[gpu < TALLY_GPUS ? 1 + gpu : 0]++;
        return;
    }
}

static bool still_scripted(unsigned fault_id)
{
    const struct script *script = current_script();

    for (size_t i = 0; i < script->fault_count; i++)
        if (script->faults[i].id == fault_id)
            return true;
    return false;
}

struct call call_begin(const char *name, int gpu)
{
    static atomic_uint played[FAULT_SLOTS];
    struct call call = { .script = current_script() };

    count_call(name, gpu);
    for (size_t i = 0; i < call.script->fault_count && call.result == NV_SUCCESS; i++) {
        const struct fault *fault = &call.script->faults[i];

        if ((fault->gpu != NO_GPU && fault->gpu != gpu) || !matches_pattern(fault->calls, name))
            continue;
        if (fault->times && played[fault->id % FAULT_SLOTS]++ >= fault->times)
            continue;
        while (isinf(fault->delay) && still_scripted(fault->id))
            pause_for(0.02);
        if (isfinite(fault->delay) && fault->delay > 0)
            pause_for(fault->delay);
        call.all_ones |= fault->code == ALL_ONES;
        call.result = fault->code == ALL_ONES ? NV_SUCCESS : fault->code;
    }
    return call;
}

struct nv_device *device_handle(int gpu, int mig)
{
    return (struct nv_device *)&handles[gpu][1 + mig];
}

struct call call_device(const char *name, const struct nv_device *device)
{
    const uintptr_t offset = (uintptr_t)device - (uintptr_t)handles;

    require(offset < sizeof handles, "a call was made with a handle that the library never gave");

    const size_t index = offset / sizeof handles[0], slot = offset % sizeof handles[0];
    struct call call = call_system(name, (int)index);

    if (call.result != NV_SUCCESS)
        return call;
    if (index >= call.script->gpu_count)
        return (struct call){ .result = NV_ERROR_GPU_IS_LOST };
    call.gpu = &call.script->gpus[index];
    call.mig = slot ? &call.gpu->migs[slot - 1] : NULL;
    if (call.mig && !call.mig->present)
        call.result = NV_ERROR_INVALID_ARGUMENT;
    return call;
}

/* From -1 to 1. Each reading of each GPU has its own sequence, whatever the order of the calls. */
static double next_noise(const struct call *call, enum reading reading)
{
    static atomic_uint draws[MAX_GPUS][READING_COUNT];
    const uint64_t stream = ((uint64_t)call->script->seed * MAX_GPUS + (unsigned)call->gpu->index) * READING_COUNT;
    uint64_t bits = ((stream + reading) << 24) + draws[call->gpu->index][reading]++;

    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return (double)(bits >> 11) / 0x1p52 - 1;
}

double call_reading(const struct call *call, enum reading reading)
{
    if (call->result != NV_SUCCESS)
        return NAN;

    const struct signal *s = &call->gpu->readings[reading];

    if (s->rate == 0 && s->noise == 0 && s->period == 0)
        return s->base;

    const double age = seconds_now() - s->since;
    const bool low = s->period > 0 && fmod(age, s->period) >= s->period - s->low_s;
    const double value = (low ? s->low : s->base + s->rate * age) + s->noise * next_noise(call, reading);

    return fmin(fmax(value, 0), strstr(reading_names[reading], "_pct") ? 100 : INFINITY);
}

double call_integral(const struct call *call, enum reading reading)
{
    static struct {
        double sum, until;
    } integrals[MAX_GPUS][READING_COUNT];
    const double rate = call_reading(call, reading), now = seconds_now();

    if (isnan(rate))
        return NAN;

    __auto_type integral = &integrals[call->gpu->index][reading];

    /* A driver has been counting since long before anyone asks. */
    integral->sum += rate * (integral->until > 0 ? now - integral->until : 3600);
    integral->until = now;
    return integral->sum;
}

nv_result call_outcome(const struct call *call, double value)
{
    return call->result == NV_SUCCESS && isnan(value) ? NV_ERROR_NOT_SUPPORTED : call->result;
}
