"""Whom the agent refuses, and that others are served meanwhile."""

import os
import select
import subprocess
from contextlib import ExitStack, suppress

import pytest

from support import product
from support.agent import agent
from support.waiting import wait_for

DEMO = ("--demo=cpu-quota-throttled", "--interval", "100ms")
TOKEN = "s3cret-Token_0123456789"


def rest_of(peer):
    """What comes until the agent hangs up."""
    received = b""
    with suppress(ConnectionError):
        while chunk := peer.recv(1 << 16):
            received += chunk
    return received


def assert_still_sampling(node):
    stamp = node.report()["ts"]
    wait_for(lambda: node.report()["ts"] > stamp, "another report")


def descriptors(node):
    return len(os.listdir(f"/proc/{node.process.pid}/fd"))


def test_readings_need_the_token():
    wrong = ["", "Bearer", "Bearer ", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x"]
    with agent(*DEMO, token=TOKEN) as node:
        for path in ("/metrics", "/v1/snapshot", "/v1/history"):
            assert node.get(path, {"Authorization": f"bearer {TOKEN}", "Host": "node-17.example"}).status == 200
            for headers in [{}, *({"Authorization": text} for text in wrong)]:
                refusal = node.get(f"{path}?token={TOKEN}", headers)
                assert refusal.status == 401 and refusal.headers["WWW-Authenticate"].startswith("Bearer")
        assert node.get("/healthz", {}).status == node.get("/", {}).status == 200
        assert TOKEN not in node.log()


def test_every_address_is_served_with_a_token_or_with_leave():
    with agent(*DEMO, "--listen", "0.0.0.0:0", token=TOKEN) as node:
        assert (node.get("/metrics").status, node.get("/metrics", {}).status) == (200, 401)
    with agent(*DEMO, "--listen", "0.0.0.0:0", "--no-auth") as node:
        assert node.get("/metrics", {"Host": "node-17.example"}).status == 200


def test_the_socket_needs_the_token_only_when_it_is_all_there_is(tmp_path):
    with agent(*DEMO, token=TOKEN, on_socket=True) as node:
        assert node.get("/metrics", {}).status == 401
    with agent(*DEMO, "--listen", ":0", "--socket", tmp_path / "s", token=TOKEN) as node:
        assert node.get("/metrics", {}).status == 401
        node.address = str(tmp_path / "s")
        assert node.get("/metrics", {"Host": "unix"}).status == 200


@pytest.mark.parametrize("args", [(), ("--no-auth",)])
def test_a_foreign_host_is_refused_on_loopback(args):
    with agent(*DEMO, *args) as node:
        for host in ("localhost", f"LocalHost:{node.port}", "127.0.0.1:8080", f"[::1]:{node.port}"):
            assert node.get("/metrics", {"Host": host}).status == 200
        for host in ("a.example", "localhost.a.example", "127.0.0.1.a.example:80", "localhost:80@a.example", "", "80"):
            assert [node.get(path, {"Host": host}).status for path in ("/", "/healthz", "/metrics")] == [403] * 3


@pytest.mark.parametrize(
    "request_",
    [
        b"GET /" + b"a" * 100_000 + b" HTTP/1.1\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\n" + b"X-A: b\r\n" * 5000 + b"\r\n",
        b"POST /healthz HTTP/1.1\r\nContent-Length: 1000000000\r\n\r\n",
        b"POST /healthz HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + b"1" * 100_000,
        b"\x16\x03\x01\x02\x00\x01\r\n\r\n",
        b"CONNECT localhost:1 HTTP/1.0\r\n\r\n",
        b"BREW / HTTP/1.0\r\n\r\n",
    ],
    ids=["line", "headers", "body", "chunk", "tls", "connect", "method"],
)
def test_an_oversized_or_senseless_request_is_refused(request_):
    with agent(*DEMO) as node, node.connect() as peer:
        with suppress(ConnectionError):
            peer.sendall(request_)
            assert b" 200 " not in peer.recv(100)
        assert_still_sampling(node)


def test_a_request_that_drips_is_cut_off_and_an_idle_connection_is_kept():
    with agent(*DEMO) as node, node.connect() as idle, node.connect() as silent, node.connect() as slow:
        idle.sendall(b"HEAD /healthz HTTP/1.1\r\n\r\n")
        assert b" 200 " in idle.recv(4096)
        slow.sendall(b"GET /healthz HTTP/1.1\r\nX-A: ")

        def is_cut_off():
            assert node.get("/healthz").status == 200
            with suppress(ConnectionError):
                slow.sendall(b"a")
            return select.select([slow], [], [], 0.2)[0]

        wait_for(is_cut_off, "the deadline")
        assert rest_of(slow) == rest_of(silent) == b""
        idle.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert b'"ok"' in rest_of(idle)


@pytest.mark.parametrize("on_socket", [False, True])
@pytest.mark.parametrize("limit, most", [(4096, 256), (64, 8)])
def test_surplus_connections_make_way_for_newcomers(limit, most, on_socket):
    limited = ("prlimit", f"--nofile={limit}", product.GPUWHY, "agent")
    with agent(*DEMO, program=limited, on_socket=on_socket) as node:
        before = descriptors(node)
        with ExitStack() as stack:
            for _ in range(600):
                stack.enter_context(node.connect()).sendall(b"GET /metr")
            assert_still_sampling(node)
            assert descriptors(node) <= before + most + 1
        wait_for(lambda: descriptors(node) <= before, "the connections to be closed")


def test_it_outlasts_a_lack_of_descriptors():
    with agent(*DEMO) as node:

        def limit(count):
            subprocess.run(["prlimit", "--pid", str(node.process.pid), f"--nofile={count}:"], check=True)

        limit(3)
        with node.connect() as peer:
            peer.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            assert not select.select([peer], [], [], 0.5)[0]
            limit(256)
            assert b'"ok"' in rest_of(peer)
        assert node.log().count("\n") == 1


def test_a_client_that_asks_and_never_reads_is_dropped():
    with agent(*DEMO) as node, node.connect() as peer:
        with pytest.raises(ConnectionError):
            for _ in range(100_000):
                peer.sendall(b"GET /metrics HTTP/1.1\r\n\r\n" * 100)
        assert_still_sampling(node)


@pytest.mark.parametrize("on_socket", [False, True])
def test_clients_that_leave_early_do_no_harm(on_socket):
    with agent(*DEMO, on_socket=on_socket) as node:
        for path in (b"/v1/history", b"/metrics", b"/") * 30:
            with node.connect() as peer:
                peer.sendall(b"GET " + path + b" HTTP/1.1\r\n\r\n")
        assert_still_sampling(node)


def test_histories_that_nobody_takes_are_bounded():
    with agent(*DEMO, on_socket=True) as node, ExitStack() as stack:
        statuses = set()
        for since in range(40):
            peer = stack.enter_context(node.connect())
            peer.sendall(b"GET /v1/history?since=%d HTTP/1.1\r\n\r\n" % since)
            statuses.add(peer.recv(12)[-3:])
        assert statuses == {b"200", b"429"}
        assert_still_sampling(node)
        stack.close()
        wait_for(lambda: node.get("/v1/history").status == 200, "histories to be served again")
