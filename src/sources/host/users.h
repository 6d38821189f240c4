/* User names, each looked up once. */
#pragma once

#include <stddef.h>

/* Starts zeroed. */
struct users {
    struct user *known;
    size_t count;
};

/* From root's /etc/passwd, else the system's lookup, else the number. Empty for a uid of NaN. Holds until users_free.
 */
const char *users_name(struct users *users, const char *root, double uid);
void users_free(struct users *users);
