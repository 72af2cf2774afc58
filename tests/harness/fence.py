"""Pods with tokens of their own, writing through the chart's admission fence."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .api import Api, ApiError, Json
from .sandbox import Sandbox
from .sidecar import Sidecar

LABEL = "example.com/role"
CONFIG_MAPS = [{"apiGroups": [""], "resources": ["configmaps"]}]


def fence_values(rules: list[Json] = CONFIG_MAPS, **fence: object) -> Json:
    return {
        "admissionFence": {"enabled": True, "rules": rules, **fence},
        "serviceAccount": {"name": "app"},
    }


def refusal(write: Callable[..., object], *args: object) -> str | None:
    """The policy's message, or None if the write went through."""
    try:
        write(*args)
    except ApiError as error:
        if "ValidatingAdmissionPolicy" not in str(error):
            raise
        return str(error)
    return None


def write(api: Api, core: str) -> str | None:
    return refusal(api.post, f"{core}/configmaps", {"metadata": {"generateName": "work-"}})


class Pod:
    """A Pod object, and the token that its containers would share."""

    def __init__(self, box: Sandbox, name: str) -> None:
        self.box = box
        self.name = name
        self.path = f"{box.core}/pods/{name}"
        spec = {"serviceAccountName": "app", "containers": [{"name": "app", "image": "app"}]}
        metadata = {"name": name, "labels": {"app": "x", LABEL: "leader"}}
        box.admin.post(f"{box.core}/pods", {"metadata": metadata, "spec": spec})
        self.credentials = replace(box.credentials, token=box.token(pod=name))
        self.api = box.api_as(self.credentials.token)

    def sidecar(self, *flags: str, **options: Any) -> Sidecar:
        flags = ("--admission-fence=true", *flags)
        return self.box.sidecar(self.name, *flags, credentials=self.credentials, **options)

    def write(self) -> str | None:
        return write(self.api, self.box.core)
