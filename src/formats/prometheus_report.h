/* A report as Prometheus's series. docs/agent.md describes them. */
#pragma once

#include "formats/buffer.h"
#include "model/report.h"

/* Jobs past this many get no series. */
enum { MOST_EXPOSED_JOBS = 256 };

/* The gpuwhy_ series. */
void prometheus_report(struct buffer *out, const struct report *report);

typedef const char *xid_words(int code);

/* dcgm-exporter's default series, with its names, units and labels. Without xid_meaning, an Xid has no err_msg. */
void prometheus_dcgm_report(struct buffer *out, const struct report *report, xid_words *xid_meaning);

/* Whose a job is. Each is empty when it does not apply. */
struct workload {
    const char *pod, *pod_namespace, *container, *slurm_job;
};

struct workload workload_of(const struct snapshot *snapshot, const struct job *job);
/* Whether it holds that GPU, or was given it. */
bool job_has_gpu(const struct job *job, int index);
