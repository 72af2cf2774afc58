"""Runs a function only while its pod holds a Kubernetes Lease, through the leasehold sidecar."""

from ._client import Client, run, run_async
from ._sidecar import SidecarError
from ._term import NotLeaderError, Term

__all__ = ["Client", "NotLeaderError", "SidecarError", "Term", "run", "run_async"]
