"""Keeps a made-up machine moving while the program watches it."""

import threading
from contextlib import contextmanager
from typing import Callable, Iterator


@contextmanager
def repeating(step: Callable[[], None], every: float) -> Iterator[None]:
    """Calls step on another thread, that many seconds apart, until the block ends."""
    done = threading.Event()

    def keep_up() -> None:
        while not done.wait(every):
            step()

    thread = threading.Thread(target=keep_up)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
