/* A period's report as one page that needs nothing from the network. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

struct story;

void html_report(struct buffer *out, const struct report *report, const struct story *story);
