/* Which cards Windows has put to sleep. Nothing here asks a driver or wakes a card. */
#pragma once

#include "sources/nvml/bus.h"

bool power_is_asleep(const char *pci);
/* Adds NVIDIA's cards on a laptop that has another GPU too. Elsewhere they do not sleep, and NVML needs no list. */
void power_scan_bus(struct bus *bus);
