"""Lines for the tests' journal."""

import json
from datetime import UTC, datetime


def log(message: str, time: float, since: float = 0) -> None:
    """These apps have no token. The moment at which a run of work began orders the runs instead."""
    stamp = datetime.fromtimestamp(time, UTC).isoformat()
    print(json.dumps({"time": stamp, "msg": message, "token": int(since * 1e6)}), flush=True)
