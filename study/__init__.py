"""The experiments behind docs/results.md and docs/paper.md, their numbers and their tables."""

from pathlib import Path

FOLDER = Path(__file__).parent
RUNS = FOLDER / "runs"  # What each experiment measured. Git keeps it, and it quotes no corpus.
TALLIES = FOLDER / "tallies"  # What each blind reading found.
