"""The one error that users are meant to read."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from posterior_gan.common.terminal import printable


class UserError(Exception):
    """Something the user can put right. The message names the file or field, and the remedy."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put the place before the message of an error whose raiser could not know it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{where}: {error}") from error


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with one message and no traceback when the fault is not a bug."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(printable(f"Error: {error}"))
    except KeyboardInterrupt:
        sys.exit(130)
