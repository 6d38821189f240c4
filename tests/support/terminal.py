"""Runs a program in a pseudo-terminal, and reads its screen through a terminal emulator."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import tempfile
import termios
import time
from typing import Any, Callable, Mapping, Optional, Sequence

import pyte

from support.product import GPUWHY, environment

UP, DOWN, RIGHT, LEFT = "\033[A", "\033[B", "\033[C", "\033[D"
HOME, END, PAGE_UP, PAGE_DOWN = "\033[H", "\033[F", "\033[5~", "\033[6~"
ESCAPE, ENTER, TAB, BACK_TAB, BACKSPACE = "\033", "\r", "\t", "\033[Z", "\x7f"
CTRL_C, CTRL_L, CTRL_Z = "\x03", "\x0c", "\x1a"

TAKE_SCREEN, RETURN_SCREEN = b"\033[?1049h", b"\033[?1049l"
PATIENCE_S = 30.0


def click(x: int, y: int, button: int = 0) -> str:
    """Presses and releases a mouse button on a cell, counted from 0."""
    return f"\033[<{button};{x + 1};{y + 1}M\033[<{button};{x + 1};{y + 1}m"


def wheel(x: int, y: int, down: bool = True) -> str:
    return f"\033[<{65 if down else 64};{x + 1};{y + 1}M"


def _take_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    """gpuwhy, or another program, on a terminal of its own. Use it in a with statement."""

    def __init__(
        self,
        *args: object,
        size: tuple[int, int] = (80, 24),
        env: Optional[Mapping[str, str]] = None,
        program: Sequence[object] = (GPUWHY,),
    ) -> None:
        self._state = tempfile.TemporaryDirectory()
        self.screen: Any = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.output = bytearray()
        self.fd, self._far_end = os.openpty()
        self._set_size(*size)
        self.modes_at_start = self.modes()
        own = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "NO_COLOR": "", "COLORFGBG": ""}
        self.process = subprocess.Popen(
            [*map(str, program), *map(str, args)],
            env=environment({**own, "XDG_STATE_HOME": self._state.name, **(env or {})}),
            stdin=self._far_end,
            stdout=self._far_end,
            stderr=self._far_end,
            start_new_session=True,
            preexec_fn=_take_terminal,
        )

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *error: object) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.hang_up()
        self._state.cleanup()

    def _set_size(self, columns: int, rows: int) -> None:
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def resize(self, columns: int, rows: int) -> None:
        self.screen.resize(rows, columns)
        self._set_size(columns, rows)

    def hang_up(self) -> None:
        """Closes the terminal, as a dropped connection does."""
        if self.fd >= 0:
            os.close(self.fd)
            os.close(self._far_end)
        self.fd = -1

    def modes(self) -> list[Any]:
        return termios.tcgetattr(self.fd)

    def press(self, *keys: str) -> None:
        for key in keys:
            os.write(self.fd, key.encode())

    def read(self, wait_s: float = 0.0, emulate: bool = True) -> int:
        """Takes what has been written, waiting at most wait_s for the first of it. Returns the count of bytes."""
        data = b""
        while len(data) < 1 << 18 and select.select([self.fd], [], [], 0.005 if data else wait_s)[0]:
            data += os.read(self.fd, 1 << 16)
        self.output += data
        if emulate:
            self._stream.feed(data)
        return len(data)

    def watch(self, seconds: float) -> int:
        """Reads for that long, and returns the count of bytes."""
        before, deadline = len(self.output), time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.read(max(0.0, deadline - time.monotonic()))
        return len(self.output) - before

    @property
    def lines(self) -> list[str]:
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return ["".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def find(self, text: str) -> tuple[int, int]:
        """The column and row of the first place that shows text, in a row of narrow characters."""
        return next((line.index(text), y) for y, line in enumerate(self.lines) if text in line)

    def wait_until(self, condition: Callable[[], object], what: str = "the condition") -> None:
        deadline = time.monotonic() + PATIENCE_S
        self.read()
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain for {what}:\n{self.text}"
            self.read(0.05)

    def wait_for(self, *texts: str) -> None:
        self.wait_until(lambda: all(text in self.text for text in texts), repr(texts))

    def wait_gone(self, text: str) -> None:
        self.wait_until(lambda: text not in self.text, f"{text!r} to go")

    def wait_for_exit(self) -> int:
        self.wait_until(lambda: self.process.poll() is not None, "it to exit")
        self.read()
        return self.process.returncode

    def is_restored(self) -> bool:
        """Whether the terminal is as a shell needs it: its modes, its own screen, a cursor and no mouse reports."""
        pairs = [(TAKE_SCREEN, RETURN_SCREEN), (b"\033[?25l", b"\033[?25h"), (b"\033[?1000h", b"\033[?1000l")]
        undone = all(self.output.rfind(off) >= self.output.rfind(on) for on, off in pairs)
        return undone and self.modes() == self.modes_at_start
