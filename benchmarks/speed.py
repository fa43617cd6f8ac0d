"""`make bench`: training and decoding at the paper's size, beside Joey NMT, eole and plain code."""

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
    layers: int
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
        label = [self.task, self.name, f"2+{self.layers}"]
        if not self.speeds:
            return [*label, "failed", "", ""]
        spread = f"{min(self.speeds):.0f} to {max(self.speeds):.0f}" if self.speeds[1:] else ""
        return [*label, f"{statistics.median(self.speeds):.1f}", spread, f"{self.peak:.0f}"]


def main() -> None:
    workload.prepare()
    pairs = {
        task: [
            (ours(task, "fast", layers), peer(task, name)) for name, (*_, layers) in _PEERS.items()
        ]
        for task in ("likelihood", "decoding")
    }
    repeated = [row for each in pairs.values() for pair in each for row in pair]
    games = [
        (ours(task, "fast"), ours(task, "plain"))
        for task in ("posterior_gan", "posterior_gan_plus")
    ]
    once = [*(ours(task, "plain") for task in pairs), *(row for pair in games for row in pair)]
    for row in repeated * _ROUNDS + once:
        row.measure()

    rows = sorted(repeated + once, key=lambda row: row.task)
    header = ["task", "contender", "layers", "a second", "range", "peak MB"]
    print(f"{choose_hardware('auto', 'auto')}\n\n{markdown([header, *map(Row.cells, rows)])}\n")
    compared = {
        "likelihood": pairs["likelihood"],
        "adversarial": games[:1],
        "decoding": pairs["decoding"],
    }
    print(json.dumps({task: least_lead(each) for task, each in compared.items()}))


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
    return Row(task, "posterior-gan" if way == "fast" else "plain", layers, command)


def peer(task: str, name: str) -> Row:
    package, needs, driver, layers = _PEERS[name]
    python = str(install(package, needs))
    return Row(task, name, layers, [python, "-m", f"benchmarks.peers.{driver}", task])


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
        main()
