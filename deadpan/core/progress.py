"""Progress bars on standard error."""

import sys
from collections.abc import Iterable


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a bar once the work has taken a while."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10  # a log file wants few updates
    return tqdm(items, desc=label, total=total, delay=max(interval, 1), mininterval=interval, leave=False)
