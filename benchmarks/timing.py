"""What every contender shares. The peers' environments import this too, so it needs only torch."""

import json
import resource
import time
from collections.abc import Callable
from pathlib import Path

import torch

WORK = Path("build/bench")
BATCH, WIDTH = 64, 256
WARMUP, STEPS = 2, 16
DECODING_BATCH, REPLY_WORDS, MOST_WORDS = 256, 15, 40
LM_DATA = WORK / "lm"
LM = LM_DATA / "model"
QUERIES, SAMPLES, NEW_TOKENS, TEMPERATURE, LM_STEPS, DIALOGUES = 8, 4, 32, 0.8, 3, 6
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def lines(name: str) -> list[str]:
    return (WORK / f"{name}.txt").read_text(encoding="utf-8").splitlines()


class TrueEnds:
    """Makes each row of a batch end where a true reply does, as a trained model's would.

    Contenders that were trained apart would write replies of other lengths, and do unequal work.
    """

    def __init__(self) -> None:
        self._lengths = torch.tensor(list(map(int, lines("lengths"))), device=DEVICE)

    def force(self, logits: torch.Tensor, end: int, rows: torch.Tensor, said: int) -> None:
        """`logits` are [rows, vocabulary], of those `rows` of the batch, after `said` words."""
        logits[:, end] = torch.where(self._lengths[rows] <= said, 1e4, -1e4)

    def check(self, words: int, replies: int) -> None:
        wanted = int(self._lengths[torch.arange(replies) % DECODING_BATCH].sum())
        assert words == wanted, f"{words} words were written, and not {wanted}."


def now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def time_steps(
    step: Callable[[int], object], steps: int = STEPS, warmup: int = WARMUP, items: float = BATCH
) -> None:
    for number in range(warmup):
        step(number)
    start = now()
    for number in range(warmup, warmup + steps):
        step(number)
    report(steps * items, now() - start)


def time_decoding(
    decode: Callable[[list], object], queries: list | None = None, warmup: int = BATCH
) -> None:
    queries = queries or lines("queries")
    decode(queries[:warmup])
    start = now()
    decode(queries)
    report(len(queries), now() - start)


def report(items: float, seconds: float) -> None:
    if DEVICE.type == "cuda":
        peak = torch.cuda.max_memory_allocated() / 2**20
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(json.dumps({"per_second": items / seconds, "peak_mb": peak}), flush=True)
