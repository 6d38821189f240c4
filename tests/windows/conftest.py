from pathlib import Path
from typing import Iterator

import pytest

from support import wine
from support.cards import RTX_4090
from support.driver import Driver


@pytest.fixture(scope="session", autouse=True)
def windows() -> Iterator[None]:
    with wine.booted():
        yield


@pytest.fixture
def driver(tmp_path: Path) -> Iterator[Driver]:
    """One card, behind an nvml.dll in System32."""
    with wine.installed("nvml.dll"):
        yield Driver(tmp_path, RTX_4090, library=None)
