"""Running work on threads, in order, within the limits that the user has set."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS")
_this_thread = threading.local()


def _blas() -> Any:
    return _blas_libraries("scipy.linalg" in sys.modules)


@cache
def _blas_libraries(with_scipy: bool) -> Any:
    """Looking for them is slow, so it is done again only once SciPy has brought its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Threads:
    """Our pools, and BLAS's threads, which are borrowed while ours run.

    BLAS's setting is global, so borrowers are counted. Pools are kept because the scheduler wakes a
    sleeping thread on an idle core, but often starts a new one on a busy core.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._borrowers = 0
        self._limiter: Any = None
        self._limits: list[int] = []
        self._pools: dict[tuple[int, int], ThreadPoolExecutor] = {}

    def blas_limits(self) -> list[int]:
        """BLAS's thread counts as the user left them."""
        with self._lock:
            if not self._borrowers:
                self._limits = [library.num_threads for library in _blas().lib_controllers]
            return self._limits

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        with self._lock:
            if not self._borrowers:
                self._limiter = _blas().limit(limits=1)
            self._borrowers += 1
        try:
            yield
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers:
                    self._limiter.restore_original_limits()

    def pool(self, size: int, most: int) -> ThreadPoolExecutor:
        """Only for a borrower. Work with a cap of its own gets a pool of its own."""
        with self._lock:
            if (size, most) not in self._pools:
                mark = _this_thread, "is_worker", True
                self._pools[size, most] = ThreadPoolExecutor(size, "leastwise", setattr, mark)
            return self._pools[size, most]

    def before_fork(self) -> None:
        with self._lock:
            while self._pools and not self._borrowers:
                self._pools.popitem()[1].shutdown()

    def after_fork(self) -> None:
        """In the child, to which no other thread came along."""
        if self._borrowers:
            self._limiter.restore_original_limits()
        self._lock, self._borrowers, self._pools = threading.Lock(), 0, {}


_threads = _Threads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_threads.before_fork, after_in_child=_threads.after_fork)


def one_blas_thread() -> AbstractContextManager[None]:
    """For modest matrices. Once woken, BLAS's threads spin for longer than they would save."""
    return _threads.borrowed()


def thread_count() -> int:
    """The least of the usable cores, BLAS's limit and the usual variables; 1 inside a worker."""
    if getattr(_this_thread, "is_worker", False):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    settings = [os.environ.get(name, "") for name in _LIMIT_VARIABLES]
    limits = [int(setting) for setting in settings if setting.isdecimal()]
    return min(limit for limit in [cores or 1, *limits, *_threads.blas_limits()] if limit)


@contextmanager
def single_threaded() -> Iterator[None]:
    """For a thread that is already one of several, so that it starts no more."""
    was_worker = getattr(_this_thread, "is_worker", False)
    _this_thread.is_worker = True
    try:
        yield
    finally:
        _this_thread.is_worker = was_worker


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], most_threads: int = sys.maxsize
) -> Iterator[Result]:
    """`map` on threads. Items are drawn on the caller's thread, only just ahead of the results."""
    rest = iter(items)
    first = deque(islice(rest, 2))
    several = len(first) > 1
    # Popping lets go of the first items, which a list would keep alive to the end.
    everything = chain((first.popleft() for _ in range(len(first))), rest)
    if not several or (threads := min(thread_count(), most_threads)) == 1:
        yield from map(work, everything)
        return
    pending: deque[Future[Result]] = deque()
    with _threads.borrowed():
        pool = _threads.pool(threads, most_threads)
        try:
            for item in everything:
                pending.append(pool.submit(work, item))
                if len(pending) > threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            wait([future for future in pending if not future.cancel()])
