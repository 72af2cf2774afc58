"""An admission webhook that makes the real API server slow to write one namespace's Leases."""

import base64
import contextlib
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .sandbox import Sandbox

_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


class SlowWebhook(ThreadingHTTPServer):
    """Allows every write, after `delay` seconds. It lasts as long as the sandbox."""

    request_queue_size = 128

    def __init__(self, box: Sandbox) -> None:
        super().__init__(("127.0.0.1", 0), _Review)
        self.delay = 0.0
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(box.cluster.serving.cert, box.cluster.serving.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, daemon=True).start()
        box.callback(self.server_close)
        box.callback(self.shutdown)
        leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}
        webhook = {
            "name": "slow.example.com",
            "clientConfig": {
                "url": f"https://127.0.0.1:{self.server_port}",
                "caBundle": base64.b64encode(box.cluster.ca.cert.read_bytes()).decode(),
            },
            "rules": [{**leases, "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": box.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }
        metadata = {"name": box.namespace}
        box.admin.post(_CONFIGURATIONS, {"metadata": metadata, "webhooks": [webhook]})
        box.callback(box.admin.delete, f"{_CONFIGURATIONS}/{box.namespace}")


class _Review(BaseHTTPRequestHandler):
    server: SlowWebhook
    protocol_version = "HTTP/1.1"

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # the API server hangs up when its client does
            super().handle()

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
        body = json.dumps(review).encode()
        time.sleep(self.server.delay)
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
        self.wfile.write(head % len(body) + body)
