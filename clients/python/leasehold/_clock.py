"""The sidecar's clock. Unlike time.monotonic, it runs on while the machine is suspended."""

import time

# The sidecar runs only on Linux, but an app's tests may run anywhere.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def now() -> float:
    return time.clock_gettime(_CLOCK)
