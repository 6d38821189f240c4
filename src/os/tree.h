/* Writing a tree of files under a directory, never over anything. Paths are absolute within it. errno says why not. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Makes the directory and its parents. One that exists must be empty. */
bool os_tree_begin(const char *directory);
/* Each makes the parents that are missing, and succeeds without a change when the path is already there. */
bool os_tree_write(const char *directory, const char *path, const char *bytes, size_t length);
/* The link is relative, so that the tree can be moved. The parents of path must not be links. */
bool os_tree_link(const char *directory, const char *path, const char *target);
