"""The CNCF's registry on loopback, from Debian's docker-registry package."""

import contextlib
import json
import socket
from collections.abc import Iterator
from pathlib import Path

from harness import Json, clean_env, eventually, free_port, spawn
from harness.process import kill


@contextlib.contextmanager
def serve(home: Path, tls: Json | None = None, auth: Json | None = None) -> Iterator[int]:
    """Yields its port."""
    port = free_port()
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(home / "registry")}},
        "http": {"addr": f"127.0.0.1:{port}", "tls": tls},
        **({"auth": auth} if auth else {}),
    }
    (home / "registry.yml").write_text(json.dumps(config))
    log = home / "registry.log"
    process = spawn(["docker-registry", "serve", home / "registry.yml"], clean_env(home), log)

    def listening() -> bool:
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listening, "the registry")
        yield port
    finally:
        kill(process)
