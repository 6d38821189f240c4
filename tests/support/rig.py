"""Runs the real program on a clock that the test moves, with files that it can spoil. See tests/rig/rig.h.

    clock = Clock()
    tree, driver = QuickTree(tmp_path, clock=clock), Driver(tmp_path, clock=clock)
    with rigged(clock, tree.root, "agent", "--sysroot", tree.root, env=driver.env) as rig:
        rig.spoil("/proc/stat", "hang")
        rig.run(3600)                           # returns at once, an hour later
"""

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Iterator, Mapping, Optional

from support import product
from support.proctree import Tree

LIBRARY = product.BUILD / "tests/rig/librig.so"
WALL_AT_START = 1_800_000_000
REAL_PATIENCE_S = 120
NAME_MODES = ("fail", "hang")  # of a folder or a link
FILE_MODES = (*NAME_MODES, "empty", "truncated", "garbled", "all-ones", "negative")


class Clock:
    """Stands in for time.monotonic."""

    def __init__(self, now: float = 10_000) -> None:
        self.now = now

    def __call__(self) -> float:
        return self.now


class QuickTree(Tree):
    """The program stands still while the test acts, so files can be rewritten in place, and only when they change."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        self.written: dict[str, bytes] = {}
        super().__init__(*args, **keywords)

    def write(self, path: str, content: "str | bytes") -> None:
        data = content.encode() if isinstance(content, str) else content
        before, file = self.written.get(path), f"{self.root}/{path}"
        if before == data:
            return
        if before is None:
            os.makedirs(os.path.dirname(file), exist_ok=True)
        descriptor = os.open(
            file, os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if len(data) < len(before or "") else 0), 0o644
        )
        os.write(descriptor, data)
        os.close(descriptor)
        self.written[path] = data


class Ended(Exception):
    """The program has exited, or crashed."""


class Rig:
    def __init__(self, clock: Clock, process: "subprocess.Popen[bytes]", line: socket.socket, log: IO[bytes]) -> None:
        self.clock, self.process, self.line, self.log_file = clock, process, line, log
        self.touched: dict[str, str] = {}  # with RIG_TELL in its environment: path -> "file" or "name"
        self.hits = self.threads = self.heap_bytes = 0
        self._listen()

    def _listen(self) -> None:
        while True:
            try:
                kind, _, rest = self.line.recv(8192).decode(errors="replace").partition(" ")
            except ConnectionResetError:
                kind = rest = ""
            if not kind:
                raise Ended(f"it ended with {self.process.wait(REAL_PATIENCE_S)}: {self.log()}")
            if kind == "resting":
                self.hits, self.threads = map(int, rest.split())
                return
            if kind == "heap":
                self.heap_bytes = int(rest)
            else:
                self.touched[rest] = kind

    def _say(self, verb: str, rest: object) -> None:
        self.line.send(f"{verb} {rest}".encode())

    def log(self) -> str:
        return os.pread(self.log_file.fileno(), 1 << 16, 0).decode(errors="replace")

    def run(self, seconds: float) -> None:
        """Returns when that time has passed, and every thread waits."""
        self.clock.now += seconds
        self._say("run-until", self.clock.now)
        self._listen()

    def spoil(self, path: str, mode: str) -> None:
        self._say(mode, path)

    def heal(self) -> None:
        self._say("none", "")

    def move_wall_clock(self, seconds: float) -> None:
        self._say("set-wall", seconds)

    def suspend(self, seconds: float) -> None:
        self._say("suspend", seconds)

    def weigh(self) -> int:
        """The bytes that it has allocated and not freed."""
        self._say("weigh", "")
        self.run(0)
        return self.heap_bytes

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def exit_code_within(self, seconds: float) -> Optional[int]:
        try:
            self.run(seconds)
        except Ended:
            return self.process.returncode
        return None

    def terminate(self) -> None:
        self._say("signal", int(signal.SIGTERM))


@contextmanager
def rigged(
    clock: Clock, root: Path, *args: object, env: Mapping[str, str], seed: int = 1, stdout: int = subprocess.DEVNULL
) -> Iterator[Rig]:
    """The program, held before its main. It begins with the first run()."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    settings = dict(LINE=theirs.fileno(), NOW=clock.now, WALL=WALL_AT_START, SEED=seed, ROOT=root)
    env = {
        **env,
        **{f"RIG_{name}": str(value) for name, value in settings.items()},
        "LD_PRELOAD": str(LIBRARY),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    ours.settimeout(REAL_PATIENCE_S)
    with ours, tempfile.TemporaryFile() as log:
        with theirs:
            process = subprocess.Popen(
                [str(product.GPUWHY), *map(str, args)],
                env=product.environment(env),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=log,
                pass_fds=[theirs.fileno()],
            )
        try:
            yield Rig(clock, process, ours, log)
        finally:
            process.kill()
            process.wait()
