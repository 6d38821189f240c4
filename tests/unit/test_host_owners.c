#include "unit.h"

#include "model/alloc.h"
#include "sources/host/owner.h"

#include <stdio.h>
#include <string.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "5f1c2d3e-aaaa-4bbb-8ccc-0123456789ab"
#define SLICE_UID "5f1c2d3e_aaaa_4bbb_8ccc_0123456789ab"
#define STATIC_UID "5f1c2d3eaaaa4bbb8ccc0123456789ab"

/* The path is the owner's topmost cgroup, and then what lies below it. */
static const struct {
    const char *top, *below, *job_id, *runtime, *container;
} forms[] = {
    { "/docker/" ID, "", "container-" ID, "docker", ID },
    { "/system.slice/docker-" ID ".scope", "/init.scope", "container-" ID, "docker", ID },
    { "/../docker-" ID ".scope", "", "container-" ID, "docker", ID },
    { "/machine.slice/libpod-" ID ".scope", "/container", "container-" ID, "podman", ID },
    { "/libpod_parent/libpod-" ID, "", "container-" ID, "podman", ID },
    { "/system.slice/nerdctl-" ID ".scope", "", "container-" ID, "containerd", ID },
    { "/default/" ID, "", "container-" ID, "", ID },
    { "/lxc/web", "/ns", "container-web", "lxc", "web" },
    { "/lxc.payload/web", "", "container-web", "lxc", "web" },
    { "/lxc.payload.web", "/system.slice", "container-web", "lxc", "web" },
    { "/kubepods/burstable/pod" UID, "/" ID, "pod-" UID, "", ID },
    { "/kubepods/pod" STATIC_UID, "/" ID, "pod-" STATIC_UID, "", ID },
    { "/kubepods.slice/kubepods-pod" SLICE_UID ".slice", "/crio-" ID ".scope", "pod-" UID, "cri-o", ID },
    { "/kubepods.slice/kubepods-pod" SLICE_UID ".slice", "/crio-conmon-" ID ".scope", "pod-" UID, "", "" },
    { "/kubelet.slice/kubelet-kubepods-besteffort-pod" SLICE_UID ".slice", "/cri-containerd-" ID ".scope", "pod-" UID,
      "containerd", ID },
    { "/system.slice/containerd.service/kubepods-burstable-pod" SLICE_UID ".slice:cri-containerd:" ID, "", "pod-" UID,
      "containerd", ID },
    { "/docker/" ID "/kubepods/pod" UID, "/" ID, "pod-" UID, "", ID },
    { "/slurm/uid_1000/job_4242", "/step_batch/task_0", "slurm-4242", "", "" },
    { "/slurm_node17/uid_1000/job_7", "/step_0", "slurm-7", "", "" },
    { "/system.slice/node17_slurmstepd.scope/job_7", "/step_0/user/task_0", "slurm-7", "", "" },
    { "/system.slice/slurmstepd.scope/s5K1KKYAYG5D00", "/step_0", "slurm-s5K1KKYAYG5D00", "", "" },
    { "/slurm/uid_1/job_9", "/step_0/libpod-" ID, "slurm-9", "podman", ID },
    { "", "/machine.slice/libpod-conmon-" ID ".scope", "", "", "" },
    { "", "/system.slice/docker.service", "", "", "" },
    { "", "/system.slice/slurmstepd.scope/system", "", "", "" },
    { "", "/system.slice/podman.service", "", "", "" },
    { "", "/lxc.monitor.web", "", "", "" },
    { "", "/batch/job_12", "", "", "" },
    { "", "/docker/" ID "0", "", "", "" },
    { "", "/", "", "", "" },
};

TEST(every_runtime_is_recognised_by_its_path)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char path[512];

        snprintf(path, sizeof path, "%s%s", forms[i].top, forms[i].below);

        const struct owner owner = owner_of_path(path);

        assert_string_equal(owner.job_id, forms[i].job_id);
        assert_string_equal(owner.runtime, forms[i].runtime);
        assert_string_equal(owner.container, forms[i].container);
        assert_int_equal(owner.path_length, strlen(forms[i].top));
    }
}

TEST(the_owner_may_show_in_only_one_hierarchy)
{
    const char *text = "6:freezer:/slurm/uid_1/job_8/step_0\n2:cpu,cpuacct:/system.slice/slurmd.service\n0::/\n";
    char path[256];
    const struct owner owner = owner_of_process(text, path, sizeof path);

    assert_int_equal(owner.kind, JOB_SLURM);
    assert_string_equal(path, "/slurm/uid_1/job_8/step_0");
}

TEST(without_an_owner_the_most_telling_path_is_shown)
{
    char path[256];

    assert_int_equal(owner_of_process("2:cpu:/\n0::/user.slice\n", path, sizeof path).kind, JOB_PROCESS_TREE);
    assert_string_equal(path, "/user.slice");
    assert_int_equal(owner_of_process("", path, sizeof path).kind, JOB_PROCESS_TREE);
    assert_string_equal(path, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_runtime_is_recognised_by_its_path),
        cmocka_unit_test(the_owner_may_show_in_only_one_hierarchy),
        cmocka_unit_test(without_an_owner_the_most_telling_path_is_shown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
