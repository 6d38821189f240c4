/* Makes the plain host, on this system's calls, the sampler's host. */
#include "sources/host/host.h"

#include "sources/plain_host/plain_host.h"

struct host *host_open(const struct source_config *config)
{
    (void)config;
    return (struct host *)plain_host_open(&os_host_calls);
}

void host_annotate(struct host *host, struct snapshot *snapshot, struct pulse *pulse)
{
    plain_host_annotate((struct plain_host *)host, snapshot, pulse);
}

void host_close(struct host *host)
{
    plain_host_close((struct plain_host *)host);
}
