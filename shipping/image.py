"""One index of every architecture's image, as an OCI layout.

It is written here because image builders need root or user namespaces, and crane needs a registry.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .archives import File, compress, tar
from .containerfile import image_config
from .project import ROOT, TOOLS

Json = dict[str, Any]
MEDIA_TYPE = "application/vnd.oci.image."


def write(layout: Path, binaries: Mapping[str, Path], tag: str) -> None:
    (layout / "blobs/sha256").mkdir(parents=True)
    images = [_add_image(layout, architecture, path) for architecture, path in binaries.items()]
    index = _add_manifest(layout, "index", manifests=images)
    index["annotations"] = {"org.opencontainers.image.ref.name": tag}
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [index]}))
    (layout / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))


def _add_image(layout: Path, architecture: str, binary: Path) -> Json:
    bundle = (TOOLS / "ssl/cacert.pem").read_bytes()
    authorities = b"".join(re.findall(rb"-----BEGIN.*?-----END[^\n]*\n", bundle, re.DOTALL))
    layer = tar(
        {
            "etc/ssl/certs/ca-certificates.crt": File(authorities),
            "usr/local/bin/leasehold": File(binary.read_bytes(), executable=True),
        }
    )
    platform = {"os": "linux", "architecture": architecture}
    config = {
        **platform,
        "config": image_config((ROOT / "Containerfile").read_text()),
        "rootfs": {"type": "layers", "diff_ids": [_digest(layer)]},
    }
    manifest = _add_manifest(
        layout,
        "manifest",
        config=_add_blob(layout, f"{MEDIA_TYPE}config.v1+json", json.dumps(config).encode()),
        layers=[_add_blob(layout, f"{MEDIA_TYPE}layer.v1.tar+gzip", compress(layer))],
    )
    return {**manifest, "platform": platform}


def _add_manifest(layout: Path, kind: str, **fields: object) -> Json:
    media_type = f"{MEDIA_TYPE}{kind}.v1+json"
    document = {"schemaVersion": 2, "mediaType": media_type, **fields}
    return _add_blob(layout, media_type, json.dumps(document).encode())


def _add_blob(layout: Path, media_type: str, content: bytes) -> Json:
    digest = _digest(content)
    (layout / "blobs" / digest.replace(":", "/")).write_bytes(content)
    return {"mediaType": media_type, "digest": digest, "size": len(content)}


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
