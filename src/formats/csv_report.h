/* Samples as CSV (RFC 4180): a row for each GPU of each snapshot. An empty cell is unknown. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

#define CSV_START "ts,host,index,"

void csv_heading(struct buffer *out);
void csv_rows(struct buffer *out, const struct report *report, bool is_dated);
