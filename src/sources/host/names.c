#include "sources/host/names.h"

#include "model/alloc.h"
#include "model/text.h"
#include "sources/host/json_file.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { RETRY_S = 60, SHORT_ID_LENGTH = 12 };

/* The folder "<namespace>_<pod>_<uid>", or the link "<pod>_<namespace>_<container>-<id>.log". Names hold no "_". */
static bool name_pod_from_logs(struct tracked_job *job, const char *root, const char *folder, const char *id,
                               bool pod_first)
{
    struct os_dir *dir = id[0] ? os_dir_open(root, "%s", folder) : NULL;

    for (const char *first = NULL; !job->owner_name[0] && (first = os_dir_next(dir));) {
        const char *second = strchr(first, '_'), *third = second ? strchr(++second, '_') : NULL;
        const char *id_at = third ? strstr(third, id) : NULL;

        if (!id_at)
            continue;

        const size_t first_length = (size_t)(second - first - 1), second_length = (size_t)(third - second);

        text_clean(job->owner_name, sizeof job->owner_name, pod_first ? first : second,
                   pod_first ? first_length : second_length);
        text_clean(job->pod_namespace, sizeof job->pod_namespace, pod_first ? second : first,
                   pod_first ? second_length : first_length);
        if (pod_first && id_at > third + 1)
            text_clean(job->pod_container, sizeof job->pod_container, third + 1, (size_t)(id_at - third - 2));
    }
    os_dir_close(dir);
    return job->owner_name[0];
}

static bool name_pod_from_bundle(struct tracked_job *job, const char *root, const char *container)
{
    static const struct {
        const char *path, *name, *pod_namespace, *container;
    } bundles[] = {
        { "/run/containerd/io.containerd.runtime.v2.task/k8s.io/%s/config.json", "io.kubernetes.cri.sandbox-name",
          "io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.container-name" },
        { "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/%s/config.json", "io.kubernetes.cri.sandbox-name",
          "io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.container-name" },
        { "/run/containers/storage/overlay-containers/%s/userdata/config.json", "io.kubernetes.pod.name",
          "io.kubernetes.pod.namespace", "io.kubernetes.container.name" },
    };
    char path[OS_PATH_SIZE];

    for (size_t i = 0; i < COUNT_OF(bundles) && container[0] && !job->owner_name[0]; i++) {
        snprintf(path, sizeof path, bundles[i].path, container);

        json_t *bundle = json_file_read(root, path);
        const json_t *annotations = json_object_get(bundle, "annotations");

        TEXT_COPY(job->owner_name, json_file_text(annotations, bundles[i].name));
        TEXT_COPY(job->pod_namespace, json_file_text(annotations, bundles[i].pod_namespace));
        TEXT_COPY(job->pod_container, json_file_text(annotations, bundles[i].container));
        json_decref(bundle);
    }
    return job->owner_name[0];
}

static const char *variable_of(const struct process *process, struct reader *reader, const char *name)
{
    return procfs_variable(reader->scratch, process_read_environment(process, reader), name);
}

static void name_pod(struct tracked_job *job, struct reader *reader)
{
    const char *container = job->lead->identity.owner.container;
    char node_name[128];

    /* The last does not name the container. */
    if (name_pod_from_logs(job, reader->root, "/var/log/containers", container, true) ||
        name_pod_from_bundle(job, reader->root, container) ||
        name_pod_from_logs(job, reader->root, "/var/log/pods", job->owner.pod_uid, false))
        return;

    const char *host_name = variable_of(job->lead, reader, "HOSTNAME");

    /* A pod on the host's network has the node's name. */
    os_read_line(node_name, sizeof node_name, reader->root, "/proc/sys/kernel/hostname");
    if (host_name && (job->owner.kind != JOB_POD || !text_equal(host_name, node_name)))
        TEXT_COPY(job->owner_name, host_name);
}

/* storage is under /var/lib for root, and under ~/.local/share for anyone else. */
static void name_from_podman(struct tracked_job *job, const char *root, const char *storage)
{
    static const char *const lists[] = { "containers.json", "volatile-containers.json" };
    char path[OS_PATH_SIZE];

    for (size_t i = 0; i < COUNT_OF(lists) && !job->owner_name[0]; i++) {
        TEXT_FORMAT(path, "%s/containers/storage/overlay-containers/%s", storage, lists[i]);

        json_t *containers = json_file_read(root, path);

        for (size_t at = 0; at < json_array_size(containers); at++) {
            const json_t *container = json_array_get(containers, at);

            if (text_equal(json_file_text(container, "id"), job->owner.container))
                TEXT_COPY(job->owner_name, json_string_value(json_array_get(json_object_get(container, "names"), 0)));
        }
        json_decref(containers);
    }
}

static void name_from_docker(struct tracked_job *job, const char *root, const char *storage)
{
    char path[OS_PATH_SIZE];

    TEXT_FORMAT(path, "%s/docker/containers/%s/config.v2.json", storage, job->owner.container);

    json_t *config = json_file_read(root, path);
    const char *name = json_file_text(config, "Name");

    TEXT_COPY(job->owner_name, name + (name[0] == '/'));
    json_decref(config);
}

static void name_container(struct tracked_job *job, const struct reader *reader, struct users *users)
{
    const char *runtime = job->owner.runtime, *user = strstr(job->owner_path, "/user@");
    char storage[OS_PATH_SIZE] = "/var/lib";

    /* A rootless container lives under its user's own service manager, "user@<uid>.service". */
    if (user && procfs_pid(user + strlen("/user@")) > 0)
        TEXT_FORMAT(storage, "%s/.local/share", users_home(users, reader->root, procfs_pid(user + strlen("/user@"))));
    if (text_equal(runtime, "lxc"))
        TEXT_COPY(job->owner_name, job->owner.container);
    else if (text_equal(runtime, "podman"))
        name_from_podman(job, reader->root, storage);
    else
        name_from_docker(job, reader->root, storage);
}

static void number_slurm_job(struct tracked_job *job, struct reader *reader)
{
    const char *id = job->owner.slurm_job;
    const char *number = isdigit((unsigned char)id[0]) ? id : variable_of(job->lead, reader, "SLURM_JOB_ID");

    TEXT_COPY(job->slurm_number, number ? number : id);
    if (!job->owner.pod_uid[0] || job->owner.kind == JOB_SLURM)
        TEXT_COPY(job->owner_name, number);
}

void names_find(struct tracked_job *job, struct reader *reader, struct users *users)
{
    const struct owner *owner = &job->owner;

    if (!owner->job_id[0] || !reader_due(reader, &job->naming_due, RETRY_S))
        return;
    job->owner_name[0] = '\0';
    if (owner->pod_uid[0])
        name_pod(job, reader);
    if (owner->slurm_job[0])
        number_slurm_job(job, reader);
    if (owner->kind == JOB_CONTAINER)
        name_container(job, reader, users);
    pulse_beat(reader->pulse);
    if (job->owner_name[0])
        job->naming_due = INFINITY;
    else if (owner->kind == JOB_CONTAINER)
        text_clean(job->owner_name, sizeof job->owner_name, owner->container,
                   strnlen(owner->container, SHORT_ID_LENGTH));
    else
        TEXT_COPY(job->owner_name, owner->pod_uid[0] ? owner->pod_uid : owner->slurm_job);
}
