"""The agent and its clients in gpuwhy.exe, over loopback."""

import json
import signal
import socket
import ssl
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Iterator, Optional

from support import cluster, product, server, wine
from support.agent import Agent, agent
from support.driver import Driver
from support.terminal import Terminal

TOKEN = "a-long-enough-secret-token"


@contextmanager
def windows_agent(*args: object, env: wine.Env = None, token: Optional[str] = None) -> Iterator[Agent]:
    """Ends it with Ctrl-C, which must count as success."""
    with agent(*args, env={**wine.ENV, **(env or {})}, token=token, program=(*wine.GPUWHY, "agent")) as started:
        try:
            yield started
        finally:
            started.process.send_signal(signal.SIGINT)
            assert started.process.wait(60) == 0


def test_the_agent_serves_a_card_to_those_with_the_token(driver: Driver) -> None:
    driver.gpus[0].busy(temp_c=66)
    with windows_agent(env=driver.env, token=TOKEN) as started:
        assert started.get("/v1/snapshot", headers={}).status == 401
        assert started.report()["gpus"][0]["temp_c"] == 66
        assert started.get("/healthz").json() == {"status": "ok"}
        assert started.get("/v1/history").status == 200 and "<html" in started.get("/").text
        assert driver.gpus[0].uuid in started.get("/metrics").text
        taken = wine.run("agent", "--demo", "--listen", started.address)
        assert taken.returncode == 3 and b"cannot listen" in taken.stderr


def test_an_agent_is_watched_from_another_program() -> None:
    with windows_agent("--demo=vram-spill") as started:
        assert "vram-spill" in product.alarms(wine.report("check", "--agent", started.url))
        with Terminal("--agent", started.url, size=(100, 30), env=wine.ENV, program=wine.GPUWHY) as terminal:
            terminal.wait_for("memory is full")
            terminal.press("q")
            assert terminal.wait_for_exit() == 0


def test_a_fleet_has_its_worst_node_first_and_names_the_silent_one() -> None:
    with windows_agent("--demo=healthy") as well, windows_agent("--demo=gpu-lost") as ill, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hosts = f"{well.address},127.0.0.1:{closed.getsockname()[1]},{ill.address}"
        nodes = wine.report("fleet", "--hosts", hosts)["nodes"]
        with Terminal("fleet", "--hosts", hosts, size=(120, 30), env=wine.ENV, program=wine.IN_CMD) as terminal:
            terminal.wait_for("connection refused", "°C")
            terminal.press("q")
            assert terminal.wait_for_exit() == 0
    assert [node["verdict"]["status"] for node in nodes] == ["critical", "unknown", "ok"]


def test_hosts_and_a_token_that_powershell_wrote_are_read(tmp_path: Path) -> None:
    with windows_agent("--demo=healthy", token=TOKEN) as started:
        for name, text in ("hosts", started.address), ("token", TOKEN):
            (tmp_path / name).write_text(f"{text}\r\n", encoding="utf-16")
        (node,) = wine.report("fleet", "--hosts", tmp_path / "hosts", "--token-file", tmp_path / "token")["nodes"]
    assert node["verdict"]["status"] == "ok"


def test_a_fleet_is_asked_of_prometheus() -> None:
    empty = json.dumps({"status": "success", "data": {"resultType": "vector", "result": []}}).encode()
    paths = []

    def answer(request: BaseHTTPRequestHandler) -> cluster.Answer:
        paths.append(request.path)
        return 200, empty

    with cluster.serving(answer) as prometheus:
        assert wine.report("fleet", "--prometheus", cluster.address(prometheus))["nodes"] == []
    assert paths and all(path.startswith("/api/v1/") for path in paths)


@contextmanager
def trusted(pem: Path) -> Iterator[None]:
    """Adds the certificate to the prefix's own store of authorities."""
    text = pem.read_text()
    der = pem.with_suffix(".der")
    der.write_bytes(ssl.PEM_cert_to_DER_cert(text[text.index(ssl.PEM_HEADER) :]))
    command = [wine.WINE, str(wine.PROGRAMS / "trust.exe")]
    with subprocess.Popen([*command, der], env=wine.environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as p:
        assert p.stdout and p.stdout.readline().strip() == b"trusted"
        yield


def test_https_takes_the_systems_authorities(tmp_path: Path) -> None:
    body, heads = wine.run("--demo", "--json").stdout, []
    pem = server.certificate(tmp_path)
    (tmp_path / "token").write_text(TOKEN)

    def answer(head: str) -> bytes:
        heads.append(head)
        return server.reply(body)

    with server.serving(answer, pem) as address:
        words = ["fleet", "--hosts", f"https://{address}", "--token-file", tmp_path / "token"]
        assert "does not trust its certificate" in json.dumps(wine.report(*words)) and not any(heads)
        with trusted(pem):
            assert len(wine.report(*words)["nodes"][0]["gpus"]) == 8
    assert f"Authorization: Bearer {TOKEN}" in heads[-1]
