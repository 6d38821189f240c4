"""gpuwhy --agent, against real agents and against servers that answer badly."""

import base64
import json
import signal
import subprocess

import pytest

from support import product
from support.agent import agent
from support.cards import H100
from support.driver import Driver
from support.server import certificate, reply, serving
from support.terminal import Terminal
from support.waiting import wait_for


@pytest.fixture(scope="module")
def mixed():
    with agent("--demo=mixed", on_socket=True) as started:
        yield started


@pytest.fixture(scope="module")
def body(mixed):
    return mixed.get("/v1/snapshot").body


def names(report):
    return [hint["name"] for hint in report["hints"]]


def test_a_report_comes_through_whole(body):
    with serving(lambda _: reply(body)) as address:
        shown = product.report("--json", "--agent", address)
    assert shown == json.loads(body)


def test_check_gives_the_agents_verdict_and_exit_code(mixed):
    done = product.run("check", "--agent", mixed.address)
    verdict = mixed.report()["verdict"]
    assert done.returncode == ["ok", "warning", "critical"].index(verdict["status"]) > 0
    assert "DEMO" in done.stdout


def test_only_hardware_and_ignore_apply_to_the_agents_hints():
    with agent("--demo=cpu-quota-throttled") as started:
        assert product.run("check", "--agent", started.url).returncode == 1
        assert product.run("check", "--agent", started.url, "--only", "hardware").returncode == 0
        ignoring = product.report("--json", "--agent", started.url, "--ignore", "cpu-quota-throttled")
        assert ignoring["verdict"]["status"] == "ok" and "cpu-quota-throttled" not in names(ignoring)
    with agent("--demo=gpu-ecc-errors") as started:
        assert product.run("check", "--agent", started.url, "--only", "hardware").returncode == 2


def test_a_hung_driver_is_critical_though_the_agent_is_unhealthy(tmp_path):
    driver = Driver(tmp_path, H100, count=2)
    with agent(env=driver.env) as started:
        driver.hang()
        wait_for(lambda: started.report()["verdict"]["status"] == "critical", "the GPUs to be lost")
        assert "gpu-lost" in names(product.report("check", "--json", "--agent", started.url))


def test_a_watch_keeps_an_alarm_that_has_passed(body):
    calm = {**json.loads(body), "hints": [], "clock_s": 1e9, "verdict": {"status": "ok", "headline": "All is well"}}
    bodies = [body]

    def answer(head):
        return reply(bodies.pop() if bodies and "/v1/snapshot" in head else json.dumps(calm).encode())

    with serving(answer) as address:
        report = product.report("check", "--json", "--for", "1s", "--agent", address)
    assert report["clock_s"] == 1e9 and report["verdict"]["status"] == json.loads(body)["verdict"]["status"]


def test_a_token_is_sent_and_a_missing_one_is_named(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfsesame-sesame-sesame\r\n")
    with agent("--demo=mixed", token="sesame-sesame-sesame") as started:
        assert product.report("--json", "--agent", started.url, "--token-file", tmp_path / "token")["gpus"]
        done = product.run("check", "--agent", started.url)
    assert done.returncode == 3 and "--token-file" in done.stdout


def test_a_password_in_the_url_is_sent_and_not_shown():
    heads = []
    with serving(lambda head: heads.append(head) or reply(b"", 500)) as address:
        done = product.run("check", "--json", "--agent", f"http://me:p%40ss@{address}/under/")
    assert f"Basic {base64.b64encode(b'me:p@ss').decode()}" in heads[0] and heads[0].startswith("GET /under/")
    assert "p%40ss" not in done.stdout + done.stderr


def test_chunks_are_joined(body):
    pieces = [body[:100], body[100:], b""]
    chunks = b"".join(b"%x;x=y\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
    with serving(lambda _: b"HTTP/1.1 200 OK\r\ntransfer-encoding: Chunked\r\n\r\n" + chunks) as address:
        assert len(product.report("--json", "--agent", address)["gpus"]) == 8


@pytest.mark.parametrize(
    "answer, words",
    [
        (b"", "without a reply"),
        (b"SSH-2.0-OpenSSH\r\n", "not HTTP"),
        (reply(b"{}" * 50)[:-9], "cut short"),
        (reply(b"<html>"), "not a gpuwhy report"),
        (reply(b"[" * 9999), "not a gpuwhy report"),
        (reply(b'{"schema":2,"ts":0}'), "newer gpuwhy"),
        (reply(b"", 404), "status 404"),
        (reply(b"", 502), "a proxy"),
        (reply(b" " * (9 << 20)), "larger than 8 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_unknown_and_says_why(answer, words):
    with serving(lambda _: answer) as address:
        done = product.run("check", "--agent", address)
    assert done.returncode == 3 and words in done.stdout


@pytest.mark.parametrize(
    "address, words", [("/no/such.sock", "no such socket"), ("127.0.0.1:99999", "its port"), ("ftp://x", "http://")]
)
def test_a_bad_address_is_named(address, words):
    done = product.run("--json", "--agent", address)
    assert done.returncode == 3 and words in json.loads(done.stdout)["verdict"]["headline"]


def test_an_agents_text_stays_text(body):
    report = json.loads(body)
    report["verdict"]["headline"] = report["hints"][0]["name"] = report["gpus"][0]["why"] = "a\x1b]0;b\x07"
    with serving(lambda _: reply(json.dumps(report).encode())) as address:
        shown = product.run("--plain", "--agent", address).stdout
    assert "]0;b" in shown and "\x1b" not in shown and "\x07" not in shown


def test_https_checks_the_certificate(body, tmp_path):
    pem = certificate(tmp_path)
    with serving(lambda _: reply(body), pem) as address:
        assert product.report("--json", "--agent", f"https://{address}", "--ca-file", pem)["gpus"]
        assert "certificate" in product.run("check", "--agent", f"https://{address}").stdout


def test_our_libcurl_constants_are_curls():
    source = '#include <curl/curl.h>\n#include "os/http/curl_abi.h"\n'
    ours = (product.ROOT / "src/os/http/curl_abi.h").read_text().split()
    pairs = [(word, "CURLOPT_" + word[4:]) for word in ours if word.startswith("SET_")]
    pairs += [("GET_RESPONSE_CODE", "CURLINFO_RESPONSE_CODE"), ("INIT_EVERYTHING", "CURL_GLOBAL_ALL")]
    pairs += [("ERROR_TEXT_SIZE", "CURL_ERROR_SIZE"), ("RESULT_TIMED_OUT", "CURLE_OPERATION_TIMEDOUT")]
    source += "".join(f'_Static_assert((int){a} == (int){b}, "{a}");\n' for a, b in pairs)
    subprocess.run(["cc", "-fsyntax-only", "-I", product.ROOT / "src", "-xc", "-"], input=source.encode(), check=True)


def test_an_agent_can_be_recorded(mixed, tmp_path):
    assert product.run("record", tmp_path / "r.jsonl", "--for", "1s", "--agent", mixed.address).returncode == 0
    assert len(product.report("explain", "--json", tmp_path / "r.jsonl")["gpus"]) == 8


def test_a_recording_of_an_absent_agent_ends_and_says_why(tmp_path):
    done = product.run("record", tmp_path / "r.jsonl", "--for", "500ms", "--agent", tmp_path / "none.sock")
    assert done.returncode == 3 and "no such socket" in done.stderr and "nothing was recorded" in done.stderr


def test_the_screen_has_the_agents_history(mixed):
    with Terminal("--agent", mixed.address, size=(120, 40)) as terminal:
        terminal.wait_for("connected, ", "H100")
        terminal.press(*["["] * 3)
        terminal.wait_for("HISTORY")


def test_a_refused_history_is_asked_for_again_until_it_comes(mixed):
    asked = []

    def answer(head):
        path = head.split()[1]
        if path.startswith("/v1/history"):
            asked.append(path)
        is_refused = path == "/v1/history" and asked.count(path) < 3
        return reply(b"{}", 429) if is_refused else reply(mixed.get(path).body)

    with serving(answer) as address, Terminal("--agent", address, size=(120, 40)) as terminal:
        terminal.wait_until(lambda: asked.count("/v1/history") == 3, "the whole history to be asked for thrice")
        mended = len(asked)
        terminal.wait_until(lambda: len(asked) >= mended + 6, "more pieces")
    assert asked.count("/v1/history") == 3


def test_an_agent_says_how_old_its_report_is():
    with agent("--demo", "--interval", "1h") as started:
        wait_for(lambda: 1 <= int(started.get("/v1/snapshot").headers["Age"]) < 600, "the report to age")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_report_that_is_old_when_it_comes_is_shown_so(body, tmp_path, scheme):
    pem = certificate(tmp_path)
    aged = reply(body).replace(b"\r\n", b"\r\nage: 2400\r\n", 1)
    with serving(lambda _: aged, pem if scheme == "https" else None) as address:
        with Terminal("--agent", f"{scheme}://{address}", "--ca-file", pem, size=(120, 40)) as terminal:
            terminal.wait_for("connected, 40m")


def test_a_stalled_agent_is_stale_on_the_screen_and_unknown_to_check(body):
    blank = {**json.loads(body), "hints": [], "verdict": {"status": "unknown", "headline": "Nothing is known"}}
    stalled = []

    def answer(head):
        if "/v1/snapshot" in head:
            return reply(json.dumps(blank).encode() if stalled else body)
        return reply(b"{}", 503 if stalled else 200)

    with serving(answer) as address, Terminal("--agent", address, size=(120, 40)) as terminal:
        terminal.wait_for("connected, ")
        stalled.append(True)
        terminal.wait_for("STALE", "stopped sampling")
        assert product.run("check", "--agent", address).returncode == 3
        stalled.clear()
        terminal.wait_gone("STALE")


def test_the_screen_waits_goes_stale_and_reconnects(tmp_path):
    driver, path = Driver(tmp_path, H100, count=2), tmp_path / "s"
    with Terminal("--agent", path, "--interval", "0.2", size=(120, 30)) as terminal:
        terminal.wait_for("no such socket")
        for _ in range(2):
            with agent("--socket", path, env=driver.env) as started:
                terminal.wait_for("REMOTE", "connected, ", "H100")
                assert "STALE" not in terminal.text
                started.process.send_signal(signal.SIGSTOP)
                terminal.wait_for("STALE")
                started.process.send_signal(signal.SIGCONT)
                terminal.wait_gone("STALE")
            terminal.wait_for("STALE", "no such socket")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
