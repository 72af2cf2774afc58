"""The image's settings, read from the Containerfile so that they are written once."""

import json
import shlex
from typing import Any

from .project import PackagingError


def image_config(containerfile: str) -> dict[str, Any]:
    """What the last stage sets, as the `config` of an OCI image."""
    last_stage = containerfile.replace("\\\n", " ").rpartition("\nFROM ")[2]
    config: dict[str, Any] = {}
    for line in f"FROM {last_stage}".splitlines():
        match line.split(maxsplit=1):
            case ["LABEL", pairs]:
                labels = (pair.split("=", 1) for pair in shlex.split(pairs))
                config.setdefault("Labels", {}).update(labels)
            case ["ENV", pairs]:
                config.setdefault("Env", []).extend(shlex.split(pairs))
            case ["USER", user]:
                config["User"] = user
            case ["ENTRYPOINT" | "CMD" as instruction, argv] if argv.startswith("["):
                config[instruction.capitalize()] = json.loads(argv)
            case [] | ["FROM", "scratch"] | ["COPY", "--from=builder /image /"]:
                pass
            case _ if not line.startswith("#"):
                raise PackagingError(f"can't follow this line of the Containerfile: {line}")
    return config
