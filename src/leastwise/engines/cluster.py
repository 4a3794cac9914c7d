"""Reaching a Dask cluster, and putting its failures into words."""

import asyncio
import logging
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from leastwise.core.threads import thread_count
from leastwise.errors import LeastwiseError, Option

_CONNECT_SECONDS = 5
_log = logging.getLogger("leastwise")


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise LeastwiseError('This needs Dask. Run: pip install "dask[distributed]"') from None
    return distributed


def connect(scheduler: Any) -> tuple[Any, Callable[[], None]]:
    """A client for an address, "local", a client or None; and how to close what was opened."""
    opened = ExitStack()
    if not isinstance(scheduler, str):
        if scheduler is not None and not hasattr(scheduler, "submit"):
            raise LeastwiseError('The scheduler is an address, "local" or a dask Client.')
        return scheduler, opened.close
    distributed, address = _distributed(), scheduler
    if scheduler == "local":
        address = opened.enter_context(
            distributed.LocalCluster(
                n_workers=thread_count(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        )
    try:
        if scheduler != "local":
            _greet(scheduler)
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, MemoryError):
        opened.close()
        raise LeastwiseError(
            f"No Dask scheduler answers at {scheduler}. Check the address, which looks "
            "like tcp://host:8786, or use ",
            Option("scheduler", "local"),
            ".",
            code="no_scheduler",
        ) from None
    opened.callback(client.close)
    return client, opened.close


def mention_absent_workers(client: Any) -> None:
    """Say so if nobody is there to do the work. A cluster may yet start some, so this is no error.

    With no client, it is the one that Dask is set to, if any.
    """
    if client is None and (distributed := sys.modules.get("distributed")):
        with suppress(ValueError):
            client = distributed.default_client()
    if client is not None and not client.nthreads():
        address = client.scheduler.address
        _log.warning(
            "The Dask scheduler at %s has no workers. Waiting for one, which this starts: "
            "dask worker %s",
            address,
            address,
        )


def _greet(address: str) -> None:
    """A Client waits for ever on a port that accepts the connection and then says nothing."""
    distributed = _distributed()

    async def greet() -> None:
        security = distributed.Security().get_connection_args("client")
        connecting = distributed.comm.connect(address, **security)
        await (await asyncio.wait_for(connecting, _CONNECT_SECONDS)).close()

    # On a thread of its own, since a notebook already has a loop running on this one.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, greet()).result()


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_dasks = type(error).__module__.startswith("distributed")
        if not (is_dasks or isinstance(error, CancelledError)):
            raise
        raise LeastwiseError(
            f"The Dask cluster could not finish: {error}\nCheck that it is up, and that its "
            "workers have this version of Leastwise, enough memory and the files.",
            code="cluster_failed",
        ) from error
