"""The driver of the Python client's run_async. docs/client-protocol.md says what a driver does."""

import asyncio
import contextlib
import os

import leasehold


async def work(term: leasehold.Term) -> None:
    orders, runner = await asyncio.open_connection("127.0.0.1", int(os.environ["DRIVER_PORT"]))
    try:
        runner.write(f"start {term.token}\n".encode())
        try:
            order = await orders.readline()
        except asyncio.CancelledError:
            assert not term.active
            runner.write(f"stopping {term.reason.removeprefix('withdrawn')}\n".encode())
            if (order := await orders.readline()) == b"finish\n":
                raise  # which run_async must not take for a failure
        if order != b"finish\n":
            raise RuntimeError("the work failed")
    finally:
        runner.close()
        with contextlib.suppress(OSError):
            await runner.wait_closed()


client = leasehold.Client(
    heartbeat=float(os.environ["DRIVER_HEARTBEAT"].removesuffix("s")),
    exit_if_overdue="DRIVER_PATIENT" not in os.environ,
)
asyncio.run(client.run_async(work))
