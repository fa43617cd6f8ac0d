"""`make bench`: judging, training and decoding, beside what a user would pick instead.

`python -m benchmarks.speed judge`, `lm` or `lstm` times one part, and `plain` times the LSTM
beside plain code.
"""

import json
import shutil
import statistics
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import torch

from benchmarks.timing import WORK, matrix_rate
from posterior_gan.common.errors import plain_errors
from posterior_gan.common.progress import say
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.report.tables import markdown

_FORMER_JUDGE = "c5aaf39"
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
    bfloat16: bool = False
    speeds: list[float] = field(default_factory=list)
    peak_mb: float = 0
    operations: float | None = None  # For each item. Only ours are counted.
    replies: list | None = None

    def measure(self) -> None:
        done = subprocess.run(self.command, capture_output=True, text=True, check=False)
        if done.returncode:
            say(done.stderr)
        else:
            vars(self).update(json.loads(done.stdout.splitlines()[-1]))
        say(f"{self.task}, {self.name}, {self.size}: {[round(each, 2) for each in self.speeds]}")

    def cells(self, ours: "Row") -> list[str]:
        label = [self.task, self.name, self.size]
        if not self.speeds:
            return [*label, "not measured", "", "", "", ""]
        speed, same = statistics.median(self.speeds), ""
        share = f"{speed * self.operations / _rate(self.bfloat16):.0%}" if self.operations else ""
        if self is not ours and self.replies and ours.replies and "decoding" in self.task:
            same = f"{sum(map(list.__eq__, self.replies, ours.replies))} of {len(ours.replies)}"
        spread = f"{min(self.speeds):.3g} to {max(self.speeds):.3g}"
        return [*label, f"{speed:.3g}", spread, f"{self.peak_mb:.0f}", share, same]


Comparisons = dict[str, list[tuple[Row, Row]]]  # For each ratio, ours and a rival.


def main(parts: list[str]) -> None:
    compared: Comparisons = {}
    for part in parts:
        # Apart, since a process's peak memory starts at that of its parent.
        subprocess.run([sys.executable, "-m", "benchmarks.workload", part], check=True)
        compared |= (found := _PARTS[part]())
        for row in rows(found):
            row.measure()
    print(summary(compared))


def against_former_judge() -> Comparisons:
    def row(name: str, module: str, argument: str) -> Row:
        return Row("judge", name, "360M", command(module, argument), has_bfloat16())

    former = row(f"score --judge at {_FORMER_JUDGE}", "peers.former_judge", _FORMER_JUDGE)
    return {
        "judge": [(row("score", "judge", "quick"), former)],
        "judge_thorough": [(row("score --thorough", "judge", "thorough"), former)],
    }


def against_lm_peers(installing: bool = True) -> Comparisons:
    """Without `installing`, the only peers are those of Hugging Face."""
    decoders = {"transformers": (sys.executable, "hugging_face")}
    if installing:
        python = str(install("ctranslate2==4.8.5", "gguf"))
        decoders["CTranslate2"] = python, "ct2"
        if shutil.which("llama-server"):
            decoders["llama.cpp"] = python, "llama_cpp"
        else:
            say("llama.cpp is left out, since llama-server is not on the path.")

    def pairs(task: str, *kinds: str) -> list[tuple[Row, Row]]:
        trains = task in ("reward", "likelihood")
        rivals = {"TRL": decoders["transformers"]} if trains else decoders
        found, bfloat16 = [], trains and has_bfloat16()
        for kind in kinds:
            label, size = f"lm_{task}", f"135M, {kind}"
            own = Row(label, "posterior-gan", size, command("lm", task, kind), bfloat16)
            for name, (python, driver) in rivals.items():
                line = command(f"peers.{driver}", task, kind, python=python)
                found.append((own, Row(label, name, size, line)))
        return found

    return {
        "lm_decoding": pairs("decoding", "short", "long"),
        "lm_best_of": pairs("best_of", "short"),
        "lm_reward": pairs("reward", "short"),
        "lm_reward_long": pairs("reward", "long"),
        "lm_likelihood": pairs("likelihood", "short"),
        "lm_likelihood_long": pairs("likelihood", "long"),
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


_PARTS = {
    "judge": against_former_judge,
    "lm": against_lm_peers,
    "lstm": against_lstm_peers,
    "plain": against_plain_code,
}


def has_bfloat16() -> bool:
    return claim_hardware("auto", "auto").bfloat16


def _best_precision() -> str:
    return "bfloat16" if has_bfloat16() else "float32"


@cache
def _rate(bfloat16: bool) -> float:
    return matrix_rate(torch.bfloat16 if bfloat16 else torch.float32)


def command(module: str, *arguments: object, python: object = sys.executable) -> list[str]:
    return list(map(str, [python, "-m", f"benchmarks.{module}", *arguments]))


def summary(compared: Comparisons) -> str:
    """The hardware, a table, and last a line of JSON with the ratios."""
    header = ["task", "contender", "model", "a second", "range", "peak MB"]
    header += ["of the matrix rate", "same replies"]
    table = markdown([header, *(row.cells(own) for row, own in rows(compared).items())])
    ratios = {ratio: least_lead(pairs) for ratio, pairs in compared.items()}
    rate = f"{_rate(has_bfloat16()) / 1e9:.0f} GFLOP/s"
    return f"{claim_hardware('auto', 'auto')}, {rate}\n\n{table}\n\n{json.dumps(ratios)}"


def rows(compared: Comparisons) -> dict[Row, Row]:
    """Each row once, and ours that it is compared with."""
    return {row: two[0] for pairs in compared.values() for two in pairs for row in two}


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
    line, name = command("ours", task, way, layers, precision), "posterior-gan"
    size = f"2+{layers}, {precision}"
    return Row(task, name if way == "fast" else way, size, line, precision == "bfloat16")


@cache
def peer(task: str, name: str, precision: str) -> Row:
    package, needs, driver, layers = _PEERS[name]
    line = command(f"peers.{driver}", task, precision, python=install(package, needs))
    return Row(task, name, f"2+{layers}, {precision}", line)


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
        main(sys.argv[1:] or ["judge", "lm", "lstm"])
