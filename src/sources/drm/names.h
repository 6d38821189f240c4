/* What to call a card. */
#pragma once

#include "sources/drm/card.h"

/* Fills the card's identity.name; with the maker and the ids when no list has it. It can read a megabyte. */
void card_name(struct card *card);
