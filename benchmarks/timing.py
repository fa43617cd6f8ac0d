"""What every contender shares. The peers import this too, so it needs nothing of the package."""

import json
import resource
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import torch
from psutil import Process
from torch.utils.flop_counter import FlopCounterMode

WORK = Path("build/bench")
BATCH, WIDTH = 64, 256
STEPS = 6
DECODING_BATCH, REPLY_WORDS, MOST_WORDS = 256, 15, 40
ROUNDS = 3  # A figure is the median of this many timings.
SAMPLES, TEMPERATURE = 4, 0.8  # Of a reward step.
BEST_OF, BEST_OF_TEMPERATURE, TOP_P = 8, 0.7, 0.9
LOG = WORK / "log.jsonl"
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Workload(NamedTuple):
    """How much a pretrained model is given."""

    folder: Path
    new_tokens: int
    greedy_prompts: int
    best_of_prompts: int
    reward_prompts: int
    dialogues: int  # In a likelihood step.

    @property
    def model(self) -> Path:
        return self.folder / "model"

    def read(self, name: str) -> Any:
        return json.loads((self.folder / f"{name}.json").read_bytes())

    def prompts(self, task: str) -> list[list[int]]:
        """In the model's own ids."""
        count = self.best_of_prompts if task == "best_of" else self.greedy_prompts
        return self.read("prompts")[:count]


WORKLOADS = {
    "short": Workload(WORK / "short", 32, 48, 12, 8, 6),
    "long": Workload(WORK / "long", 96, 12, 0, 2, 3),
}


def lines(name: str) -> list[str]:
    return (WORK / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def logged_turns() -> int:
    rows = map(json.loads, LOG.read_bytes().splitlines())
    return sum(each["role"] == "assistant" for row in rows for each in row["messages"])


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


def time_rounds(work: Callable[[], Any], items: float, count: bool = False) -> None:
    """Time the same work again and again. The median leaves a cold start out."""
    operations = count_operations(work) / items if count else None
    ends, result = [now()], None
    for _ in range(ROUNDS):
        result = work()
        ends.append(now())
    report(items, ends, operations, result if isinstance(result, list) else None)


def time_generation(
    generate: Callable[[list[list[int]], int], list[list[int]]], task: str, workload: Workload
) -> None:
    """`generate` takes prompts and the samples for each, where 0 asks for the greedy reply."""
    prompts, samples = workload.prompts(task), BEST_OF * (task == "best_of")
    time_rounds(lambda: generate(prompts, samples), len(prompts))


def time_steps(step: Callable[[int], object], steps: int = STEPS, count: bool = False) -> None:
    def work() -> None:
        for number in range(steps):
            step(number)

    time_rounds(work, steps * BATCH, count)


def time_decoding(decode: Callable[[list[str]], None], count: bool = False) -> None:
    queries = lines("queries")
    time_rounds(lambda: decode(queries), len(queries), count)


def count_operations(work: Callable[[], object]) -> int:
    """Those of the matrix products in layers. oneDNN's are unknown to torch's counter."""

    def product(inputs: Any, *_: Any, out_shape: Any, **__: Any) -> int:
        return 2 * out_shape.numel() * inputs[-1]

    def lstm(inputs: Any, first: Any, second: Any, *_: Any, **__: Any) -> int:
        return 2 * inputs[0] * inputs[1] * (first.numel() + second.numel())

    more = {
        torch.ops.mkldnn._linear_pointwise: product,
        torch.ops.onednn.qlinear_pointwise: product,
        torch.ops.aten.mkldnn_rnn_layer: lstm,
        torch.ops.aten.mkldnn_rnn_layer_backward: lambda *given, **_: 2 * lstm(*given),
    }
    with FlopCounterMode(display=False, custom_mapping=more) as counter:
        work()
    return counter.get_total_flops()


def matrix_rate(dtype: torch.dtype) -> float:
    """The most operations a second that this machine gives for a large product."""
    size, best = 8192 if DEVICE.type == "cuda" else 1024, 0.0
    matrix = torch.randn(size, size, dtype=dtype, device=DEVICE)
    products: list[Callable[[], object]] = [lambda: matrix @ matrix]
    if matrix.is_cpu and torch.backends.mkldnn.is_available():
        onednn = torch.ops.mkldnn._linear_pointwise
        products.append(lambda: onednn(matrix, matrix, None, "none", [], ""))
    for product in products * 10:
        start = now()
        product()
        best = max(best, 2 * size**3 / (now() - start))
    return best


def report(
    items: float,
    ends: list[float],
    operations: float | None = None,
    replies: list | None = None,
) -> None:
    """`ends` has the start, and then the end of each timing."""
    if DEVICE.type == "cuda":
        peak = torch.cuda.max_memory_allocated() / 2**20
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        peak = max([peak, *(each.memory_info().rss / 2**20 for each in Process().children())])
    speeds = [items / (end - start) for start, end in pairwise(ends)]
    found = {"speeds": speeds, "peak_mb": peak, "operations": operations}
    print(json.dumps(found | {"replies": replies}), flush=True)
