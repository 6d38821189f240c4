/* The bearer token that an agent and its clients share. */
#pragma once

#include <stdbool.h>

enum { TOKEN_SIZE = 4096 };

/* The file's one word. On failure it says why on stderr. */
bool token_read(char token[TOKEN_SIZE], const char *path);
