/* Follows an agent from a thread of its own, through its restarts and the network's faults. No call waits for it. */
#pragma once

#include "formats/report_reader.h"
#include "model/timeline.h"
#include "os/http.h"
#include "os/thread.h"

enum { AGENT_PORT = 9477 };

/* A request to an agent, for the caller to give its path. */
struct http_request agent_request(const char *server, const char *authorization, const char *ca_file);
/* The server's address without a password. */
void agent_name(char *out, size_t size, const char *server);
/* Why a reply is no report, in a few words; or NULL when its status is 200. */
const char *agent_refusal(const struct http_reply *reply, char *out, size_t size);

enum link_phase {
    LINK_CONNECTING,
    LINK_STARTING, /* the agent has no report yet */
    LINK_LIVE,
    LINK_STALLED, /* the agent answers, but has stopped sampling */
    LINK_BROKEN,
};

struct link_state {
    enum link_phase phase;
    char problem[240];
    /* On os_monotonic: when the report was made, as far as we can tell, and when it was last known to be the newest. */
    double made_at, current_at;
};

struct link;

/* The request's text is copied. NULL for want of a thread. */
struct link *link_open(struct http_request request, double interval, bool wants_history);
void link_close(struct link *link);
void link_set_interval(struct link *link, double seconds);

/* Rings after each attempt. */
const struct os_bell *link_bell(const struct link *link);
/* Takes in the latest attempt. Returns its report, if that is new, which is then the caller's. */
struct held_report *link_update(struct link *link);
const struct link_state *link_state(const struct link *link);
/* It holds until the next update. */
const struct timeline *link_timeline(const struct link *link);
