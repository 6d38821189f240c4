/*
 * What the scripted driver shares with the scripted CUPTI and the job. tests/support/cuda.py builds the three against
 * NVIDIA's headers; tools that check every file may not have those.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Takes an activity record, once CUPTI is loaded. */
extern void (*scripted_sink)(const void *record, size_t size);
/* The time and the thread of the NVTX call that is being made. */
extern uint64_t scripted_time;
extern uint32_t scripted_thread;

/* An environment variable as a number. */
long scripted_setting(const char *name, long otherwise);

#if __has_include(<cupti.h>)
#include <cupti.h>

/* The newest layout of each record in these headers. */
#if CUPTI_API_VERSION >= 130200
typedef CUpti_ActivityKernel11 kernel_record;
typedef CUpti_ActivityDevice6 device_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityDevice5 device_record;
#endif
#endif
