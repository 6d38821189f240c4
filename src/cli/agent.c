/* Samples this machine, and serves the last report. What it has to say goes to stderr. */
#include "cli/agent_out.h"
#include "cli/commands.h"
#include "cli/monitor.h"
#include "cli/token.h"
#include "diagnose/xid.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/heap.h"
#include "os/interrupt.h"
#include "serve/server.h"

#include <math.h>

enum { DRIVER_PATIENCE_S = 10, OWNER_ONLY = 0600, OWNER_AND_GROUP = 0660 };

struct agent {
    const struct options *options;
    struct options monitor_options; /* the monitor reads them for as long as it is open */
    char token[TOKEN_SIZE];
    char usual_socket[OS_PATH_SIZE], record_folder[OS_PATH_SIZE];
    struct server_config config;
    struct content *content;
    struct server *server;
    struct monitor *monitor;
    struct agent_out *out;
    double began;
    char told[200];
};

static bool choose_socket(struct agent *agent)
{
    const struct options *options = agent->options;
    struct server_config *config = &agent->config;

    config->socket = options->api ? options->socket : NULL;
    config->socket_access = (struct os_socket_access){ options->socket_mode, options->socket_group };
    if (options->socket_mode == 0)
        config->socket_access.mode = options->socket_group ? OWNER_AND_GROUP : OWNER_ONLY;
    if (config->socket || !options->api)
        return true;
    if (options->as_gputui_agent)
        config->socket = "/tmp/gputui-agent.sock";
    else if (options->listen && !options->socket_mode && !options->socket_group)
        return true;
    else if (os_local_socket_path(agent->usual_socket, sizeof agent->usual_socket, "gpuwhy"))
        config->socket = agent->usual_socket;
    else
        fail_with("this system has no unix sockets; give --listen, as in `gpuwhy agent --listen localhost`");
    return config->socket != NULL;
}

static bool open_server(struct agent *agent)
{
    const struct options *options = agent->options;
    char error[OS_PATH_SIZE];

    if (options->token_file && options->no_auth) {
        fail_with("--token-file and --no-auth contradict each other");
        return false;
    }
    if ((options->token_file && !token_read(agent->token, options->token_file)) || !choose_socket(agent))
        return false;
    agent->config.listen = options->listen;
    agent->config.token = options->token_file ? agent->token : NULL;
    agent->config.no_auth = options->no_auth;
    agent->server = server_open(&agent->config, agent->content, error, sizeof error);
    if (!agent->server)
        fail_with("%s", error);
    return agent->server != NULL;
}

static bool open_monitor(struct agent *agent)
{
    struct options *logging = &agent->monitor_options;

    *logging = *agent->options;
    if (logging->log) {
        TEXT_FORMAT(agent->record_folder, "%s/", logging->log);
        logging->log = agent->record_folder;
    }
    if (logging->out && !(agent->out = agent_out_open(logging->out)))
        return false;
    agent->monitor = monitor_open(logging);
    agent->began = os_monotonic();
    return agent->monitor != NULL;
}

static void tell_of_recording(struct agent *agent)
{
    const char *notice = monitor_notice(agent->monitor);

    if (!text_equal(notice, agent->told))
        tell_user("%s", notice[0] ? notice : "recording has resumed");
    TEXT_COPY(agent->told, notice);
}

/* A node whose driver is still starting is not a node without GPUs, so the first reports are kept back. */
static void take_report(struct agent *agent)
{
    const struct report *report = monitor_report(agent->monitor);
    const double now = os_monotonic();

    tell_of_recording(agent);
    if (!content_is_ready(agent->content) && !snapshot_is_settled(report->snapshot) &&
        now < agent->began + DRIVER_PATIENCE_S)
        return;
    content_publish(agent->content, report, monitor_timeline(agent->monitor), now);
    if (agent->out)
        agent_out_add(agent->out, report);
}

/* Returns whether to go on. */
static bool on_ring(void *context)
{
    struct agent *agent = context;

    if (monitor_update(agent->monitor))
        take_report(agent);
    return !os_was_interrupted() && !(os_monotonic() - agent->began >= agent->options->duration);
}

static void wait_until_ready(struct agent *agent, double deadline)
{
    while (!content_is_ready(agent->content) && !os_was_interrupted() && os_monotonic() < deadline) {
        os_bell_wait(monitor_bell(agent->monitor), deadline);
        on_ring(agent);
    }
}

static int serve(struct agent *agent)
{
    /* Those who come at once do better to wait a moment in the queue than to be told to come back. */
    static const double queue_s = 1;

    if (agent->config.socket)
        tell_user("listening on %s", agent->config.socket);
    if (agent->config.listen)
        tell_user("listening on http://%s", server_address(agent->server));
    wait_until_ready(agent, agent->began + queue_s);
    if (!os_was_interrupted())
        server_run(agent->server, monitor_bell(agent->monitor), on_ring, agent);
    return 0;
}

static int report_once(struct agent *agent)
{
    struct buffer out = { 0 };

    wait_until_ready(agent, INFINITY);
    if (content_is_ready(agent->content) && !agent->options->out && !agent->options->log)
        buffer_text(&out, content_snapshot(agent->content, os_monotonic())->text.bytes);
    return print_and_return(&out, 0);
}

static const char *xid_meaning(int code)
{
    return xid_find(code)->meaning;
}

int command_agent(const struct options *options)
{
    struct agent agent = { .options = options };
    int code = EXIT_USAGE;

    if (options->agent)
        return fail_with("an agent serves its own machine, so it does not take --agent");
    os_heap_keep_small();
    agent.content = content_new((struct content_config){
        .interval = options->interval, .dcgm_names = options->dcgm_names, .xid_meaning = xid_meaning });
    if ((options->once || open_server(&agent)) && open_monitor(&agent)) {
        os_interrupts_ring(monitor_bell(agent.monitor));
        code = options->once ? report_once(&agent) : serve(&agent);
        os_interrupts_ring(NULL);
    }
    server_close(agent.server);
    content_free(agent.content);
    if (agent.out && !agent_out_close(agent.out) && options->once)
        code = EXIT_USAGE;
    if (agent.monitor)
        monitor_close(agent.monitor);
    return code;
}
