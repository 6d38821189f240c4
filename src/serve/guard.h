/* Who may ask. */
#pragma once

#include <stdbool.h>

struct guard {
    const char *token; /* NULL when none is needed */
    /* A page from elsewhere can reach loopback by making its own name point there, and then gives that name. */
    bool checks_host;
    const char *own_name; /* the one other name that passes, or NULL */
};

/* Each takes a header's value, or NULL when it was not sent. */
bool guard_accepts_host(const struct guard *guard, const char *host);
/* Its time does not depend on how much of the token is right. */
bool guard_accepts_authorization(const struct guard *guard, const char *authorization);
