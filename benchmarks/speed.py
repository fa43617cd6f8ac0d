"""`make bench`: training and decoding, beside TRL, transformers, Joey NMT, eole and plain code.

`python -m benchmarks.speed lm` or `lstm` times one kind of network.
"""

import json
import statistics
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from benchmarks.timing import WORK
from posterior_gan.common.errors import plain_errors
from posterior_gan.common.progress import say
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.report.tables import markdown

_ROUNDS = 3  # Against the peers, in turn, so that a slow minute of the machine decides nothing.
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


@dataclass(eq=False)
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
        # Apart, since a process's peak memory starts at that of its parent.
        subprocess.run([sys.executable, "-m", "benchmarks.workload", "lm"], check=True)
        compared |= against_hugging_face()
        measure(compared)
    if "lstm" in kinds:
        subprocess.run([sys.executable, "-m", "benchmarks.workload", "lstm"], check=True)
        measure(peers := against_lstm_peers(), _ROUNDS)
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


def against_lstm_peers() -> Comparisons:
    """In float32 for all. Then as we are used, against each precision that a peer could take."""

    def pairs(task: str, own: str, theirs: set[str]) -> list[tuple[Row, Row]]:
        return [
            (ours(task, "fast", own, _PEERS[name][-1]), peer(task, name, precision))
            for name in _PEERS
            for precision in sorted(theirs)
        ]

    best = _best_precision()
    return {
        "likelihood": pairs("likelihood", "float32", {"float32"}),
        "likelihood_as_used": pairs("likelihood", best, {"float32", best}),
        "decoding": pairs("decoding", "float32", {"float32"}),
        "decoding_as_used": pairs("decoding_as_used", "float32", {"float32", best}),
    }


def against_plain_code() -> Comparisons:
    """The plain way is float32 by definition."""
    best = _best_precision()
    tasks = {
        "adversarial": ("posterior_gan", best),
        "adversarial_plus": ("posterior_gan_plus", best),
        "likelihood_against_plain": ("likelihood", "float32"),
        "decoding_against_plain": ("decoding", "float32"),
    }
    return {
        ratio: [(ours(task, "fast", precision, 4), ours(task, "plain", "float32", 4))]
        for ratio, (task, precision) in tasks.items()
    }


def _best_precision() -> str:
    return "bfloat16" if claim_hardware("auto", "auto").bfloat16 else "float32"


def measure(compared: Comparisons, rounds: int = 1) -> None:
    for row in _rows(compared) * rounds:
        if len(row.speeds) < rounds:
            row.measure()


def summary(compared: Comparisons) -> str:
    """The hardware, a table, and last a line of JSON with the ratios."""
    header = ["task", "contender", "model", "a second", "range", "peak MB"]
    table = markdown([header, *map(Row.cells, _rows(compared))])
    ratios = {ratio: least_lead(pairs) for ratio, pairs in compared.items()}
    return f"{claim_hardware('auto', 'auto')}\n\n{table}\n\n{json.dumps(ratios)}"


def _rows(compared: Comparisons) -> list[Row]:
    return list(dict.fromkeys(row for pairs in compared.values() for two in pairs for row in two))


def least_lead(pairs: list[tuple[Row, Row]]) -> float | None:
    """Our speed over that of the closest contender that ran."""
    leads = (
        statistics.median(first.speeds) / statistics.median(second.speeds)
        for first, second in pairs
        if first.speeds and second.speeds
    )
    return min((round(lead, 2) for lead in leads), default=None)


@cache  # A row that is in several ratios is timed once.
def ours(task: str, way: str, precision: str, layers: int) -> Row:
    command = [sys.executable, "-m", "benchmarks.ours", task, way, str(layers), precision]
    name = "posterior-gan" if way == "fast" else "plain"
    return Row(task, name, f"2+{layers}, {precision}", command)


@cache
def peer(task: str, name: str, precision: str) -> Row:
    package, needs, driver, layers = _PEERS[name]
    command = [str(install(package, needs)), "-m", f"benchmarks.peers.{driver}", task, precision]
    return Row(task, name, f"2+{layers}, {precision}", command)


def install(package: str, needs: str) -> Path:
    """An environment for one peer. What it lacks, torch above all, it takes from ours."""
    folder = WORK / package.partition("=")[0]
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        say(f"Installing {package}")
        venv.create(folder, with_pip=True)
        (site,) = folder.glob("lib/*/site-packages")
        (site / "ours.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
        for arguments in (needs.split(), ["--no-deps", package]):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
        done.touch()
    return python


if __name__ == "__main__":
    with plain_errors():
        main(sys.argv[1:] or ["lm", "lstm"])
