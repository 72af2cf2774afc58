"""Linux namespaces, which need no root but which some machines forbid."""

import subprocess
from pathlib import Path
from unittest import SkipTest


def unshare(*flags: str) -> list[str]:
    """What to put before a command to run it in new namespaces. Skips the test if it can't."""
    prefix = ["unshare", "--map-root-user", *flags]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        raise SkipTest(f"this machine doesn't allow {' '.join(prefix)}")
    return prefix


def with_hosts_file(hosts: Path) -> list[str]:
    """What to put before a command for it alone to see this file as /etc/hosts."""
    # Without RESOLV_MULTI, glibc may stop at a name's first address.
    script = 'mount --bind "$0" /etc/hosts && RESOLV_MULTI=on exec "$@"'
    return [*unshare("--mount"), "sh", "-c", script, str(hosts)]
