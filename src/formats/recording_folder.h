/* A folder of recordings, named by the time at which each begins. Nothing else in it is ever touched. */
#pragma once

#include "formats/recording_file.h"

/* A new file for the recording from that wall time on. On failure errno says why. */
struct recording_file *recording_folder_add(const char *folder, double ts, char *name, size_t size);
/* Removes the oldest recordings, but never the one named, until they take at most so many bytes. Returns what they
 * take. */
uint64_t recording_folder_trim(const char *folder, const char *current, double most_bytes);
