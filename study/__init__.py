"""The study behind docs/results.md: its experiments, their numbers and its tables."""

from pathlib import Path

FOLDER = Path(__file__).parent
RUNS = FOLDER / "runs"  # What each experiment measured. Git keeps it, and it quotes no corpus.
REPLIES = "replies.json"
BLIND = FOLDER / "blind"  # The tally of each blind reading.
