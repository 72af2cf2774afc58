"""Runs the real binary against a real API server. Start reading at Sandbox."""

from .api import Api, ApiError, Credentials, Json
from .client import Call, Client, Reply
from .cluster import Cluster, ControlPlane
from .grants import App, Ledger
from .process import clean_env, eventually, free_port, spawn, throughout
from .relay import Exchange, Relay, Response
from .sandbox import Sandbox
from .sidecar import BINARY, BRISK, FAST, ROOMY, ROOT, Sidecar, Timings, ops_flag

__all__ = [
    "BINARY",
    "BRISK",
    "FAST",
    "ROOMY",
    "ROOT",
    "Api",
    "ApiError",
    "App",
    "Call",
    "Client",
    "Cluster",
    "ControlPlane",
    "Credentials",
    "Exchange",
    "Json",
    "Ledger",
    "Relay",
    "Reply",
    "Response",
    "Sandbox",
    "Sidecar",
    "Timings",
    "clean_env",
    "eventually",
    "free_port",
    "ops_flag",
    "spawn",
    "throughout",
]
