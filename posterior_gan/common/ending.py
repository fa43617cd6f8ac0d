"""A quicker end for a command or a stage."""

import gc
import sys


def skip_last_collection() -> None:
    """For `atexit`. Or Python spends a second collecting what the libraries made."""
    if "triton" not in sys.modules:  # It would print two dozen lines about leaks.
        gc.freeze()
