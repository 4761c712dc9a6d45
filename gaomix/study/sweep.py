"""Run one experiment over many items, on all cores or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from gaomix.errors import InputError
from gaomix.parallel import CORE_COUNT, limit_blas_threads, map_in_threads
from gaomix.study.cell_timer import collect_with_status

type Rows = Iterable[dict[str, Any]]


def map_with_progress[Item, Result](
    title: str, function: Callable[[Item], Result], items: Sequence[Item], scheduler: str = ""
) -> list[Result]:
    """Map in order, with a count under the cell in JupyterLab.

    ``scheduler`` is the address of a Dask scheduler, whose workers need gaomix and the same files
    at the same paths. Without it, threads do the work: the kernels release the interpreter.
    """
    mapped = (
        _map_on_cluster(function, items, scheduler)
        if scheduler
        else map_in_threads(function, items, worker_count=CORE_COUNT)
    )
    return collect_with_status(mapped, title, len(items))


def run_sweep[Item](
    experiment: Callable[[Item], Rows], items: Iterable[Item], *, scheduler: str = ""
) -> pd.DataFrame:
    """Collect the rows that ``experiment`` yields for each item, in the order of the items."""
    batches = map_with_progress("Measuring", partial(_collect, experiment), list(items), scheduler)
    return pd.DataFrame([row for rows in batches for row in rows])


def _collect[Item](experiment: Callable[[Item], Rows], item: Item) -> Rows:
    with limit_blas_threads():
        return list(experiment(item))


def _map_on_cluster(function: Any, items: Sequence[Any], scheduler: str) -> Iterator[Any]:
    """Send the function, and the models that it refers to, to each worker once."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs the extra: pip install '.[dask]'") from None
    with Client(scheduler, timeout=10) as client:
        client.wait_for_workers(1)
        (scattered,) = client.scatter([function], broadcast=True, hash=False)
        # As a bound argument, an item is opaque to Dask, which would rebuild its tuples.
        futures = [client.submit(partial(_call, item), scattered, pure=False) for item in items]
        for future in futures:
            yield future.result()


def _call(item: Any, function: Callable[[Any], Any]) -> Any:
    return function(item)
