"""Pods as a real API server admits them."""

from harness import Json, Sandbox, eventually


def admitted(
    box: Sandbox, labels: Json, spec: Json, namespace: str = "", annotations: Json | None = None
) -> Json:
    """The Pod spec as the API server would store it."""
    pod = {"metadata": {"name": "pod", "labels": labels, "annotations": annotations}, "spec": spec}
    path = f"/api/v1/namespaces/{namespace or box.namespace}/pods?dryRun=All"
    stored: Json = box.admin.post(path, pod)["spec"]
    return stored


def injected(box: Sandbox, labels: Json, spec: Json) -> Json:
    def with_sidecar() -> Json | None:
        result = admitted(box, labels, spec)
        names = [container["name"] for container in result.get("initContainers", [])]
        return result if "leasehold" in names else None

    return eventually(with_sidecar, "the policy to take effect", interval=0.2)
