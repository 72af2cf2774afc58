"""A container's limits on memory and processes, as version 1 cgroups inside our own."""

import contextlib
import re
import secrets
from pathlib import Path

MIB = 1024 * 1024


class Cgroup(contextlib.ExitStack):
    """Close it after the processes in it have ended."""

    def __init__(self, memory_mib: int, pids: int) -> None:
        super().__init__()
        self._memory, self._pids = self._make("memory"), self._make("pids")
        # Version 1 counts sockets' buffers apart, and only if they have a limit.
        for name in ("memory.limit_in_bytes", "memory.kmem.tcp.limit_in_bytes"):
            (self._memory / name).write_text(str(memory_mib * MIB))
        (self._pids / "pids.max").write_text(str(pids))

    def _make(self, controller: str) -> Path:
        own = re.findall(rf":{controller}:/(.*)", Path("/proc/self/cgroup").read_text())
        assert own, f"these tests need the version 1 {controller} cgroup"
        directory = Path("/sys/fs/cgroup", controller, own[0], f"leasehold-{secrets.token_hex(4)}")
        directory.mkdir()
        self.callback(directory.rmdir)
        return directory

    def command(self, binary: Path, copy: Path) -> list[str | Path]:
        """Runs the binary inside. From a copy made there, so that its pages count too."""
        script = 'echo $$ >"$1" && echo $$ >"$2" && cp "$3" "$4" && shift 3 && exec "$@"'
        members = [directory / "cgroup.procs" for directory in (self._memory, self._pids)]
        return ["sh", "-c", script, "-", *members, binary, copy]

    def peak_mib(self) -> float:
        """With the kernel's share and the sockets' buffers."""
        names = ("memory.max_usage_in_bytes", "memory.kmem.tcp.max_usage_in_bytes")
        return sum(int((self._memory / name).read_text()) for name in names) / MIB
