/* What each Xid means, who is usually to blame, and what to do first. */
#pragma once

#include "model/report.h"

enum blame {
    BLAME_APPLICATION,
    BLAME_SOFTWARE, /* the application or the driver */
    BLAME_DRIVER,
    BLAME_HARDWARE,
    BLAME_EARLIER, /* it follows from another Xid */
    BLAME_UNKNOWN,
};

enum { XID_FOLLOW_UP = 45, XID_OFF_BUS = 79, XID_RECOVERY_CHANGED = 154 };

struct xid {
    int code, last_code; /* the second ends a range, or is 0 */
    enum blame blame;
    enum severity severity; /* while it is recent; a critical one holds until reboot or recovery */
    const char *meaning, *action;
};

/* Never NULL: an unlisted code gets a general entry. */
const struct xid *xid_find(int code);
const char *blame_words(enum blame blame);
