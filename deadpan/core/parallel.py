"""All parallel work goes through here, so that one option can move it to a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import joblib
from joblib.externals.loky import process_executor
from threadpoolctl import threadpool_limits

from deadpan.core.errors import DeadpanError
from deadpan.core.progress import progress


def _on_one_thread[T, R](function: Callable[[T], R], item: T) -> R:
    threadpool_limits(1)  # never undone, as a worker's other threads may be mid-task
    # Compiled programs and caches outgrow the 300 MB that loky takes for a leak, and a new worker would redo them.
    process_executor._MAX_MEMORY_LEAK_SIZE = 4 * 10**9
    return function(item)


def parallel_stream[T, R](
    function: Callable[[T], R], items: Sequence[T], label: str, *, threads: bool = False, serial: bool = False
) -> Iterator[R]:
    """`function` of each item, in order, as the results arrive.

    Pass `threads` for work that releases the GIL or touches local files, and `serial` where
    starting workers would cost more than the work.
    """
    jobs = 1 if serial or len(items) < 2 else -1
    run = joblib.Parallel(n_jobs=jobs, require="sharedmem" if threads else None, return_as="generator")
    # One BLAS thread everywhere keeps results independent of the number of workers.
    task = function if threads or jobs == 1 else partial(_on_one_thread, function)
    with threadpool_limits(1):
        yield from progress(run(joblib.delayed(task)(item) for item in items), label, len(items))


def parallel_map[T, R](
    function: Callable[[T], R], items: Sequence[T], label: str, *, threads: bool = False, serial: bool = False
) -> list[R]:
    """All the results of `parallel_stream`."""
    return list(parallel_stream(function, items, label, threads=threads, serial=serial))


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within the block, send process-parallel work to the Dask scheduler at `address`, if any."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise DeadpanError("--scheduler needs Dask. Install deadpan with its 'cluster' extra.") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise DeadpanError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield
