"""A forward proxy that speaks HTTP CONNECT (plain or over TLS) or SOCKS5."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading

from .pki import KeyPair


class Proxy(socketserver.ThreadingTCPServer):
    """Whatever is asked for, it connects to one loopback port; with none, it refuses."""

    daemon_threads = True

    def __init__(self, scheme: str, upstream_port: int | None, serving: KeyPair) -> None:
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.scheme = scheme
        self.upstream_port = upstream_port
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"{scheme}://{self.address}"
        self.connections = 0
        self.targets: list[str] = []
        self.logins: list[str] = []  # a Proxy-Authorization value, or SOCKS' user:password
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(serving.cert, serving.key)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Tunnel(socketserver.BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        self.server.connections += 1
        if self.server.upstream_port is None:
            return
        with contextlib.suppress(OSError):
            if self.server.scheme == "https":
                self.request = self.server.tls.wrap_socket(self.request, server_side=True)
            greet = self._socks if self.server.scheme == "socks5" else self._connect
            self.server.targets.append(greet())
            upstream = socket.create_connection(("127.0.0.1", self.server.upstream_port))
            with self.request, upstream:
                self._pump(upstream)

    def _read(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (more := self.request.recv(count - len(data))):
                raise ConnectionAbortedError
            data += more
        return data

    def _read_counted(self) -> bytes:
        return self._read(self._read(1)[0])

    def _connect(self) -> str:
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += self._read(1)
        request, *headers = head.decode().splitlines()
        for name, _, value in (header.partition(": ") for header in headers):
            if name.lower() == "proxy-authorization":
                self.server.logins.append(value)
        self.request.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return request.split()[1]

    def _socks(self) -> str:
        self._read(1)
        if 2 in self._read_counted():  # user name and password, RFC 1929
            self.request.sendall(b"\5\2")
            self._read(1)
            user, password = self._read_counted(), self._read_counted()
            self.server.logins.append(f"{user.decode()}:{password.decode()}")
            self.request.sendall(b"\1\0")
        else:
            self.request.sendall(b"\5\0")
        kind = self._read(4)[3]
        if kind == 3:
            host = self._read_counted().decode()
        elif kind == 1:
            host = socket.inet_ntop(socket.AF_INET, self._read(4))
        else:
            host = socket.inet_ntop(socket.AF_INET6, self._read(16))
        port = int.from_bytes(self._read(2))
        self.request.sendall(b"\5\0\0\1" + bytes(6))
        return f"{host}:{port}"

    def _pump(self, upstream: socket.socket) -> None:
        peer = {self.request: upstream, upstream: self.request}
        while True:
            for source in select.select(list(peer), [], [])[0]:
                if not (data := source.recv(1 << 16)):
                    return
                peer[source].sendall(data)
