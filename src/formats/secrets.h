/* Passwords, tokens and keys in command lines, which a file that gets passed around must not carry. */
#pragma once

#include "formats/buffer.h"
#include "model/snapshot.h"

/* Appends the command with *** in place of each secret, and returns whether there was one. */
bool secrets_mask(struct buffer *out, const char *command);

/* A view of a snapshot, for writing out. */
struct masked_snapshot {
    struct snapshot view;
    struct snapshot *store;
};

/* Gives the snapshot with its commands masked. That holds until secrets_release, and no longer than the original. */
const struct snapshot *secrets_hide(struct masked_snapshot *masked, const struct snapshot *snapshot);
void secrets_release(struct masked_snapshot *masked);
