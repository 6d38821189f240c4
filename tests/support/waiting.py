"""Waits for what another process will do."""

import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")
PATIENCE = 60


def wait_for(condition: Callable[[], Optional[T]], what: str, patience: float = PATIENCE) -> T:
    """The condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
