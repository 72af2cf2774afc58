"""Pods on an API server that has no kubelet: the test writes their status itself."""

from .api import Json
from .sandbox import Sandbox

_TIME = "2024-01-01T00:00:00Z"
RUNNING: Json = {"running": {"startedAt": _TIME}}
CRASH_LOOPING: Json = {"waiting": {"reason": "CrashLoopBackOff"}}


def exited(code: int) -> Json:
    return {"terminated": {"exitCode": code, "startedAt": _TIME, "finishedAt": _TIME}}


class Pod:
    """Has a leasehold container and `apps`, all running at first. `clients` get LEASEHOLD_URL."""

    def __init__(
        self,
        box: Sandbox,
        name: str,
        *,
        apps: tuple[str, ...] = ("app",),
        native: bool = True,
        restart_policy: str = "Always",
        clients: tuple[str, ...] = (),
        node: str = "node",
    ) -> None:
        self.flag = f"--pod={box.namespace}/{name}"
        self.path = f"{box.core}/pods/{name}"
        self._admin = box.admin
        own = {"name": "leasehold", "image": "leasehold", "args": ["run", self.flag]}
        url = [{"name": "LEASEHOLD_URL", "value": "http://127.0.0.1:4040"}]
        containers = [
            {"name": app, "image": "app", "env": url if app in clients else []} for app in apps
        ]
        spec = {
            "nodeName": node,  # a Pod with no node is deleted at once, without grace
            "serviceAccountName": "app",
            "restartPolicy": restart_policy,
            "initContainers": [{**own, "restartPolicy": "Always"}] if native else [],
            "containers": containers if native else [*containers, own],
        }
        self._admin.post(f"{box.core}/pods", {"metadata": {"name": name}, "spec": spec})
        self._apps = {app: _status(app, RUNNING, 0) for app in apps}
        self._own = [_status("leasehold", RUNNING, 0)]
        self._native = native
        self._publish()

    def set_app(self, state: Json, restarts: int = 0, name: str = "app") -> None:
        self._apps[name] = _status(name, state, restarts)
        self._publish()

    def _publish(self) -> None:
        self.set_status(
            phase="Running",
            initContainerStatuses=self._own if self._native else [],
            containerStatuses=[*self._apps.values(), *([] if self._native else self._own)],
        )

    def set_status(self, **fields: object) -> None:
        self._admin.patch(f"{self.path}/status", {"status": fields})

    def set_ready(self, ready: bool) -> None:
        self.set_status(conditions=[{"type": "Ready", "status": str(ready)}])

    def delete(self, grace: int) -> None:
        self._admin.delete(self.path, {"gracePeriodSeconds": grace})

    def labels(self) -> Json:
        labels: Json = self._admin.get(self.path)["metadata"].get("labels", {})
        return labels


def _status(name: str, state: Json, restarts: int) -> Json:
    running = "running" in state
    return {
        "name": name,
        "image": name,
        "imageID": name,
        "containerID": f"test://{name}-{restarts}",
        "state": state,
        "restartCount": restarts,
        "ready": running,
        "started": running,
    }
