/* --agent: another process's reports, as this one's options would have them. */
#pragma once

#include "cli/options.h"
#include "sources/remote/link.h"

enum { AUTHORIZATION_SIZE = 4200 };

/* "Bearer …" from --token-file; empty without one. On failure it says why on stderr. */
bool remote_authorization(const struct options *options, char out[AUTHORIZATION_SIZE]);
/* Applies --ignore and --only. */
void remote_revise(struct held_report *held, const struct settings *settings);

struct remote;

/* On failure it says why on stderr and returns NULL. */
struct remote *remote_open(const struct options *options);
void remote_close(struct remote *remote);
struct link *remote_link(const struct remote *remote);

/* The report, if there is a new one. That ends the previous report. */
const struct report *remote_update(struct remote *remote);
/* One line while the agent is not heard from; else empty. */
const char *remote_notice(struct remote *remote);
/* Whether a watch that began at that time, on os_monotonic, and should last so long, is over. */
bool remote_has_watched(const struct remote *remote, double began, double seconds);
/* The last report, with the worst hints of all so far. When the agent is not live, a report that says only that. */
const struct report *remote_conclude(struct remote *remote);
