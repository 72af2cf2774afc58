"""Follows every container's log in a namespace, because a pod's log is deleted with it."""

import contextlib
import http.client
import itertools
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from harness import Client, Json, eventually

PATIENCE = 120.0  # seconds; a busy kubelet is slow


@dataclass(frozen=True, order=True)
class Line:
    time: float  # by the node's clock; 0 unless the line is JSON
    pod: str
    container: str
    message: str
    token: int


class Journal:
    def __init__(self, api: Client, namespace: str) -> None:
        self.pods: dict[str, Json] = {}
        self._api = api
        self._path = f"/api/v1/namespaces/{namespace}/pods"
        self._lines: set[Line] = set()  # a log may be read twice around a restart
        self.connect()

    def connect(self) -> None:
        """Reads every log from its start. Call it again after a fault that may break streams."""
        threading.Thread(target=self._watch, daemon=True).start()

    def lines(self, message: str = "", pod: str = "", container: str = "app") -> list[Line]:
        """Oldest first."""
        return sorted(
            line
            for line in self._lines.copy()
            if message in line.message and pod in ("", line.pod) and line.container == container
        )

    def wait_for(self, message: str, pod: str = "", container: str = "app") -> Line:
        what = f"{message!r} from {pod or 'any pod'}'s {container}"
        return eventually(lambda: self.lines(message, pod, container), what, PATIENCE)[0]

    def work(self, pod: str = "") -> list[Line]:
        return [line for line in self.lines("work", pod) if line.token]

    def next_term(self, token: int = 0) -> Line:
        """The first work under a later token."""
        later = eventually(
            lambda: [line for line in self.work() if line.token > token], "a new term", PATIENCE
        )
        return later[0]

    def check(self) -> None:
        """No pod worked once a later term had begun."""
        for earlier, later in itertools.pairwise(self.work()):
            same_term = (earlier.pod, earlier.token) == (later.pod, later.token)
            assert same_term or earlier.token < later.token, f"overlap: {earlier}, then {later}"

    def story(self) -> str:
        """Everything but the middle of each run of work."""
        runs = itertools.groupby(sorted(self._lines.copy()), lambda x: (x.pod, x.message, x.token))
        kept = (line for _, group in runs for run in [list(group)] for line in {run[0], run[-1]})
        return "\n".join(f"{x.time:.3f} {x.pod}/{x.container} {x.message}" for x in sorted(kept))

    def _stream(self, path: str) -> Iterator[bytes]:
        """Ends quietly when the proxy stops."""
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            self._api.send("GET", self._path + path, timeout=600) as call,
        ):
            yield from call.response

    def _watch(self) -> None:
        followed = set()
        # From the cache as it is: waiting for a fresh one can time out, and the namespace is new.
        for text in self._stream("?watch=true&resourceVersion=0"):
            event = json.loads(text)
            assert event["type"] != "ERROR", event
            pod = event["object"]
            name, status = pod["metadata"]["name"], pod["status"]
            self.pods[name] = pod
            if event["type"] == "DELETED":
                del self.pods[name]
            for run in status.get("initContainerStatuses", []) + status.get(
                "containerStatuses", []
            ):
                if run.get("containerID") and run["containerID"] not in followed:
                    followed.add(run["containerID"])
                    threading.Thread(
                        target=self._follow, args=(name, run["name"]), daemon=True
                    ).start()

    def _follow(self, pod: str, container: str) -> None:
        for text in self._stream(f"/{pod}/log?container={container}&follow=true"):
            try:
                record = json.loads(text)
                time = datetime.fromisoformat(record.pop("time")).timestamp()
            except (ValueError, KeyError):
                self._lines.add(Line(0, pod, container, text.decode().strip(), 0))
            else:
                token = int(record.pop("token", 0))
                message = " ".join(map(str, record.values()))
                self._lines.add(Line(time, pod, container, message, token))
