"""A small Kubernetes API client, and the kubeconfig that says the same to other programs."""

import http.client
import json
import ssl
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .process import PATIENCE

Json = dict[str, Any]

_LONGEST_IDLE = 60  # seconds; the API server hangs up after 90


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


@dataclass(frozen=True)
class Credentials:
    server: str
    ca: Path
    token: str
    namespace: str = "default"

    def kubeconfig(self) -> Json:
        cluster = {"server": self.server, "certificate-authority": str(self.ca)}
        context = {"cluster": "test", "user": "test", "namespace": self.namespace}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": context}],
        }

    def write_kubeconfig(self, path: Path) -> Path:
        path.write_text(json.dumps(self.kubeconfig()))
        return path


class Api:
    """Keeps one connection for each thread. Any status from 400 up raises ApiError."""

    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self._tls = ssl.create_default_context(cafile=credentials.ca)
        self._local = threading.local()

    def connect(self) -> http.client.HTTPSConnection:
        address = urlsplit(self.credentials.server).netloc
        return http.client.HTTPSConnection(address, context=self._tls, timeout=PATIENCE)

    def request(self, method: str, path: str, body: Json | None = None) -> bytes:
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {
            "Authorization": f"Bearer {self.credentials.token}",
            "Content-Type": f"application/{kind}",
        }
        # Taken out while in use, so that a failure discards it.
        connection, used = vars(self._local).pop("idle", (self.connect(), 0.0))
        if time.monotonic() - used > _LONGEST_IDLE:
            connection.close()  # the request opens it again
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        data: bytes = response.read()
        self._local.idle = connection, time.monotonic()
        if response.status >= 400:
            raise ApiError(response.status, data.decode())
        return data

    def _json(self, method: str, path: str, body: Json | None = None) -> Json:
        result: Json = json.loads(self.request(method, path, body))
        return result

    def get(self, path: str) -> Json:
        return self._json("GET", path)

    def find(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def post(self, path: str, body: Json) -> Json:
        return self._json("POST", path, body)

    def put(self, path: str, body: Json) -> Json:
        return self._json("PUT", path, body)

    def patch(self, path: str, body: Json) -> Json:
        return self._json("PATCH", path, body)

    def delete(self, path: str, options: Json | None = None) -> Json:
        return self._json("DELETE", path, options)
