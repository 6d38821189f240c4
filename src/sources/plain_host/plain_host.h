/* The host source of systems without /proc. It does what host/host.h says, through a table of the system's calls. */
#pragma once

#include "os/host_calls.h"
#include "sources/source.h"

struct plain_host;

struct plain_host *plain_host_open(const struct os_host_calls *calls);
/* Rates are taken over the snapshots' clock. */
void plain_host_annotate(struct plain_host *host, struct snapshot *snapshot, struct pulse *pulse);
void plain_host_close(struct plain_host *host);
