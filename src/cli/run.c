/* Runs a job, and says where its time went. */
#include "cli/commands.h"
#include "cli/monitor.h"
#include "cli/run_paths.h"
#include "cli/run_stacks.h"
#include "cli/run_trace.h"
#include "diagnose/diagnoser.h"
#include "diagnose/run_teller.h"
#include "formats/secrets.h"
#include "model/alloc.h"
#include "os/clock.h"
#include "os/job.h"
#include "os/lineage.h"
#include "os/machine.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* At first it reads often, so that a short job is seen at all. */
static const double eager_s = 3, eager_interval = 0.2;
/* How long the summary of a job that is over waits for the driver's first answer. */
static const double first_answer_patience_s = 0.3;
enum { OUTPUT_PATIENCE_S = 20, TRACE_PATIENCE_S = 3600, DEEPEST_TREE = 256 };

/* The keeper makes it, and the watcher goes on with a copy. */
struct running {
    struct options options;
    struct run_output output;
    struct run run;
    struct os_watch watch;
    struct run_teller *teller;
    struct stacks *stacks; /* NULL unless they are sampled */
    struct run_trace *tracing;
};

static enum kinship kinship_of(void *context, int pid)
{
    const struct os_watch *watch = context;
    struct os_lineage lineage;

    for (int depth = 0; depth < DEEPEST_TREE && pid > 0; depth++, pid = lineage.parent) {
        if (!os_lineage(pid, &lineage))
            return KIN_UNSEEN;
        if (lineage.parent == watch->keeper)
            return pid == os_own_pid() ? KIN_OTHER : KIN_OURS;
    }
    return KIN_OTHER;
}

static void describe_command(struct run *run, const struct options *options)
{
    struct buffer command = { 0 }, masked = { 0 };

    for (size_t i = 0; i < options->argument_count; i++)
        buffer_printf(&command, "%s%s", i ? " " : "", options->arguments[i]);
    secrets_mask(&masked, command.bytes);
    TEXT_COPY(run->command, masked.bytes);
    buffer_free(&command);
    buffer_free(&masked);
}

static void describe_end(struct run *run, const struct os_job_end *end)
{
    run->exit_code = end->code;
    run->signal_number = end->signal;
    TEXT_COPY(run->signal, end->signal ? os_signal_words(end->signal) : "");
    run->started = end->started;
    run->wall_s = end->seconds;
    run->user_s = end->user_s;
    run->system_s = end->system_s;
}

static void sum_up(struct running *r, const struct report *whole)
{
    /* The keeper sums up only after the watcher has failed, and must not risk the job's exit status on a trace. */
    struct run_trace *tracing = r->watch.job ? r->tracing : NULL;
    const struct traced_job *traced = run_trace_analyse(tracing, whole->snapshot, r->stacks);
    struct run_extras extras = { 0 };
    struct report report;
    struct story story;

    if (r->tracing && !tracing)
        run_note(&r->run, "The trace was not written.");
    if (r->stacks && stacks_note(r->stacks)[0])
        run_note(&r->run, "%s", stacks_note(r->stacks));
    run_teller_finish(r->teller, whole, traced, &r->run, &report, &story);
    run_paths_check(&r->output);
    run_trace_finish(tracing, &r->run, &report, &extras);
    if (r->stacks && r->options.stacks) {
        run_stacks_summary(r->stacks, &extras.text, &extras.members);
        stacks_folded(r->stacks, &r->output.stacks.pending);
    }
    run_output_write(&r->output, &r->run, &report, &story, &extras);
    run_extras_free(&extras);
}

/* With no reading at all, there is still the job's time and its end to tell. */
static void sum_up_unwatched(struct running *r, const char *why)
{
    struct diagnoser *diagnoser = diagnoser_new(&r->options.settings);
    struct snapshot *nothing = snapshot_new();

    nothing->ts = os_wall_time();
    nothing->clock = os_monotonic();

    struct report report = *diagnoser_add(diagnoser, nothing);

    report.advice[0] = '\0';
    TEXT_FORMAT(report.headline, "The GPUs were not watched: %s", why);
    run_teller_add(r->teller, &report, 0, false);
    sum_up(r, &report);
    snapshot_release(nothing);
    diagnoser_free(diagnoser);
}

/* A recording that cannot be opened is no reason to go without the summary. */
static struct monitor *open_monitor(struct options *options)
{
    struct monitor *monitor = monitor_open(options);

    if (!monitor && options->log) {
        options->log = NULL;
        monitor = monitor_open(options);
    }
    if (monitor)
        monitor_set_interval(monitor, fmin(options->interval, eager_interval));
    return monitor;
}

static void take_report(struct running *r, struct monitor *monitor, double at)
{
    struct os_lineage job;

    os_bell_clear(monitor_bell(monitor));
    if (!monitor_update(monitor))
        return;
    run_teller_add(r->teller, monitor_report(monitor), at, os_lineage(r->watch.job, &job) && job.stopped);
    run_trace_add_readings(r->tracing, monitor_report(monitor)->snapshot);
}

static struct os_job_end follow(struct running *r, struct monitor *monitor, double began)
{
    struct os_job_end end;

    for (bool is_eager = true; !os_watch_wait(&r->watch, monitor ? monitor_bell(monitor)->listen_fd : -1, &end);) {
        if (!monitor)
            continue;
        take_report(r, monitor, os_monotonic() - began);
        if (is_eager && os_monotonic() - began >= eager_s) {
            monitor_set_interval(monitor, r->options.interval);
            is_eager = false;
        }
    }
    if (isnan(end.seconds)) {
        end.seconds = os_monotonic() - began;
        end.started = os_wall_time() - end.seconds;
    }
    return end;
}

static void wait_for_first_answer(struct running *r, struct monitor *monitor)
{
    const double deadline = os_monotonic() + first_answer_patience_s;

    while (os_monotonic() < deadline &&
           !(monitor_report(monitor) && snapshot_is_settled(monitor_report(monitor)->snapshot)))
        if (os_bell_wait(monitor_bell(monitor), deadline))
            take_report(r, monitor, r->run.wall_s);
}

static void watch(void *context, struct os_watch *job)
{
    struct running *r = context;

    r->watch = *job;
    r->run.pid = job->job;
    if (r->options.stacks || r->tracing)
        r->stacks = stacks_start(job->job, job->keeper);
    os_watch_release_job(job);

    const double began = os_monotonic();
    struct monitor *monitor = open_monitor(&r->options);
    const struct os_job_end end = follow(r, monitor, began);

    describe_end(&r->run, &end);
    if (r->stacks)
        stacks_stop(r->stacks);
    if (monitor && !end.start_error)
        wait_for_first_answer(r, monitor);
    if (end.start_error)
        ; /* the keeper says why */
    else if (monitor && monitor_report(monitor))
        sum_up(r, monitor_conclude(monitor));
    else
        sum_up_unwatched(r, monitor ? "the job ended before the first reading" : "monitoring could not start");
    /* The monitor is left open: a driver that crashed as it shut down would look like a summary that was lost. */
    if (monitor && r->options.log)
        monitor_end_recording(monitor);
    stacks_free(r->stacks);
    run_trace_close(r->tracing); /* a keeper that was killed cannot */
}

static void tell_start_error(const char *program, int error)
{
    if (error == OS_NO_INTERPRETER)
        tell_user("%s: the interpreter that it names was not found; check its #! line, and its line ends", program);
    else
        tell_user("%s: %s", program, error == ENOENT && !strchr(program, '/') ? "command not found" : strerror(error));
}

static struct os_job_end keep(struct running *r)
{
    const struct options *options = &r->options;
    const char **words = alloc_zeroed(options->argument_count + 1, sizeof *words);
    const struct os_job job = {
        .words = memcpy(words, options->arguments, options->argument_count * sizeof *words),
        .variables = run_trace_variables(r->tracing),
        .watch = watch,
        .context = r,
        .writes_stdout = run_paths_need_stdout(&r->output, options),
        .patience = r->tracing ? TRACE_PATIENCE_S : OUTPUT_PATIENCE_S,
    };
    struct os_job_end end;
    const enum os_watch_fate fate = os_job_run(&job, &end);

    describe_end(&r->run, &end);
    if (end.start_error)
        tell_start_error(words[0], end.start_error);
    else if (fate == WATCH_FAILED)
        sum_up_unwatched(r, "monitoring failed, as when a driver's library crashes; `gpuwhy doctor` may say more");
    else if (fate == WATCH_ABANDONED)
        tell_user("the job is over, and its summary was given up on; a file that it goes to may be stuck");
    free(words);
    return end;
}

int command_run(const struct options *options)
{
    if (options->argument_count == 0)
        return fail_with("run needs a command, as in `gpuwhy run -- python train.py`");

    struct running *r = alloc_zeroed(1, sizeof *r);

    r->options = *options;
    r->teller = run_teller_new(kinship_of, &r->watch, options->interval);
    run_init(&r->run);
    describe_command(&r->run, options);
    if (!isnan(options->duration))
        run_note(&r->run, "--for does not stop a job. For that, use `gpuwhy run -- timeout T COMMAND`.");
    r->output.json = options->json;
    run_paths_choose(&r->output, options);
    r->tracing = run_trace_open(&r->options, &r->output.trace);

    const struct os_job_end end = keep(r);

    run_output_close(&r->output);
    run_trace_close(r->tracing);
    run_teller_free(r->teller);
    free(r);
    os_job_imitate(&end);
    return end.code;
}
