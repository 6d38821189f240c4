"""What it costs to watch one job of 2,000 threads at a 1 s refresh.

The figure is gpuwhy's whole CPU time, with one scripted GPU, over a span that includes a reading of every thread.
"""

import subprocess
import time
from pathlib import Path

from bench.measure import cpu_seconds, peak_mib, print_table
from support import product
from support.driver import Driver
from support.stage import SLEEP, SPIN, Stage, Works, duty, ticking

SETTLE_S, SPAN_S = 3, 21
JOBS: dict[str, Works] = {
    "1,999 asleep, 1 spinning": [1998 * SLEEP, SPIN],
    "1,960 asleep, 40 at work in turn": [1959 * SLEEP, 40 * duty(2)],
    "all waking twice a second": 1999 * ticking(500),
}


def watch(folder: Path, threads: Works) -> list[str]:
    driver = Driver(folder)
    with Stage(folder) as stage:
        driver.gpus[0].busy().add_process(stage.start(threads=threads).pid)
        command = [str(product.GPUWHY), "--json", "--interval", "1s", "--for", f"{SETTLE_S + SPAN_S + 1}s"]
        with subprocess.Popen(command, env=product.environment(driver.env), stdout=subprocess.DEVNULL) as monitor:
            time.sleep(SETTLE_S)
            before = cpu_seconds(monitor.pid)
            time.sleep(SPAN_S)
            share = (cpu_seconds(monitor.pid) - before) / SPAN_S
            return [f"{100 * share:.2f}%", f"{peak_mib(monitor.pid):.1f} MiB"]


def run(folder: Path) -> None:
    rows = [[name, *watch(folder, threads)] for name, threads in JOBS.items()]
    print_table(["The job's threads", "Of one core", "Peak memory"], rows)
