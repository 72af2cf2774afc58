"""What a forked child does with its copy of the lifeline.

A child that is forked during a term is taken to be part of the work. It keeps the lifeline open
until that work has ended, and exits if its parent dies first. Any other child lets go at once.
"""

import os
import select
import threading

from ._sidecar import Connection


class Forks:
    def __init__(self) -> None:
        self.lifelines: set[Connection] = set()
        # A pipe for each term. A byte says that the work has ended, and a hang-up that we died.
        self._read_end: int | None = None
        self._write_end: int | None = None
        _all.add(self)  # which also keeps the lifelines from the garbage collector

    def begin_term(self) -> None:
        self._read_end, self._write_end = os.pipe()

    def end_term(self) -> None:
        read_end, write_end = self._read_end, self._write_end
        assert read_end is not None
        assert write_end is not None
        self._read_end = self._write_end = None
        os.write(write_end, b".")
        os.close(write_end)
        os.close(read_end)

    def close(self) -> None:
        _all.discard(self)

    def _enter_child(self) -> None:
        if self._write_end is not None:
            os.close(self._write_end)
            self._write_end = None
        if self._read_end is None:
            self._let_go()
        else:
            threading.Thread(target=self._follow_parent, args=[self._read_end], daemon=True).start()

    def _follow_parent(self, read_end: int) -> None:
        poll = select.poll()  # a read would take the byte from the other children
        poll.register(read_end, select.POLLIN)
        if poll.poll() == [(read_end, select.POLLHUP)]:
            os._exit(1)
        self._let_go()

    def _let_go(self) -> None:
        self.close()
        # Replaced and not closed, because the socket objects still own those numbers.
        with open(os.devnull) as nothing:
            for lifeline in self.lifelines:
                if (number := lifeline.writer.get_extra_info("socket").fileno()) >= 0:
                    os.dup2(nothing.fileno(), number, inheritable=False)


def _enter_child() -> None:
    for forks in list(_all):
        forks._enter_child()


_all: set[Forks] = set()
os.register_at_fork(after_in_child=_enter_child)
