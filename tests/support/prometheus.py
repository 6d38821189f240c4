"""Runs a real Prometheus on loopback."""

import json
import os
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping, Optional, Sequence

import pytest

from support.waiting import wait_for

PATIENCE_S = 90.0

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require() -> None:
    """Skips the test without Prometheus, or fails it in CI."""
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        assert os.environ.get("CI") != "true", "CI requires the package prometheus"
        pytest.skip("the package prometheus is not installed")


class Prometheus:
    def __init__(self, url: str, pid: int) -> None:
        self.url, self.pid = url, pid

    def query(self, expression: str, at: Optional[float] = None) -> list[dict[str, Any]]:
        """An instant query's result. A query that Prometheus refuses raises HTTPError."""
        form = urllib.parse.urlencode({"query": expression, **({"time": str(at)} if at else {})}).encode()
        with _direct.open(f"{self.url}/api/v1/query", form, timeout=PATIENCE_S) as reply:
            result: list[dict[str, Any]] = json.load(reply)["data"]["result"]
        return result

    def wait_for(self, expression: str, count: int = 1) -> None:
        """Waits until the expression gives that many series, or more."""
        wait_for(lambda: len(self.query(expression)) >= count, expression, PATIENCE_S)


def backfill(folder: Path, openmetrics: Path) -> None:
    """Stores past samples for a Prometheus that is then started in the folder."""
    require()
    command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", str(openmetrics), str(folder / "data")]
    subprocess.run(command, check=True, capture_output=True)


def _configuration(jobs: Mapping[str, Sequence[str]], rule_files: Sequence[Path]) -> str:
    """JSON is YAML."""
    scrapes = [{"job_name": name, "static_configs": [{"targets": list(targets)}]} for name, targets in jobs.items()]
    pace = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    return json.dumps({"global": pace, "scrape_configs": scrapes, "rule_files": [str(path) for path in rule_files]})


@contextmanager
def running(
    folder: Path,
    jobs: Optional[Mapping[str, Sequence[str]]] = None,
    *,
    rule_files: Sequence[Path] = (),
    prefix: str = "",
    flags: Sequence[str] = (),
) -> Iterator[Prometheus]:
    """Scrapes each job's targets ("127.0.0.1:PORT") every second. prefix is a path to serve under, as "/prom"."""
    require()
    folder.mkdir(parents=True, exist_ok=True)
    config, log = folder / "prometheus.yml", folder / "prometheus.log"
    config.write_text(_configuration(jobs or {}, rule_files))
    command = [
        "prometheus",
        f"--config.file={config}",
        f"--storage.tsdb.path={folder / 'data'}",
        "--storage.tsdb.retention.time=100y",
        "--web.listen-address=127.0.0.1:0",
        f"--web.route-prefix={prefix or '/'}",
        *flags,
    ]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:

        def port() -> Optional[str]:
            text = log.read_text()
            assert process.poll() is None, text
            listening = re.search(r'msg="Listening on" address=127\.0\.0\.1:(\d+)', text)
            return listening[1] if listening and "Server is ready" in text else None

        try:
            wait_for(port, "Prometheus to start", PATIENCE_S)
            yield Prometheus(f"http://127.0.0.1:{port()}{prefix}", process.pid)
        finally:
            process.kill()
