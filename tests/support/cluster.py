"""Simulated nodes as dcgm-exporter shows them: served over HTTP, or written out as a Prometheus's past."""

import http.server
import math
import random
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterator, Mapping, Optional, Sequence

Readings = dict[str, float]
NO_SERIES = math.nan

# dcgm-exporter's default metrics, for an H100 that trains. Names lack their DCGM_FI_.
TRAINING: Readings = {
    "DEV_SM_CLOCK": 1900,
    "DEV_MEM_CLOCK": 2619,
    "DEV_GPU_TEMP": 62,
    "DEV_MEMORY_TEMP": 68,
    "DEV_POWER_USAGE": 620,
    "DEV_TOTAL_ENERGY_CONSUMPTION": 5e12,
    "DEV_GPU_UTIL": 98,
    "DEV_MEM_COPY_UTIL": 45,
    "DEV_ENC_UTIL": 0,
    "DEV_DEC_UTIL": 0,
    "DEV_FB_FREE": 10000,
    "DEV_FB_USED": 71000,
    "DEV_FB_RESERVED": 559,
    "DEV_XID_ERRORS": 0,
    "DEV_PCIE_REPLAY_COUNTER": 3,
    "DEV_CORRECTABLE_REMAPPED_ROWS": 0,
    "DEV_UNCORRECTABLE_REMAPPED_ROWS": 0,
    "DEV_ROW_REMAP_FAILURE": 0,
    "DEV_VGPU_LICENSE_STATUS": 0,
    "DEV_NVLINK_BANDWIDTH_TOTAL": 90000,
    "PROF_GR_ENGINE_ACTIVE": 0.97,
    "PROF_PIPE_TENSOR_ACTIVE": 0.55,
    "PROF_DRAM_ACTIVE": 0.35,
    "PROF_PCIE_TX_BYTES": 2e8,
    "PROF_PCIE_RX_BYTES": 9e8,
}
NOISE = {"DEV_SM_CLOCK": 30, "DEV_GPU_TEMP": 2, "DEV_POWER_USAGE": 20, "DEV_GPU_UTIL": 2, "DEV_MEM_COPY_UTIL": 4}


@dataclass
class Node:
    name: str
    gpus: int = 8
    labels: Mapping[str, str] = field(default_factory=dict)
    # A GPU's readings that differ from TRAINING, by its index and the seconds ago; None when it has no sample.
    change: Callable[[int, int], Optional[Readings]] = lambda gpu, ago: {}
    host_label: str = "Hostname"

    def labels_of(self, gpu: int, **more: str) -> str:
        labels = {
            "gpu": str(gpu),
            "UUID": f"GPU-{self.name:0>28}-{gpu:07}",
            "pci_bus_id": f"00000000:{0x18 + 0x10 * gpu:02X}:00.0",
            "device": f"nvidia{gpu}",
            "modelName": "NVIDIA H100 80GB HBM3",
            self.host_label: self.name,
            "DCGM_FI_DRIVER_VERSION": "570.124.06",
            **more,
            **self.labels,
        }
        return ",".join(f'{name}="{value}"' for name, value in labels.items() if value)

    def scrape(self) -> str:
        readings = [{**TRAINING, **(self.change(gpu, 0) or {})} for gpu in range(self.gpus)]
        return "".join(
            f"DCGM_FI_{name}{{{self.labels_of(gpu)}}} {readings[gpu][name]}\n"
            for name in readings[0]
            for gpu in range(self.gpus)
        )


def write_past(path: Path, nodes: Sequence[Node], end: int, span: int = 360, more: str = "") -> Path:
    """Writes OpenMetrics: a scrape of each node every 30 s until end, with noise, and then more."""
    noise = random.Random(1)
    with path.open("w") as out:
        for node in nodes:
            for gpu in range(node.gpus):
                labels = node.labels_of(gpu, instance=f"{node.name}:9400", job="dcgm-exporter")
                changes = [(end - ago, node.change(gpu, ago)) for ago in range(span, -1, -30)]
                scrapes = [(ts, {**TRAINING, **change}) for ts, change in changes if change is not None]
                for name in scrapes[0][1]:
                    head, spread = f"DCGM_FI_{name}{{{labels}}} ", NOISE.get(name, 0)
                    for ts, value in ((ts, readings[name]) for ts, readings in scrapes):
                        if math.isnan(value):
                            continue
                        if name == "DEV_XID_ERRORS":  # its value is a label too, so each code is a series
                            head = f'DCGM_FI_{name}{{{labels},err_code="{value:.0f}"}} '
                        out.write(f"{head}{max(0, value - round(spread * noise.random()))} {ts}\n")
        out.write(more + "# EOF\n")
    return path


Answer = tuple[int, bytes]


@contextmanager
def serving(answer: Callable[[http.server.BaseHTTPRequestHandler], Answer]) -> Iterator[http.server.HTTPServer]:
    """A server on loopback whose every reply is answer's."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, body = answer(self)
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 2048

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def address(server: http.server.HTTPServer) -> str:
    return f"127.0.0.1:{server.server_port}"
