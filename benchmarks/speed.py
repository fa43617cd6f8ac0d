"""`make bench`: training and decoding, beside TRL, transformers, Joey NMT, eole and plain code.

`python -m benchmarks.speed lm` or `lstm` times one kind of network.
"""

import json
import statistics
import subprocess
import sys
import venv
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import workload
from benchmarks.timing import WORK
from posterior_gan.common.errors import plain_errors
from posterior_gan.common.progress import say
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.report.tables import markdown

_ROUNDS = 3  # Against the peers, in turn, so that a slow minute of the machine decides nothing.
_TORCH = "torch==2.13.0"
_SHARED = "numpy pyyaml tensorboard sacrebleu sentencepiece subword-nmt"
# Each peer's package, what it needs, its driver, and the decoder depth that it is compared at.
_PEERS = {
    "Joey NMT": (
        "joeynmt==2.3.0",
        f"{_SHARED} sacremoses matplotlib packaging tqdm importlib_metadata",
        "joey",
        4,
    ),
    "eole": (
        "eole==0.6.4",
        f"{_SHARED} configargparse pydantic rich safetensors pyonmttok pyahocorasick rapidfuzz "
        "tokenizers torch-optimi huggingface_hub six ctranslate2 aiohttp fastapi uvicorn requests",
        "eole_nmt",
        2,
    ),
}


@dataclass
class Row:
    """One contender at one task, timed in a process of its own."""

    task: str
    name: str
    size: str
    command: list[str]
    speeds: list[float] = field(default_factory=list)
    peak: float = 0

    def measure(self) -> None:
        say(f"{self.task}: {self.name}")
        done = subprocess.run(self.command, capture_output=True, text=True, check=False)
        if done.returncode:
            say(done.stderr)
            return
        result = json.loads(done.stdout.splitlines()[-1])
        self.speeds.append(result["per_second"])
        self.peak = max(self.peak, result["peak_mb"])

    def cells(self) -> list[str]:
        label = [self.task, self.name, self.size]
        if not self.speeds:
            return [*label, "not measured", "", ""]
        spread = f"{min(self.speeds):.0f} to {max(self.speeds):.0f}" if self.speeds[1:] else ""
        return [*label, f"{statistics.median(self.speeds):.1f}", spread, f"{self.peak:.0f}"]


Comparisons = dict[str, list[tuple[Row, Row]]]  # For each ratio, ours and a rival.


def main(kinds: list[str]) -> None:
    compared: Comparisons = {}
    if "lm" in kinds:
        workload.prepare_lm(workload.dailydialog("lm"))
        compared |= against_hugging_face()
        measure(compared)
    if "lstm" in kinds:
        workload.prepare_lstm(workload.dailydialog("paper"))
        peers = {
            task: [
                (ours(task, "fast", each[-1]), peer(task, name)) for name, each in _PEERS.items()
            ]
            for task in ("likelihood", "decoding")
        }
        measure(peers, _ROUNDS)
        measure(plain := against_plain_code())
        compared |= peers | plain
    print(summary(compared))


def against_hugging_face() -> Comparisons:
    def row(task: str, name: str, module: str) -> Row:
        return Row(task, name, "135M", [sys.executable, "-m", f"benchmarks.{module}", task])

    rivals = {
        "lm_reward": "TRL GRPOTrainer",
        "lm_likelihood": "TRL SFTTrainer",
        "lm_decoding": "transformers generate",
    }
    return {
        task: [(row(task, "posterior-gan", "lm"), row(task, name, "peers.hugging_face"))]
        for task, name in rivals.items()
    }


def against_plain_code() -> Comparisons:
    tasks = {"adversarial": "posterior_gan", "adversarial_plus": "posterior_gan_plus"}
    tasks |= {f"{task}_against_plain": task for task in ("likelihood", "decoding")}
    return {ratio: [(ours(task, "fast"), ours(task, "plain"))] for ratio, task in tasks.items()}


def measure(compared: Comparisons, rounds: int = 1) -> None:
    for row in _rows(compared) * rounds:
        row.measure()


def summary(compared: Comparisons) -> str:
    """The hardware, a table, and last a line of JSON with the ratios."""
    header = ["task", "contender", "model", "a second", "range", "peak MB"]
    table = markdown([header, *map(Row.cells, _rows(compared))])
    ratios = {ratio: least_lead(pairs) for ratio, pairs in compared.items()}
    return f"{choose_hardware('auto', 'auto')}\n\n{table}\n\n{json.dumps(ratios)}"


def _rows(compared: Comparisons) -> list[Row]:
    return [row for pairs in compared.values() for pair in pairs for row in pair]


def least_lead(pairs: list[tuple[Row, Row]]) -> float | None:
    """Our speed over that of the closest contender that ran."""
    leads = (
        statistics.median(first.speeds) / statistics.median(second.speeds)
        for first, second in pairs
        if first.speeds and second.speeds
    )
    return min((round(lead, 2) for lead in leads), default=None)


def ours(task: str, way: str, layers: int = 4) -> Row:
    command = [sys.executable, "-m", "benchmarks.ours", task, way, str(layers)]
    return Row(task, "posterior-gan" if way == "fast" else "plain", f"2+{layers}", command)


def peer(task: str, name: str) -> Row:
    package, needs, driver, layers = _PEERS[name]
    python = str(install(package, needs))
    return Row(task, name, f"2+{layers}", [python, "-m", f"benchmarks.peers.{driver}", task])


def install(package: str, needs: str) -> Path:
    """An environment for one peer, with the same torch as ours."""
    folder = WORK / package.partition("=")[0]
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        say(f"Installing {package}")
        venv.create(folder, with_pip=True)
        for arguments in ([_TORCH, *needs.split()], ["--no-deps", package]):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
        done.touch()
    return python


if __name__ == "__main__":
    with plain_errors():
        main(sys.argv[1:] or ["lm", "lstm"])
