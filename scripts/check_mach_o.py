"""Checks what can be known of a macOS build without running it. Usage: check_mach_o.py arm64|x86_64 FILE"""

import hashlib
import struct
import sys
from pathlib import Path
from typing import Iterator

MAGIC, EXECUTABLE, HEADER_SIZE = 0xFEEDFACF, 2, 32
CPUS = {"arm64": 0x0100000C, "x86_64": 0x01000007}
LIBRARY_COMMANDS = {0xC, 0x20, 0x80000018, 0x8000001F, 0x80000023}
CODE_SIGNATURE, BUILD_VERSION = 0x1D, 0x32
CODE_DIRECTORY, SHA_256 = 0xFADE0C02, 2
OLDEST_MACOS = 11


def load_commands(image: bytes) -> Iterator[tuple[int, bytes]]:
    at = HEADER_SIZE
    for _ in range(struct.unpack_from("<I", image, 16)[0]):
        kind, size = struct.unpack_from("<II", image, at)
        yield kind, image[at:][:size]
        at += size


def library_name(command: bytes) -> str:
    return command[struct.unpack_from("<I", command, 8)[0] :].split(b"\0")[0].decode()


def signature_holds(image: bytes, command: bytes) -> bool:
    """Whether it has the hash of every page before it. Apple silicon kills a program that fails this."""
    start = struct.unpack_from("<I", command, 8)[0]
    for slot in range(struct.unpack_from(">I", image, start + 8)[0]):
        at = start + struct.unpack_from(">I", image, start + 16 + 8 * slot)[0]
        if struct.unpack_from(">I", image, at)[0] != CODE_DIRECTORY:
            continue
        hashes, count, limit, size, kind, page_bits = struct.unpack_from(">I8xIIBBxB", image, at + 16)
        pages = [image[page : min(page + (1 << page_bits), limit)] for page in range(0, limit, 1 << page_bits)]
        expected = b"".join(hashlib.sha256(page).digest() for page in pages)
        return bool(kind == SHA_256 and limit == start and image[at + hashes :][: count * size] == expected)
    return False


def faults(architecture: str, image: bytes) -> Iterator[str]:
    if len(image) < HEADER_SIZE or struct.unpack_from("<II4xI", image) != (MAGIC, CPUS[architecture], EXECUTABLE):
        yield f"it is not a Mach-O program for {architecture}"
        return
    commands = list(load_commands(image))
    libraries = [library_name(command) for kind, command in commands if kind in LIBRARY_COMMANDS]
    versions = [struct.unpack_from("<I", command, 12)[0] >> 16 for kind, command in commands if kind == BUILD_VERSION]
    signatures = [command for kind, command in commands if kind == CODE_SIGNATURE]
    if libraries != ["/usr/lib/libSystem.B.dylib"]:
        yield f"it should need only libSystem, and needs {libraries}"
    if versions != [OLDEST_MACOS]:
        yield f"it should start on macOS {OLDEST_MACOS}, and asks for {versions}"
    if architecture == "arm64" and not signatures:
        yield "it is not signed"
    if not all(signature_holds(image, signature) for signature in signatures):
        yield "its signature does not match its contents"


if __name__ == "__main__":
    found = list(faults(sys.argv[1], Path(sys.argv[2]).read_bytes()))
    if found:
        sys.exit("\n".join(f"{sys.argv[2]}: {fault}" for fault in found))
    print(f"{sys.argv[2]}: {sys.argv[1]}, for macOS {OLDEST_MACOS} and later, needs only libSystem")
