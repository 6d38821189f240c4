/* A helper program whose output we read. It has no terminal, and is killed when we end, however we end. */
#pragma once

struct os_child;

/*
 * Looks for arguments[0] on the PATH. *output is a descriptor that never blocks, for all that it prints; the caller
 * closes it. A program that cannot be started shows as output that ends at once. NULL when out of resources.
 */
struct os_child *os_child_start(const char *const *arguments, int *output);
/* Kills it, without waiting. Accepts NULL. */
void os_child_stop(struct os_child *child);
