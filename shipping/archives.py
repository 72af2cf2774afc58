"""Tar archives whose bytes depend on nothing but the files' names and contents."""

import gzip
import io
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False


def tar(files: Mapping[str, File]) -> bytes:
    directories = {str(parent) for name in files for parent in PurePosixPath(name).parents[:-1]}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in sorted({*directories, *files}):
            entry = tarfile.TarInfo(name)
            if file := files.get(name):
                entry.size, entry.mode = len(file.content), 0o755 if file.executable else 0o644
                archive.addfile(entry, io.BytesIO(file.content))
            else:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                archive.addfile(entry)
    return buffer.getvalue()


def compress(content: bytes) -> bytes:
    return gzip.compress(content, mtime=0)
