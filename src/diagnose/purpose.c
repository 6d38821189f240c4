#include "diagnose/purpose.h"

#include "diagnose/systems.h"
#include "model/text.h"

#include <ctype.h>
#include <string.h>

static const char *const model_servers[] = { "ollama",    "llama-server",    "llama-cli", "llama.cpp",
                                             "llama_cpp", "llamafile",       "koboldcpp", "vllm",
                                             "sglang",    "text-generation", "lm-studio", "lmstudio",
                                             "local-ai",  "gpt4all",         "tabbyapi",  NULL };
static const char *const other_servers[] = { "lmdeploy",   "trtllm-serve",    "tritonserver",
                                             "torchserve", "text-embeddings", "model_server",
                                             "uvicorn",    "gunicorn",        NULL };
/* NVIDIA's driver lists much that draws as compute too: games under Proton, and browsers. */
static const char *const players[] = { "steamapps", "gamescope", "--type=gpu-process", NULL };
/* On Windows itself this marks no game: pip's commands run as `python train.exe`. */
static const char *const under_wine[] = { ".exe", NULL };

static bool mentions(const char *command, const char *const *names)
{
    char lower[400];

    TEXT_COPY(lower, command);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    /* An extension must end its word: ".executor" is none. */
    for (; *names; names++)
        for (const char *at = lower; (at = strstr(at, *names)); at++)
            if (**names != '.' || !isalpha((unsigned char)at[strlen(*names)]))
                return true;
    return false;
}

static bool only_shows_or_encodes(const struct snapshot *snapshot, const struct proc *proc)
{
    return proc->kind == PROC_GRAPHICS || proc->value[PROC_ENCODER] > proc->value[PROC_UTIL] ||
           mentions(proc->cmd, players) || (system_of(snapshot) != SYSTEM_WINDOWS && mentions(proc->cmd, under_wine));
}

enum purpose work_purpose(const struct scene *scene, const struct work *work)
{
    const struct snapshot *snapshot = scene->snapshot;
    bool all_frames = work->ranks > 0;

    for (const struct proc *proc = snapshot->procs; proc < snapshot->procs + snapshot->proc_count; proc++) {
        if (!text_equal(proc->job_id, work->job->id))
            continue;
        if (mentions(proc->cmd, model_servers) || mentions(proc->cmd, other_servers))
            return PURPOSE_SERVING;
        all_frames = all_frames && only_shows_or_encodes(snapshot, proc);
    }
    return all_frames ? PURPOSE_FRAMES : PURPOSE_BATCH;
}

enum purpose card_purpose(const struct scene *scene, const struct card *card)
{
    return card->work ? work_purpose(scene, card->work) : PURPOSE_BATCH;
}

bool work_runs_a_model_server(const struct scene *scene, const struct work *work)
{
    const struct snapshot *snapshot = scene->snapshot;

    for (size_t i = 0; i < snapshot->proc_count; i++)
        if (text_equal(snapshot->procs[i].job_id, work->job->id) && mentions(snapshot->procs[i].cmd, model_servers))
            return true;
    return false;
}
