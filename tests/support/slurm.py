"""A Slurm of one node, with its own munge, in a private folder."""

import os
import pwd
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

from support import tools
from support.waiting import PATIENCE, wait_for

NODE = "node-17"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Slurm:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = {"PATH": os.environ["PATH"], "SLURM_CONF": str(folder / "slurm.conf")}

    def run(self, *words: str) -> str:
        done = subprocess.run(words, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE)
        return done.stdout.strip()

    def standing(self) -> str:
        """The node's state and the reason for it, as "idle|none"."""
        return self.run("sinfo", "--noheader", "--Node", "--format=%T|%E")

    def update(self, *settings: str) -> None:
        self.run("scontrol", "update", f"NodeName={NODE}", *settings)


def _configuration(folder: Path, more: dict[str, object]) -> str:
    user = pwd.getpwuid(os.getuid()).pw_name
    # Slurm listens either everywhere or where the host's name points, which on Debian is loopback.
    address = socket.gethostbyname(socket.gethostname())
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{socket.gethostname().split('.')[0]}({address})",
        "SlurmctldPort": _free_port(),
        "SlurmdPort": _free_port(),
        "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
        "SlurmUser": user,
        "SlurmdUser": user,
        "AuthInfo": f"socket={folder}/munge.sock",
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MailProg": "/bin/true",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "NodeName": f"{NODE} NodeAddr={address} CPUs=1",
        "PartitionName": "all Nodes=ALL Default=YES",
    }
    return "".join(f"{name}={value}\n" for name, value in {**settings, **more}.items())


@contextmanager
def running(folder: Path, **settings: object) -> Iterator[Slurm]:
    """settings are more lines of slurm.conf."""
    munged, slurmctld, slurmd = map(tools.require, ("munged", "slurmctld", "slurmd"))
    slurm = Slurm(folder)
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "slurm.conf").write_text(_configuration(folder, settings))
    (folder / "munge.key").touch(mode=0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}

    with ExitStack() as stack:
        log = stack.enter_context((folder / "daemons.log").open("w"))

        def start(*words: str) -> None:
            daemon = stack.enter_context(subprocess.Popen(words, env=slurm.env, cwd=folder, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        # --force lets the socket be in a folder that other users cannot enter.
        start(munged, "--foreground", "--force", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items()))
        wait_for((folder / "munge.sock").exists, "munged")
        start(slurmctld, "-D")
        start(slurmd, "-D", "-N", NODE)
        wait_for(lambda: slurm.standing() == "idle|none", f"an idle node; see {log.name}")
        yield slurm
