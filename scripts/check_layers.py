"""Holds the includes in src/ to the "may use" table of docs/architecture.md, and platform headers to their folders."""

import re
import sys
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parent.parent
# The tracer runs inside the job, without the rest of the program.
MAY_CALL_THE_PLATFORM = ("os/", "sources/", "trace/inject/")
PLATFORM_HEADER = re.compile(
    r"(sys|linux|mach|netinet|arpa)/.*|(unistd|fcntl|pthread|dlfcn|poll|dirent|termios|win.*)\.h"
)


def table() -> dict[str, set[str]]:
    rows = re.findall(r"^\| `src/(\w+)` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    everything = {folder for folder, _ in rows}
    return {folder: everything if uses == "all" else {folder, *uses.split(", ")} for folder, uses in rows}


def faults_in(name: str, text: str, may_use: dict[str, set[str]]) -> Iterator[str]:
    folder = name.split("/")[0]
    if folder not in may_use:
        yield "its folder is not in the table"
        return
    for used in re.findall(r'^#include "(\w+)/', text, re.MULTILINE):
        if used not in may_use[folder]:
            yield f"{folder} may not use {used}"
    for header in re.findall(r"^#include <(.*)>", text, re.MULTILINE):
        if PLATFORM_HEADER.fullmatch(header) and not name.startswith(MAY_CALL_THE_PLATFORM):
            yield f"<{header}> belongs in src/os"


def main() -> int:
    may_use, source = table(), ROOT / "src"
    faults = [
        f"{path.relative_to(ROOT)}: {fault}"
        for path in sorted(source.rglob("*.[ch]"))
        for fault in faults_in(path.relative_to(source).as_posix(), path.read_text(), may_use)
    ]
    print("\n".join(faults), end="\n" if faults else "", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
