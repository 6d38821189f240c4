/* Passwords, tokens and keys in command lines, which a file that gets passed around must not carry. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

/* Appends the command with *** in place of each secret, and returns whether there was one. */
bool secrets_mask(struct buffer *out, const char *command);

/* Masks the commands of a snapshot that is still being filled. */
void secrets_scrub(struct snapshot *snapshot);

/* What a masked report is made of. */
struct masked_report {
    struct report report;
    struct snapshot snapshot;
    struct snapshot *store;
    struct hint *hints;
};

/* The report with its commands masked, in hints too. It holds until secrets_release, and no longer than the original.
 */
const struct report *secrets_hide(struct masked_report *masked, const struct report *report);
void secrets_release(struct masked_report *masked);
