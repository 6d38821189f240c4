/* The C library's allocator. */
#pragma once

/* From now on, a large block goes back to the system when it is freed. Call it before any thread starts. */
void os_heap_keep_small(void);
