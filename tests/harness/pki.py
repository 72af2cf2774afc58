"""Throw-away certificates, made by the openssl command."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

LOOPBACK_NAMES = "IP:127.0.0.1,IP:::1,DNS:localhost"


@dataclass(frozen=True)
class KeyPair:
    cert: Path
    key: Path

    @classmethod
    def at(cls, stem: Path) -> "KeyPair":
        return cls(stem.with_suffix(".crt"), stem.with_suffix(".key"))


def issue(
    stem: Path,
    issuer: KeyPair | None = None,
    *,
    subject: str = "",
    names: str = "",
    authority: bool = False,
) -> KeyPair:
    """Writes stem.crt and stem.key. Without an issuer they are a root CA."""
    pair = KeyPair.at(stem)
    argv: list[str | Path] = ["openssl", "req", "-x509", "-days", "7", "-nodes", "-newkey", "ec"]
    argv += ["-pkeyopt", "ec_paramgen_curve:P-256", "-subj", subject or f"/CN={stem.name}"]
    argv += ["-keyout", pair.key, "-out", pair.cert]
    if issuer:
        argv += ["-CA", issuer.cert, "-CAkey", issuer.key]
    if issuer and not authority:
        argv += ["-addext", "basicConstraints=CA:FALSE"]
    if names:
        argv += ["-addext", f"subjectAltName={names}"]
    subprocess.run(argv, check=True, capture_output=True)
    return pair
