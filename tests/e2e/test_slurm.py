"""deploy/slurm, run by a real Slurm."""

import os
import subprocess
import time

import pytest

from support import product, slurm
from support.agent import agent
from support.driver import H100, HW_THERMAL, VERSION_MISMATCH, Driver
from support.proctree import Tree
from support.waiting import wait_for

SCRIPTS = product.ROOT / "deploy/slurm"


class Site:
    """Slurm passes no environment to its scripts, so each has a wrapper, which also counts the finished runs."""

    def __init__(self, folder):
        self.folder = folder
        self.configure()

    def wrap(self, name):
        wrapper = self.folder / name
        variables = f"GPUWHY_DEFAULTS={self.folder}/settings SLURM_CONF={self.folder}/slurm.conf"
        wrapper.write_text(f"#!/bin/sh\n{variables} {SCRIPTS / name}\nset -- $?\necho $1 >>{wrapper}.runs\nexit $1\n")
        wrapper.chmod(0o755)
        (self.folder / f"{name}.runs").touch()
        return wrapper

    def configure(self, **settings):
        settings = {"SOCKET": self.folder / "no-agent", "SUMMARIES": self.folder / "summaries", **settings}
        settings.setdefault("CONFIRM_SECONDS", 0)
        program = settings.pop("program", "/nonexistent")
        lines = [f"GPUWHY='{program}'\n", *(f"GPUWHY_{name}='{value}'\n" for name, value in settings.items())]
        (self.folder / "draft").write_text("".join(lines))
        (self.folder / "draft").replace(self.folder / "settings")

    def exit_codes(self, name):
        return (self.folder / f"{name}.runs").read_text().split()

    def standing_after_checks(self):
        """A check that is under way may have the old settings."""
        runs = len(self.exit_codes("health-check"))
        wait_for(lambda: len(self.exit_codes("health-check")) >= runs + 2, "two health checks")
        return self.slurm.standing()

    def standing_with(self, scenario, **settings):
        with agent(f"--demo={scenario}", on_socket=True) as served:
            self.configure(SOCKET=served.address, program=product.GPUWHY, **settings)
            standing = self.standing_after_checks()
            self.configure()
            return standing

    def submit(self):
        """A job that has started, and lasts until it is finished."""
        job = self.slurm.run(
            "sbatch",
            "--parsable",
            "--wrap",
            "touch began-$SLURM_JOB_ID; until [ -e end-$SLURM_JOB_ID ]; do sleep 0.1; done",
        )
        wait_for((self.folder / f"began-{job}").exists, "the job to start")
        return job

    def finish(self, job):
        runs = len(self.exit_codes("epilog"))
        (self.folder / f"end-{job}").touch()
        wait_for(lambda: len(self.exit_codes("epilog")) > runs, "the epilog")
        wait_for(lambda: self.slurm.standing() == "idle|none", "the node to be free")
        return self.folder / f"summaries/{job}.{slurm.NODE}.txt"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("slurm"))
    scripts = {"HealthCheckProgram": site.wrap("health-check"), "Epilog": site.wrap("epilog")}
    with slurm.running(site.folder, HealthCheckInterval=1, **scripts) as site.slurm:
        yield site


@pytest.fixture
def site(cluster):
    cluster.configure()
    if cluster.slurm.standing() != "idle|none":
        cluster.standing_after_checks()
        cluster.slurm.update("State=RESUME")
        wait_for(lambda: cluster.slurm.standing() == "idle|none", "an idle node")
    yield cluster
    assert set(cluster.exit_codes("health-check") + cluster.exit_codes("epilog")) <= {"0"}


@pytest.mark.parametrize("scenario", ["cpu-quota-throttled", "collective-stall", "host-oom-kill", "container-lost-gpu"])
def test_what_is_no_fault_of_the_node_never_drains_it(site, scenario):
    assert site.standing_with(scenario, DRAIN_ON="warning") == "idle|none"


def test_a_check_that_cannot_tell_neither_drains_nor_resumes(site, tmp_path):
    broken = tmp_path / "broken"
    broken.write_text("#!/bin/sh\necho CRITICAL; exit 2\n")
    broken.chmod(0o755)
    site.configure(program=broken)
    assert site.standing_after_checks() == "idle|none"
    site.slurm.update("State=DRAIN", "Reason=gpuwhy: gpu-lost")
    site.configure(program=broken, RESUME="yes")
    assert site.standing_after_checks() == "drained|gpuwhy: gpu-lost"


def test_a_fault_drains_and_only_a_clean_check_resumes_when_asked(site):
    assert site.standing_with("gpu-lost").startswith("drained|gpuwhy: gpu-lost: GPU ")
    assert site.standing_with("healthy").startswith("drained|")
    assert site.standing_with("pcie-link-degraded", RESUME="yes").startswith("drained|")
    assert site.standing_with("healthy", RESUME="yes").endswith("|none")


def test_a_fault_that_passes_does_not_drain(site, tmp_path):
    flickering = tmp_path / "flickering"
    flickering.write_text(
        f"#!/bin/sh\nif rmdir {tmp_path}/lost; then demo=healthy; else mkdir {tmp_path}/lost; demo=gpu-lost; fi\n"
        f"exec {product.GPUWHY} check --json --for 100ms --demo=$demo\n"
    )
    flickering.chmod(0o755)
    site.configure(program=flickering)
    assert site.standing_after_checks() == "idle|none"


def test_a_refused_library_drains_only_when_it_is_the_nodes(site, tmp_path):
    log, driver, program = tmp_path / "kern.log", Driver(tmp_path), tmp_path / "gpuwhy"
    log.write_text("NVRM: API mismatch: the client has the version 470.57.02, but\n")
    variables = " ".join(f"{name}={value}" for name, value in driver.env.items())
    program.write_text(f'#!/bin/sh\n{variables} exec {product.GPUWHY} "$@" --for 100ms\n')
    program.chmod(0o755)
    with agent("--kernel-log", log, env=driver.env, on_socket=True) as served:
        wait_for(lambda: "driver-mismatch" in product.alarms(served.report()), "the hint")
        site.configure(SOCKET=served.address, program=program)
        assert site.standing_after_checks() == "idle|none"
        driver.fail(VERSION_MISMATCH, "nvmlInit*")
        wait_for(lambda: site.slurm.standing().startswith("drained|gpuwhy: driver-mismatch"), "a drain")
        site.configure()


def test_a_warning_drains_only_when_asked(site):
    assert site.standing_with("pcie-link-degraded") == "idle|none"
    assert site.standing_with("pcie-link-degraded", DRAIN_ON="warning").startswith("drained|gpuwhy: pcie-link-degraded")


def test_somebody_elses_drain_is_left_alone(site):
    site.slurm.update("State=DRAIN", "Reason=new fans on Monday")
    for scenario in ("gpu-lost", "healthy"):
        assert site.standing_with(scenario, RESUME="yes") == "drained|new fans on Monday"


def test_without_an_agent_the_check_looks_for_itself(site):
    site.configure(program=product.GPUWHY, CHECK_OPTIONS="--demo=gpu-ecc-errors --for 100ms")
    wait_for(lambda: site.slurm.standing().startswith("drained|gpuwhy: gpu-ecc-errors"), "a drain")


def test_the_epilog_tells_of_this_job_alone(site, tmp_path):
    """The job is Slurm's; its processes and GPUs are staged, beside a neighbour's that is worse off."""
    job = site.submit()
    driver, tree = Driver(tmp_path, H100, count=3), Tree(tmp_path)
    hot = {"temp_c": 92, "clock_mhz": 700, "throttle_reasons": HW_THERMAL | 0x8}
    for pid, owner, gpu in [(200, job, 0), (201, job, 1), (300, "999", 2)]:
        tree.process(pid, f"python job{owner}.py", cgroup=f"/slurm/uid_1000/job_{owner}/step_0", cpu_pct=50)
        driver.gpus[gpu].add_process(pid)
    driver.gpus[0].busy(100)
    driver.gpus[1].busy(100, **hot)
    driver.gpus[2].busy(20, ecc_uncorrectable_volatile=2)
    with tree.running(), agent("--sysroot", tree.root, "--record", tmp_path / "kept", env=driver.env) as served:
        wait_for(lambda: {"confirmed-throttle", "gpu-ecc-errors"} <= set(product.alarms(served.report())), "hints")
        time.sleep(7)  # a recording is written out every 5 s
        site.configure(RECORDINGS=tmp_path / "kept", program=product.GPUWHY, CHECK_OPTIONS="--demo=healthy")
        summary = site.finish(job)

    text = summary.read_text()
    assert text.startswith(f"Job {job} on {slurm.NODE}, GPU 0, 1\nBusy for 100% of ")
    assert "CRITICAL confirmed-throttle: GPU 1" in text and "Try: " in text and "Energy: " in text
    assert not any(other in text for other in ("ecc", "GPU 2", "999"))
    assert (summary.stat().st_mode & 0o777, summary.stat().st_uid) == (0o600, os.getuid())

    # Later releases of Slurm pass the start.
    told = {"SLURM_JOB_ID": job, "SLURM_JOB_UID": os.getuid(), "SLURM_JOB_START_TIME": int(time.time()) - 3 * 86400}
    told |= {"SLURMD_NODENAME": slurm.NODE, "GPUWHY_DEFAULTS": site.folder / "settings"}
    subprocess.run([SCRIPTS / "epilog"], env={name: str(value) for name, value in told.items()}, check=True)
    assert "GPU 0, 1, its last 12 h\n" in summary.read_text()


@pytest.mark.parametrize("trouble", ["no recordings", "no program", "broken settings"])
def test_an_epilog_in_trouble_leaves_the_node_in_service(site, tmp_path, trouble):
    site.configure(RECORDINGS=tmp_path, program=product.GPUWHY, CHECK_OPTIONS="--demo=healthy")
    if trouble == "no program":
        (tmp_path / "gpuwhy-1.jsonl.zst").touch()
        site.configure(RECORDINGS=tmp_path, program="/nonexistent")
    if trouble == "broken settings":
        (site.folder / "settings").write_text('GPUWHY=/nonexistent\n[ -z "${SLURM_JOB_ID:-}" ] || exit 1\n')
    assert not site.finish(site.submit()).exists()
