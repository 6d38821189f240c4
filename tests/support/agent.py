"""Starts a real agent, and asks it things."""

import http.client
import json
import re
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, Optional, Sequence

from support import product
from support.waiting import PATIENCE, wait_for


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Agent:
    process: "subprocess.Popen[bytes]"
    log_path: Path
    token: Optional[str]
    address: str = ""  # "127.0.0.1:PORT" or the socket's path, as --agent and --hosts take it

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])

    def log(self) -> str:
        return self.log_path.read_text()

    def connect(self) -> socket.socket:
        if not self.address.startswith("/"):
            return socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        peer = socket.socket(socket.AF_UNIX)
        peer.connect(self.address)  # with a timeout it would fail, rather than wait, when the queue is full
        peer.settimeout(PATIENCE)
        return peer

    def get(self, path: str, headers: Optional[Mapping[str, str]] = None, method: str = "GET") -> Reply:
        """Sends the agent's token, unless headers are given."""
        if headers is None:
            headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection = http.client.HTTPConnection("localhost")
        connection.sock = self.connect()
        try:
            connection.request(method, path, headers=dict(headers))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def report(self) -> product.Report:
        reply = self.get("/v1/snapshot")
        assert reply.status == 200, reply.text
        parsed: product.Report = reply.json()
        return parsed

    def stop(self) -> int:
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


@contextmanager
def agent(
    *args: object,
    env: Optional[Mapping[str, str]] = None,
    on_socket: bool = False,
    token: Optional[str] = None,
    ready: bool = True,
    program: Sequence[object] = (product.GPUWHY, "agent"),
) -> Iterator[Agent]:
    """
    An agent on a free loopback port or a new socket, unless args say where. With ready, it has its first report.
    It must not have crashed by the end of the block.
    """
    with tempfile.TemporaryDirectory(prefix="agent") as name:
        folder, words = Path(name), [str(word) for word in (*program, *args)]
        if "--listen" not in words and "--socket" not in words:
            words += ["--socket", str(folder / "sock")] if on_socket else ["--listen", "127.0.0.1:0"]
        if token:
            (folder / "token").write_text(token + "\n")
            words += ["--token-file", str(folder / "token")]
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(words, env=product.environment(env), stdin=subprocess.DEVNULL, stderr=log)
        started = Agent(process, folder / "log", token)

        def address() -> Optional[str]:
            assert process.poll() is None, started.log()
            found = re.search(rf"listening on {'http://' if '--listen' in words else ''}(.+)\n", started.log())
            return found[1] if found else None

        try:
            started.address = wait_for(address, "the agent to listen")
            if ready:
                wait_for(lambda: started.get("/v1/snapshot").status == 200, "the first report")
            yield started
        finally:
            code = started.stop()
        assert code in (0, -9), f"the agent ended with {code}: {started.log()}"
