"""A server on loopback that answers with whatever bytes a test gives it."""

import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Callable, Iterator, Optional


def reply(body: bytes, status: int = 200) -> bytes:
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


def certificate(folder: Path) -> Path:
    """A self-signed one for 127.0.0.1, in a file that holds its key too."""
    path = folder / "server.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test".split()
    # Wine compares only names, not addresses.
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:127.0.0.1"]
    subprocess.run([*make, *names, "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


@contextmanager
def serving(answer: Callable[[str], bytes], pem: Optional[Path] = None) -> Iterator[str]:
    """Gives "127.0.0.1:PORT". answer takes a request's head. With pem, it speaks TLS."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with suppress(OSError):
                head = b"".join(iter(lambda: self.rfile.readline().replace(b"\r\n", b"\n") or b"\n", b"\n"))
                self.wfile.write(answer(head.decode()))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
