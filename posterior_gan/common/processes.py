"""Which of torchrun's processes this is, known before torch loads and after its group ends."""

import os


def is_first_process() -> bool:
    """It alone prints progress, and writes or deletes a stage's files."""
    return "WORLD_SIZE" not in os.environ or os.environ.get("RANK", "0") == "0"
