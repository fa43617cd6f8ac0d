"""Progress and notes. They go to standard error, so that results can be piped."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

from posterior_gan.common.processes import is_first_process
from posterior_gan.common.terminal import printable


def say(message: str) -> None:
    if is_first_process():
        tqdm.write(printable(message), file=sys.stderr)


def bar(items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar with the time left, redrawn rarely where it would flood a log."""
    interval = 0.2 if sys.stderr.isatty() else 20
    quiet = not is_first_process()
    return tqdm(items, mininterval=interval, maxinterval=60, disable=quiet, **options)
