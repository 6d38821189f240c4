/* Users, each looked up once: in root's /etc/passwd, and then in the system's database. */
#pragma once

#include <stddef.h>

/* Starts zeroed. */
struct users {
    struct user *known;
    size_t count;
    double forget_at;
};

/* The number for a user without a name, and empty for a uid of NaN. It holds until the next call. */
const char *users_name(struct users *users, const char *root, double uid);
/* Empty when unknown. It holds until the next call. */
const char *users_home(struct users *users, const char *root, double uid);
void users_forget_old(struct users *users, double now);
void users_free(struct users *users);
