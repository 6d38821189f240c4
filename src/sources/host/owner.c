#include "sources/host/owner.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/host/procfs.h"

#include <stdio.h>
#include <string.h>

enum { CONTAINER_ID_DIGITS = 64, SHORTEST_POD_UID = 32, OPAQUE_SLURM_ID_LENGTH = 14, NAME_SIZE = 256 };

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* What stands before a container's id. A supervisor's cgroup, such as "crio-conmon-ID", matches none. */
static const struct {
    const char *prefix, *runtime;
} container_forms[] = {
    { "docker-", "docker" }, { "libpod-", "podman" },      { "cri-containerd-", "containerd" },
    { "crio-", "cri-o" },    { "nerdctl-", "containerd" },
};

/* A cgroup's name, and those above it. */
struct level {
    const char *name, *parent;
    bool under_slurm;
};

static bool take_container_id(struct owner *owner, const char *id, const char *runtime)
{
    if (!id || strspn(id, HEX_DIGITS) != CONTAINER_ID_DIGITS)
        return false;
    text_clean(owner->container, sizeof owner->container, id, CONTAINER_ID_DIGITS);
    owner->runtime = runtime;
    return true;
}

static bool take_container(struct owner *owner, const struct level *level)
{
    const char *last_colon = strrchr(level->name, ':');
    const char *lxc_name = text_after(level->name, "lxc.payload.");

    if (text_equal(level->parent, "lxc") || text_equal(level->parent, "lxc.payload"))
        lxc_name = level->name;
    if (lxc_name) {
        TEXT_COPY(owner->container, lxc_name);
        owner->runtime = "lxc";
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(container_forms); i++)
        if (take_container_id(owner, text_after(level->name, container_forms[i].prefix), container_forms[i].runtime))
            return true;
    if (last_colon) {
        const char *runtime = strstr(level->name, ":docker:") ? "docker" : "containerd";

        return take_container_id(owner, last_colon + 1, strstr(level->name, ":crio:") ? "cri-o" : runtime);
    }
    return take_container_id(owner, level->name, text_equal(level->parent, "docker") ? "docker" : "");
}

/* "pod<uid>", or "kubepods-<class>-pod<uid>.slice" with underscores for the uid's dashes. */
static bool take_pod(struct owner *owner, const struct level *level)
{
    const char *in_slice = strstr(level->name, "kubepods") ? strstr(level->name, "-pod") : NULL;
    const char *uid = text_after(in_slice ? in_slice + 1 : level->name, "pod");
    const size_t length = uid ? strspn(uid, HEX_DIGITS "-_") : 0;

    if (length < SHORTEST_POD_UID)
        return false;
    text_clean(owner->pod_uid, sizeof owner->pod_uid, uid, length);
    for (char *underscore = owner->pod_uid; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    return true;
}

static bool take_slurm_job(struct owner *owner, const struct level *level)
{
    const char *number = text_after(level->name, "job_");
    const bool opaque =
        strstr(level->parent, "slurmstepd") && level->name[0] == 's' && strlen(level->name) == OPAQUE_SLURM_ID_LENGTH;

    if (!level->under_slurm || !(opaque || (number && number[0] && !number[strspn(number, DIGITS)])))
        return false;
    TEXT_COPY(owner->slurm_job, opaque ? level->name : number);
    return true;
}

/* The outermost owner is the job, but for a pod or Slurm job on a node that is itself a container. */
static void take_level(struct owner *owner, const struct level *level, size_t path_length)
{
    enum job_kind kind = JOB_PROCESS_TREE;
    const char *id = "";
    /* One name can hold both a pod and its container. */
    const bool is_container = take_container(owner, level);

    if (take_pod(owner, level)) {
        kind = JOB_POD;
        id = owner->pod_uid;
    } else if (take_slurm_job(owner, level)) {
        kind = JOB_SLURM;
        id = owner->slurm_job;
    } else if (is_container && owner->kind == JOB_PROCESS_TREE) {
        kind = JOB_CONTAINER;
        id = owner->container;
    } else {
        return;
    }
    owner->kind = kind;
    owner->path_length = path_length;
    TEXT_FORMAT(owner->job_id, "%s-%s", job_kind_names[kind], id);
}

struct owner owner_of_path(const char *path)
{
    struct owner owner = { .kind = JOB_PROCESS_TREE, .runtime = "" };
    char name[NAME_SIZE] = "", parent[NAME_SIZE] = "";
    struct level level = { name, parent, false };

    for (const char *at = path; *(at += strspn(at, "/"));) {
        const size_t length = strcspn(at, "/");

        memcpy(parent, name, sizeof parent);
        snprintf(name, sizeof name, "%.*s", (int)length, at);
        at += length;
        take_level(&owner, &level, (size_t)(at - path));
        level.under_slurm |= strstr(name, "slurm") != NULL;
    }
    return owner;
}

struct owner owner_of_process(const char *text, char *path, size_t size)
{
    /* On a v1 or hybrid host each hierarchy has its own path, and a runtime may use only some. */
    static const char *const controllers[] = { "cpu",     "memory",  "",     "cpuset",
                                               "freezer", "devices", "pids", "name=systemd" };
    size_t shown = COUNT_OF(controllers);

    for (size_t i = 0; i < COUNT_OF(controllers); i++) {
        if (!procfs_cgroup_path(text, controllers[i], path, size) || !path[1])
            continue;

        const struct owner owner = owner_of_path(path);

        if (owner.kind != JOB_PROCESS_TREE)
            return owner;
        if (i < shown)
            shown = i;
    }
    procfs_cgroup_path(text, shown < COUNT_OF(controllers) ? controllers[shown] : "", path, size);
    return owner_of_path("");
}
