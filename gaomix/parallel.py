"""Spread work over the cores so that results do not depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (numba uses its BLAS, which must be loaded to be limited)
from threadpoolctl import ThreadpoolController

CORE_COUNT = os.process_cpu_count() or 1
_WORKER_COUNT = min(CORE_COUNT, 4)  # each worker holds an item, so this bounds the memory
_controller = cache(ThreadpoolController)
_lock, _limit, _user_count = threading.Lock(), ExitStack(), 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Keep each matrix product on its caller's thread, until the last such block has ended."""
    global _user_count
    with _lock:
        if _user_count == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _user_count += 1
    try:
        yield
    finally:
        with _lock:
            _user_count -= 1
            if _user_count == 0:
                _limit.close()


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, worker_count: int = _WORKER_COUNT
) -> Iterator[Result]:
    """Map in order on several threads, reading only a few items ahead."""
    pending: deque[Future[Result]] = deque()
    with limit_blas_threads(), ThreadPoolExecutor(worker_count) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
