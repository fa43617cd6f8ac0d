"""Which of torchrun's processes this is, known before torch loads and after its group ends."""

import os


def under_torchrun() -> bool:
    return "WORLD_SIZE" in os.environ


def is_first_process() -> bool:
    """It alone prints progress, and writes or deletes a stage's files."""
    return not under_torchrun() or os.environ.get("RANK", "0") == "0"
