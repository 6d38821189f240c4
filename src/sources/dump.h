/* Saves what gpuwhy reads of a machine's DRM cards as a tree for --sysroot, to go with a bug report. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * directory must be new or empty. Only listed files are copied, so no serial number or command line is; a sleeping
 * card is left asleep. On failure error says why, without a full stop.
 */
bool dump_tree(const char *root, const char *directory, char *error, size_t size);
