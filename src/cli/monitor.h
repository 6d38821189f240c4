/* The live pipeline that commands share: a feed of snapshots, diagnosed as they come. No call waits for a driver. */
#pragma once

#include "cli/options.h"
#include "formats/recorder.h"
#include "model/report.h"
#include "model/timeline.h"
#include "os/thread.h"

struct monitor;

/* Starts on this machine, the demo or an agent, and records with --log. options outlives it. On failure it says why on
 * stderr and returns NULL. */
struct monitor *monitor_open(const struct options *options);
void monitor_close(struct monitor *monitor);

/* Rings when monitor_update has something to take. The listener silences it. */
const struct os_bell *monitor_bell(const struct monitor *monitor);
/* Diagnoses the newest snapshot, if there is one, and returns whether there was. That ends the previous report. */
bool monitor_update(struct monitor *monitor);
/* NULL until the first snapshot. */
const struct report *monitor_report(const struct monitor *monitor);
const struct timeline *monitor_timeline(const struct monitor *monitor);
void monitor_set_interval(struct monitor *monitor, double seconds);

/*
 * Waits for the first full readings, watches for that many seconds more, and gives the report on the whole period. A
 * driver that never answers is waited for 10 s.
 */
const struct report *monitor_watch(struct monitor *monitor, double seconds);
/* Ends the watch, after at least one report, and gives the report on the whole period. */
const struct report *monitor_conclude(struct monitor *monitor);
/* With --agent there is a link, and no diagnoser; else the other way round. */
const struct link_state *monitor_link(const struct monitor *monitor);
const struct diagnoser *monitor_diagnoser(const struct monitor *monitor);

/* One line while recording fails or the agent is silent; else empty. */
const char *monitor_notice(struct monitor *monitor);
/* These two are for a monitor that records. Ending, as closing does too, says on stderr what was lost. */
struct write_tally monitor_recorded(const struct monitor *monitor);
struct write_tally monitor_end_recording(struct monitor *monitor);
