"""Jobs, owners and limits, read from made-up trees under --sysroot."""

import json

import pytest

from support import product
from support.cards import H100_MIG
from support.driver import Driver
from support.proctree import Tree

ID = "0123456789abcdef" * 4
UID = "5f1c2d3e-aaaa-4bbb-8ccc-0123456789ab"
POD = f"/kubepods/burstable/pod{UID}"
SLURM = "/system.slice/slurmstepd.scope"


@pytest.fixture
def driver(tmp_path):
    return Driver(tmp_path, count=2)


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def look(tree, driver, *processes, seconds=0):
    """The report, with those processes on the first GPU."""
    for process in processes:
        driver.gpus[0].add_process(process.pid)
    if not seconds:
        return product.report("--sysroot", tree.root, env=driver.env)
    with tree.running():
        return product.report("--sysroot", tree.root, "--for", f"{seconds}s", env=driver.env)


def member_pids(job):
    return sorted(member["pid"] for member in job["processes"])


def host_source(report):
    return next(source for source in report["sources"] if source["name"] == "host")


def test_the_node_and_a_process_are_described(tree, driver):
    report = look(tree, driver, tree.process(200, "python train.py --lr 3", rss_mb=321, read_bytes_per_s=1))
    (proc,) = report["procs"]
    assert (report["host"], host_source(report)["state"]) == ("node-17", "ok")
    assert (proc["user"], proc["cmd"], proc["rss_mb"]) == ("ml", "python train.py --lr 3", 321)
    assert proc["io_read_bytes"] >= 100
    node = report["node"]
    assert (node["loadavg"], node["cpus"], node["swap_used_bytes"]) == (3.25, 8, 2**20)
    assert (node["mem_total_bytes"], node["mem_available_bytes"]) == (8 * 2**30, 6 * 2**30)


@pytest.mark.parametrize("omit", [[], ["children", "schedstat", "io", "environ", "cgroup.procs"]])
def test_a_job_is_the_tree_below_the_shell(tmp_path, driver, omit):
    tree = Tree(tmp_path, omit=omit)
    shell = tree.process(100, "-bash")
    launcher = tree.process(200, "python /venv/bin/torchrun train.py", parent=shell, comm="torchrun")
    ranks = [tree.process(pid, "python -u train.py", parent=launcher) for pid in (201, 202)]
    loader = tree.process(210, "python -u train.py", parent=ranks[0])
    tree.process(50, "ffmpeg", parent=tree.process(220, "sh -c ffmpeg", parent=loader))
    other = tree.process(300, "python -m vllm", parent=shell)
    tree.process(400, "vim", parent=shell)

    train, serve = look(tree, driver, *ranks, other)["jobs"]
    assert (train["name"], train["pid"], train["workers"], train["vram_mb"]) == ("train.py", 200, 2, 2048)
    assert member_pids(train) == [50, 200, 201, 202, 210, 220]
    assert (serve["name"], member_pids(serve)) == ("vllm", [300])


@pytest.mark.parametrize("missing", ["stat", "status", "cmdline", "cgroup", "passwd", "meminfo"])
def test_any_file_may_be_missing(tmp_path, driver, missing):
    tree = Tree(tmp_path, omit=[missing])
    report = look(tree, driver, tree.process(200, "python train.py", uid=54321))
    (proc,), (job,) = report["procs"], report["jobs"]
    assert proc["cmd"] == ("python" if missing == "cmdline" else "python train.py")
    assert (proc["user"] or "") == ("" if missing == "status" else "54321")
    assert job["pid"] == 200


def test_the_command_of_a_process_in_uninterruptible_sleep_is_not_read(tree, driver):
    assert look(tree, driver, tree.process(200, "python train.py", state="D"))["procs"][0]["cmd"] == "python"


def test_containers_are_named_from_their_runtimes_files(tree, driver):
    other_id = "f" * 64
    tree.write(f"var/lib/docker/containers/{ID}/config.v2.json", json.dumps({"Name": "/eager_otter"}))
    listing = json.dumps([{"id": ID, "names": ["wrong"]}, {"id": other_id, "names": ["notebook"]}])
    tree.write("home/ml/.local/share/containers/storage/overlay-containers/volatile-containers.json", listing)
    cgroups = [f"/docker/{ID}", f"/user.slice/user@1000.service/libpod-{other_id}.scope", f"/docker/{'e' * 64}"]
    processes = [tree.process(200 + i, "python a.py", cgroup=cgroup) for i, cgroup in enumerate(cgroups)]
    tree.process(300, "python exec.py", cgroup=f"/docker/{ID}/sub")

    report = look(tree, driver, *processes)
    assert [job["name"] for job in report["jobs"]] == ["docker/eager_otter", "podman/notebook", f"docker/{'e' * 12}"]
    assert member_pids(report["jobs"][0]) == [200, 300]
    assert report["procs"][0]["container"] == ID


@pytest.mark.parametrize("clue", ["pods", "containers", "bundle", "environment", "none"])
def test_a_pod_is_named_from_any_clue(tree, driver, clue):
    annotations = {"io.kubernetes.cri.sandbox-name": "llama-0", "io.kubernetes.cri.sandbox-namespace": "team"}
    annotations["io.kubernetes.cri.container-name"] = "main"
    files = {
        "pods": f"var/log/pods/team_llama-0_{UID}/main/0.log",
        "containers": f"var/log/containers/llama-0_team_main-{ID}.log",
        "bundle": f"run/containerd/io.containerd.runtime.v2.task/k8s.io/{ID}/config.json",
    }
    if clue in files:
        tree.write(files[clue], json.dumps({"annotations": annotations}))
    env = {"HOSTNAME": "llama-0" if clue == "environment" else "node-17"}

    report = look(tree, driver, tree.process(200, "python a.py", cgroup=f"{POD}/{ID}", env=env))
    name = UID if clue == "none" else "llama-0"
    assert (report["procs"][0]["pod"], report["jobs"][0]["name"]) == (name, f"pod/{name}")
    assert (report["jobs"][0]["namespace"] or "") == ("team" if clue in files else "")
    assert report["jobs"][0]["pod_container"] == ("main" if clue in ("containers", "bundle") else None)


def test_an_opaque_slurm_id_is_replaced_by_the_jobs_number(tree, driver):
    rank = tree.process(200, "python a.py", cgroup=f"{SLURM}/s5K1KKYAYG5D00/step_0", env={"SLURM_JOB_ID": "4242"})
    report = look(tree, driver, rank)
    assert (report["jobs"][0]["name"], str(report["procs"][0]["job"])) == ("slurm/4242", "4242")


def test_the_container_that_gpuwhy_runs_in_is_not_one_job(tree, driver):
    processes = [tree.process(pid, f"python {pid}.py", cgroup=f"/docker/{ID}") for pid in (200, 300, 400)]
    tree.link("proc/self", "400")
    report = look(tree, driver, *processes[:2])
    assert [job["name"] for job in report["jobs"]] == ["200.py", "300.py"]
    assert report["procs"][0]["container"] == ID


@pytest.mark.parametrize("version", [1, 2])
def test_an_ancestors_limits_bind(tmp_path, driver, version):
    tree = Tree(tmp_path, cgroup_version=version)
    process = tree.process(200, "python a.py", cgroup=f"{POD}/{ID}", cpu_pct=40, cpu_wait_pct=50, cpus="2-3")
    tree.limit(f"{POD}/{ID}", cpu_quota=4, memory_limit=8 * 2**30)
    tree.limit(POD, cpu_quota=1.5, throttled_pct=100, memory_limit=2**30, memory_used=2**29)

    (job,) = look(tree, driver, process, seconds=2)["jobs"]
    assert (job["cpu_quota_cores"], job["quota_cgroup"], job["cpu_throttled_pct"]) == (1.5, POD, 100)
    assert (job["mem_limit_bytes"], job["mem_used_bytes"]) == (2**30, 2**29)
    assert (job["cpus_allowed"], job["cpu_list"]) == (2, "2-3")
    assert job["cpu_pct"] > 0 and job["cpu_wait_pct"] > 0
    assert job["shm_total_bytes"] is None


def test_a_process_outside_the_visible_cgroups_gets_none_of_their_limits(tree, driver):
    tree.limit("/", cpu_quota=1, memory_limit=2**30)
    inside, outside = tree.process(200, "a", cgroup="/"), tree.process(300, "b", cgroup="/../other.scope")
    jobs = look(tree, driver, inside, outside)["jobs"]
    assert [(job["cpu_quota_cores"], job["mem_limit_bytes"]) for job in jobs] == [(1, 2**30), (None, None)]


@pytest.mark.parametrize(
    "shared, rest",
    [
        ("/system.slice", f"/docker-{ID}.scope"),
        ("/kubepods/burstable", f"/pod{UID}/{ID}"),
        ("/kubepods.slice", f"/kubepods-pod{UID.replace('-', '_')}.slice/cri-containerd-{ID}.scope"),
    ],
)
def test_from_a_cgroup_namespace_a_neighbour_is_found_in_the_hosts_mount(tree, driver, shared, rest):
    process, helper = (tree.process(pid, "python a.py", cgroup=shared + rest) for pid in (200, 300))
    tree.limit(shared + rest, cpu_quota=2, memory_limit=2**30)
    for each in (process, helper):
        tree.write(f"proc/{each.pid}/cgroup", f"0::/../..{rest}\n")

    (job,) = look(tree, driver, process)["jobs"]
    assert (job["cpu_quota_cores"], job["mem_limit_bytes"], member_pids(job)) == (2, 2**30, [200, 300])


@pytest.mark.parametrize("version", [1, 2])
def test_the_roots_pressure_is_a_jobs_only_where_the_root_is_a_containers(tmp_path, driver, version):
    tree = Tree(tmp_path, cgroup_version=version)
    cgroup, unified = (f"/docker/{ID}", "/unified") if version == 1 else ("/", "")
    tree.stalled_pct[f"sys/fs/cgroup{unified}/memory.pressure"] = 50
    tree.limit(cgroup, memory_limit=2**30)

    (job,) = look(tree, driver, tree.process(200, "python a.py", cgroup=cgroup), seconds=2)["jobs"]
    assert job["mem_limit_bytes"] == 2**30
    assert job["mem_pressure_pct"] == (None if version == 1 else pytest.approx(50, abs=25))


@pytest.mark.parametrize("counted_in", ["pressure", "delay"])
@pytest.mark.parametrize("read", [0, 1e6])
def test_the_kernels_io_wait_counts_only_for_a_job_that_moves_data(tree, driver, counted_in, read):
    cgroup, delay = f"/docker/{ID}", 60 if counted_in == "delay" else 0
    tree.stalled_pct[f"sys/fs/cgroup{cgroup}/io.pressure"] = 60 - delay
    process = tree.process(200, "python a.py", cgroup=cgroup, cpu_pct=10, io_delay_pct=delay, read_bytes_per_s=read)

    (job,) = look(tree, driver, process, seconds=2)["jobs"]
    assert job["io_wait_pct"] == (pytest.approx(60, abs=30) if read else 0)


def test_in_a_pid_namespace_only_a_process_with_a_gpu_open_is_believed(tree, driver):
    holder, namesake = tree.process(200, "python a.py"), tree.process(300, "cron")
    tree.link("proc/200/fd/7", "/dev/nvidia0")
    tree.link("proc/self", str(tree.process(400, "gpuwhy").pid))
    tree.link("proc/400/ns/pid", "pid:[4026532999]")

    report = look(tree, driver, holder, namesake)
    assert {proc["pid"]: proc["cmd"] or "" for proc in report["procs"]} == {200: "python a.py", 300: ""}
    assert host_source(report)["state"] == "partial" and "PID namespace" in host_source(report)["detail"]
    assert report["node"]["pid_namespace"] is True


@pytest.mark.parametrize("omit", [[], ["cgroup.procs"]])
def test_allocations_are_found_without_a_gpu_process(tmp_path, driver, omit):
    tree = Tree(tmp_path, omit=omit)
    tree.process(200, "sleep 9999", cgroup=f"{SLURM}/job_7/step_batch", env={"SLURM_JOB_GPUS": "1"})
    tree.process(210, "sleep 9999", cgroup=f"{SLURM}/job_8/step_batch")
    tree.process(300, "jupyter", cgroup=f"{POD}/{ID}")
    entries = [{"PodUID": uid, "DeviceIDs": {"0": [driver.gpus[0].uuid]}} for uid in (UID, "a-pod-that-has-ended")]
    checkpoint = json.dumps({"Data": {"PodDeviceEntries": entries}, "Checksum": 2**64 - 1})
    tree.write("var/lib/kubelet/device-plugins/kubelet_internal_checkpoint", checkpoint)

    jobs = {job["name"]: (job["allocated_gpus"], job["gpus"], job["user"]) for job in look(tree, driver)["jobs"]}
    assert jobs == {"slurm/7": ([1], [], "ml"), f"pod/{UID}": ([0], [], "ml")}


def test_slurms_numbers_are_not_taken_for_cards_on_a_node_with_mig(tree, driver):
    driver.add_gpu(H100_MIG)
    tree.process(200, "sleep 9999", cgroup=f"{SLURM}/job_7/step_batch", env={"SLURM_JOB_GPUS": "1"})
    report = look(tree, driver)
    assert report["gpus"][2]["mig_enabled"] and report["jobs"] == []


def test_a_worker_without_its_parent_is_an_orphan_and_a_daemon_is_not(tree, driver):
    spawned = "python -c 'from multiprocessing.spawn import spawn_main' --multiprocessing-fork"
    shell = tree.process(100, "-bash")
    processes = {
        "spawned": tree.process(200, spawned, session=100),
        "forked": tree.process(201, "python a.py", session=100, never_execed=True),
        "rank": tree.process(202, "python a.py", env={"TORCHELASTIC_RUN_ID": "none"}),
        "nohup": tree.process(203, "python a.py", session=99),
        "daemon": tree.process(204, "nvidia-persistenced", never_execed=True),
        "parented": tree.process(205, spawned, parent=tree.process(101, "python a.py", parent=shell)),
    }
    orphans = {proc["pid"] for proc in look(tree, driver, *processes.values())["procs"] if proc["orphan"]}
    assert {name for name, process in processes.items() if process.pid in orphans} == {"spawned", "forked", "rank"}


def test_a_job_is_on_a_numa_node_only_when_it_is_confined_to_one(tree, driver):
    for node, cpus in enumerate(["0-3", "4-7"]):
        tree.write(f"sys/devices/system/node/node{node}/cpulist", f"{cpus}\n")
    report = look(tree, driver, tree.process(200, "a", cpus="4-5"), tree.process(300, "b"))
    assert [job["numa_node"] for job in report["jobs"]] == [1, None]


def test_rdma_ports_are_read(tree, driver):
    for device, state in (("mlx5_10", "1: DOWN"), ("mlx5_2", "4: ACTIVE")):
        counters = {"port_xmit_data": 100, "port_rcv_data": 50, "symbol_error": 2, "port_rcv_errors": 3}
        files = {"state": state, "rate": "400 Gb/sec (4X NDR)", "link_layer": "InfiniBand"}
        for name, value in {**files, **{f"counters/{name}": count for name, count in counters.items()}}.items():
            tree.write(f"sys/class/infiniband/{device}/ports/1/{name}", f"{value}\n")

    up, down = look(tree, driver)["rdma_ports"]
    assert (up["name"], up["up"], up["rate_gbps"], up["bytes"], up["errors"]) == ("mlx5_2:1", True, 400, 600, 5)
    assert (down["up"], down["rate_gbps"], down["link_downed"]) == (False, None, None)


def test_a_full_32_bit_counter_is_not_an_idle_port(tree, driver):
    files = {"state": "4: ACTIVE", "counters/port_xmit_data": 2**32 - 1, "counters/port_rcv_data": 2**32 - 1}
    for name, value in files.items():
        tree.write(f"sys/class/infiniband/mlx4_0/ports/1/{name}", f"{value}\n")

    (port,) = look(tree, driver, seconds=1)["rdma_ports"]
    assert (port["up"], port["bytes"], port["bytes_per_s"]) == (True, None, None)


@pytest.mark.parametrize("status, bridges", [("active", 1), ("suspended", None)])
def test_a_shared_bridge_counts_once_and_a_sleeping_one_is_left_alone(tree, driver, status, bridges):
    bridge = "devices/pci0000:00/0000:00:01.0"
    tree.write(f"sys/{bridge}/config", bytes(0x100) + bytes([0x0D, 0, 1, 0, 0x1F, 0, 0x1D, 0]))
    tree.write(f"sys/{bridge}/power/runtime_status", f"{status}\n")
    for gpu in driver.gpus:
        tree.write(f"sys/{bridge}/{gpu.pci}/iommu_group/type", "DMA-FQ\n")
        tree.link(f"sys/bus/pci/devices/{gpu.pci}", f"../../../{bridge}/{gpu.pci}")

    node = look(tree, driver)["node"]
    assert (node["iommu_translating"], node["acs_redirecting_bridges"]) == (True, bridges)
