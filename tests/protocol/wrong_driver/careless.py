"""Shows that scripts can fail: a client with no timer, and any other mistake named in $MISTAKE."""

import json
import os
import socket
import time
from urllib.request import urlopen

mistake, url = os.environ["MISTAKE"], os.environ["LEASEHOLD_URL"]
stream = urlopen(f"{url}/start?attach=true&lifeline=true", b"")
events = (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))

token = next(e["token"] for e in events if e["leader"] or mistake == "needs no grant")
if mistake == "has 32-bit tokens":
    token %= 2**32
confirm = f"{url}/stop?wait=20s" + ("" if mistake == "names no token" else f"&token={token}")

with socket.create_connection(("127.0.0.1", int(os.environ["DRIVER_PORT"]))) as runner:
    runner.sendall(b"start %d\n" % token)
    next(event for event in events if not event["leader"])
    if mistake == "confirms first":
        urlopen(confirm, b"")
    runner.sendall(b"stopping\n")
    runner.recv(100)
urlopen(confirm, b"")
time.sleep(60)
