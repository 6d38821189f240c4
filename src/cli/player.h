/* Plays a reel. The rules run as it plays; to go back, they start again a while before the place that is wanted. */
#pragma once

#include "cli/reel.h"
#include "tui/tui.h"

struct player;

/* It starts playing. settings outlives it, as does the reel. */
struct player *player_new(struct reel *reel, const struct settings *settings);
void player_free(struct player *player);

/* Works for a moment at most, and returns whether the report changed. *again is when to call next, on os_monotonic. */
bool player_update(struct player *player, double *again);
/* NULL until there is one. */
const struct report *player_report(const struct player *player);
const struct timeline *player_timeline(const struct player *player);

/* As struct tui_playback describes them. They take effect in player_update. */
struct playback_status player_status(const struct player *player);
void player_set_playing(struct player *player, bool playing);
void player_set_speed(struct player *player, double speed);
void player_seek(struct player *player, double seconds);
bool player_jump_to_hint(struct player *player, int direction);
