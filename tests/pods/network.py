"""Drops pods' packets on the node's bridge. The tests must run in the node's network namespace."""

import contextlib
import secrets
import subprocess
from collections.abc import Iterator

API_SERVER = "tcp dport { 443, 6443 }"
EVERYTHING = ""


@contextlib.contextmanager
def cut_off(addresses: list[str], *destinations: str) -> Iterator[None]:
    """Each destination is an nftables match."""
    table = f"bridge leasehold_test_{secrets.token_hex(4)}"
    rules = "".join(f"ip saddr {{ {', '.join(addresses)} }} {to} drop; " for to in destinations)
    chain = f"chain cut {{ type filter hook prerouting priority filter; {rules}}}"
    subprocess.run(["nft", f"table {table} {{ {chain}; }}"], check=True)
    try:
        yield
    finally:
        subprocess.run(["nft", f"delete table {table}"], check=True)
