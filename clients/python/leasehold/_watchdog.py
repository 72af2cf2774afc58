"""Ends the process at a deadline, even if the event loop is blocked or C code holds the GIL.

faulthandler's timer is a thread that needs neither. It prints each thread's stack, and exits with
status 1. A process has only one, so all clients share it.
"""

import faulthandler
import os
import threading
from typing import NoReturn

from ._clock import now

_STDERR = 2
_deadlines: dict[object, float] = {}
_lock = threading.Lock()


def exit_now() -> NoReturn:
    faulthandler.dump_traceback(_STDERR)
    os._exit(1)


def set_deadline(client: object, deadline: float) -> None:
    with _lock:
        if _deadlines.get(client) != deadline:
            _deadlines[client] = deadline
            _arm()


def clear_deadline(client: object) -> None:
    with _lock:
        _disarm()
        _deadlines.pop(client, None)
        _arm()


def _arm() -> None:
    if _deadlines:
        left = max(min(_deadlines.values()) - now(), 0.001)
        faulthandler.dump_traceback_later(left, file=_STDERR, exit=True)


def _disarm() -> None:
    if _deadlines:
        faulthandler.cancel_dump_traceback_later()


# A child that was forked with the timer armed would wait at its exit for a thread that it lacks.
def _before_fork() -> None:
    _lock.acquire()
    _disarm()


def _resume_parent() -> None:
    _arm()
    _lock.release()


def _enter_child() -> None:
    _deadlines.clear()
    _lock.release()


os.register_at_fork(
    before=_before_fork, after_in_parent=_resume_parent, after_in_child=_enter_child
)
