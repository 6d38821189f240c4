/* A judged fleet, written out. docs/fleet.md describes both forms. */
#pragma once

#include "formats/buffer.h"
#include "model/fleet.h"

/* One line. */
void fleet_json(struct buffer *out, const struct fleet *fleet);
void fleet_text(struct buffer *out, const struct fleet *fleet);
