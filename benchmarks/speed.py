"""`make bench`: training and decoding at the paper's size, beside Joey NMT, eole and plain code."""

import json
import subprocess
import sys
import venv
from pathlib import Path

from benchmarks.timing import BATCH, DEVICE, STEPS, WARMUP, WORK
from posterior_gan.common.errors import plain_errors
from posterior_gan.common.files import write_text
from posterior_gan.common.progress import say
from posterior_gan.corpus.encoded import EncodedTriples
from posterior_gan.corpus.public import read_dailydialog
from posterior_gan.corpus.split import divide
from posterior_gan.corpus.store import distinct_turns, write_triples
from posterior_gan.corpus.tokens import Tokeniser
from posterior_gan.corpus.triples import harvest
from posterior_gan.corpus.vocabulary import Vocabulary
from posterior_gan.evaluation.tables import markdown
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.params import load_params
from posterior_gan.training.batches import Batches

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


def main() -> None:
    prepare_data()
    pythons = {name: install(*peer[:2]) for name, peer in _PEERS.items()}
    rows = [["task", "contender", "layers", "a second", "peak MB"]]

    def measure(task: str, name: str, layers: int, *command: object) -> float:
        say(f"{task}: {name}")
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if done.returncode:
            say(done.stderr)
            rows.append([task, name, f"2+{layers}", "failed", ""])
            return float("nan")
        result = json.loads(done.stdout.splitlines()[-1])
        rows.append([task, name, f"2+{layers}", *(f"{value:.0f}" for value in result.values())])
        return result["per_second"]

    def ours(task: str, way: str, layers: int = 4) -> float:
        name = "posterior-gan" if way == "fast" else "plain"
        return measure(
            task, name, layers, sys.executable, "-m", "benchmarks.ours", task, way, layers
        )

    ratios = {}
    for task in ("likelihood", "decoding"):
        against = [
            ours(task, "fast", layers)
            / measure(task, name, layers, pythons[name], "-m", f"benchmarks.peers.{driver}", task)
            for name, (_, _, driver, layers) in _PEERS.items()
        ]
        ratios[task] = min((ratio for ratio in against if ratio > 0), default=None)
        ours(task, "plain")
    ratios["adversarial"] = ours("posterior_gan", "fast") / ours("posterior_gan", "plain")
    for way in ("fast", "plain"):
        ours("posterior_gan_plus", way)

    print(f"{choose_hardware('auto', 'auto')}\n\n{markdown(rows)}\n")
    order = ("likelihood", "adversarial", "decoding")
    print(
        json.dumps({task: ratio and round(ratio, 2) for task in order for ratio in [ratios[task]]})
    )


def prepare_data() -> None:
    """The paper's triples, and for the peers our very batches, as text."""
    params = load_params()
    settings = params.paper.triples
    found = harvest(read_dailydialog(), Tokeniser(params.tokens), settings)
    splits = divide(found, settings.split_by, settings.sizes, seed=0).splits
    train = splits["train"]
    vocabulary = Vocabulary.commonest(distinct_turns(train), settings.sizes.vocabulary)
    write_triples(train, WORK / "train.parquet")

    encoded = EncodedTriples.read(WORK / "train.parquet", vocabulary)
    batches = Batches(encoded, BATCH, ("response", "query"), 0, DEVICE)
    rows = [row for step in range(WARMUP + STEPS) for row in batches[step].rows]
    queries = (" <turn> ".join(triple.query) for triple in splits["valid"][:1024])
    for name, lines in {
        "vocabulary": vocabulary.words,
        "source": [" <turn> ".join(train[row].query) for row in rows],
        "target": [train[row].response for row in rows],
        "queries": sorted(queries, key=lambda query: len(query.split())),
    }.items():
        write_text(WORK / f"{name}.txt", "\n".join(lines) + "\n")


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
