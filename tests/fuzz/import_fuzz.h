/* What the targets for imported files share. */
#pragma once

#include "fuzz.h"

#include "formats/import/document.h"

static void require_sound(const struct snapshot *snapshot)
{
    REQUIRE(snapshot->gpu_count <= MAX_GPUS && fuzz_is_clean(snapshot->host));
    for (const struct gpu *gpu = snapshot->gpus; gpu && gpu < snapshot->gpus + snapshot->gpu_count; gpu++) {
        REQUIRE(gpu->index >= 0 && gpu->index < MAX_GPUS && snapshot_gpu(snapshot, gpu->index) == gpu);
        REQUIRE(fuzz_is_clean(gpu->name) && fuzz_is_clean(gpu->uuid) && fuzz_is_clean(gpu->driver_version));
        REQUIRE(snapshot->recorded || !(gpu->value[GPU_UTIL] < 0 || gpu->value[GPU_UTIL] > 100));
    }
    for (size_t i = 0; i < snapshot->proc_count; i++)
        REQUIRE(fuzz_is_clean(snapshot->procs[i].cmd) && fuzz_is_clean(snapshot->procs[i].user));
}

/* Reads the bytes as a file. The opening lines keep them inside one parser. */
static int fuzz_import(const char *opening, const uint8_t *bytes, size_t length)
{
    struct buffer file = { 0 };
    struct events events = { 0 };
    size_t instants = 0;

    buffer_text(&file, opening);
    buffer_add(&file, length ? (const void *)bytes : "", length);

    struct document *document = document_new((struct packed){ -1, file.bytes, file.length }, &events, 1.8e9);

    for (struct snapshot *snapshot = NULL; (snapshot = document_next(document)); instants++) {
        require_sound(snapshot);
        snapshot_release(snapshot);
    }
    REQUIRE(instants > 0 || document->is_trace || document->log.recognized || document->sheet.refusal[0]);
    REQUIRE(fuzz_is_clean(document->sheet.refusal));
    document_free(document);
    events_free(&events);
    buffer_free(&file);
    return 0;
}
