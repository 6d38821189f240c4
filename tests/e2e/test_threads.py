"""Every thread at once, in real time and at the fastest pace. This is what `make sanitize-threads` most wants."""

import random
import time

from support import product
from support.agent import agent
from support.driver import GPU_IS_LOST, H100, H100_MIG, UNKNOWN, Driver
from support.drmtree import arc, radeon
from support.proctree import Tree
from support.waiting import wait_for

STORM_S = 8


def test_the_agent_and_its_clients_ride_out_a_storm_of_faults(tmp_path):
    chance, tree, log = random.Random(1), Tree(tmp_path), tmp_path / "kern.log"
    driver = Driver(tmp_path, H100, H100_MIG, count=3)
    cards = [radeon(tree), arc(tree)]
    for pid, (gpu, card) in enumerate(zip(driver.gpus, cards), start=200):
        gpu.busy().add_process(tree.process(pid, "python train.py", cpu_pct=50).pid)
        card.client(pid, "drm-engine-compute: 5 ns", "drm-memory-vram: 4 MiB")
    log.touch()
    blows = [
        lambda gpu: gpu.hang(),
        lambda gpu: gpu.slow(0.03),
        lambda gpu: gpu.fail(chance.choice((GPU_IS_LOST, UNKNOWN))),
        lambda gpu: driver.reload(),
        lambda gpu: chance.choice(cards).files({"power/runtime_status": chance.choice(("active", "suspended"))}),
        lambda gpu: log.write_text(f"NVRM: Xid (PCI:{gpu.pci[:-2]}): 13, pid={chance.randrange(9999)}, name=a\n"),
        *[lambda gpu: gpu.heal()] * 4,
    ]
    sources = ("--interval", "50ms", "--sysroot", tree.root, "--kernel-log", log)
    outputs = ("--record", tmp_path / "recordings", "--rotate-size", "64K", "--out", tmp_path / "out")

    with tree.running(), agent(*sources, *outputs, env=driver.env) as node:
        end = time.monotonic() + STORM_S
        while time.monotonic() < end:
            chance.choice(blows)(chance.choice(driver.gpus))
            assert node.get(chance.choice(("/metrics", "/v1/snapshot", "/v1/history"))).status == 200
            time.sleep(0.05)
        assert len(product.report("--agent", node.address)["gpus"]) == 8

        for gpu in driver.gpus:
            gpu.heal()
        for card in cards:
            card.files({"power/runtime_status": "active"})
        wait_for(lambda: [gpu["state"] for gpu in node.report()["gpus"]] == ["ok"] * 8, "every GPU to recover")
    assert len(product.report("explain", *sorted((tmp_path / "recordings").iterdir()))["gpus"]) == 8
