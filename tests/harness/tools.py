"""What deploy tools, restores and people do to a Lease, with the real kubectl where it serves."""

import json
import subprocess

from .api import ApiError, Json
from .process import PATIENCE, clean_env
from .sandbox import Sandbox


def kubectl(box: Sandbox, *args: str, body: Json | None = None) -> None:
    subprocess.run(
        ["kubectl", f"--kubeconfig={box.cluster.kubeconfig}", "-n", box.namespace, *args],
        env=clean_env(box.directory),
        input=json.dumps(body),
        text=True,
        check=True,
        timeout=PATIENCE,
    )


def manifest(box: Sandbox, **fields: Json) -> Json:
    metadata = {"name": box.lease_name}
    return {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, **fields}


def replace(box: Sandbox, lease: Json) -> None:
    """Writes over whatever is there, trying again if a renewal comes in between."""
    metadata = {k: v for k, v in lease["metadata"].items() if k != "resourceVersion"}
    for tries_left in reversed(range(10)):
        try:
            kubectl(box, "replace", "--validate=false", "-f-", body={**lease, "metadata": metadata})
            return
        except subprocess.CalledProcessError:
            if not tries_left:
                raise


def restore(box: Sandbox, saved: Json) -> None:
    """As Velero does: creates the object anew, and then puts its managedFields back."""
    kept = {key: saved["metadata"][key] for key in ("name", "annotations")}
    box.admin.delete(box.lease_path)
    try:
        box.admin.post(box.leases, {"metadata": kept, "spec": saved["spec"]})
    except ApiError as error:
        if error.status == 409:  # a candidate was quicker, and Velero leaves that alone
            return
        raise
    managers = {"managedFields": saved["metadata"]["managedFields"]}
    box.admin.patch(box.lease_path, {"metadata": managers})
