"""`make bench-scale`: time and memory to build the paper's 1.5M triples, and to start training."""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import yaml

from posterior_gan.common.files import read_json
from posterior_gan.project.template import write_project

WORK = Path("build/scale").absolute()
_FILMS, _SENTENCES, _WORDS = 3000, 1300, 200_000


def main() -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    write_project(WORK)
    write_films(WORK / "data/opensubtitles/films.zip")
    params = yaml.safe_load((WORK / "params.yaml").read_bytes())
    params |= {"corpus": "opensubtitles", "preset": "paper"}
    params["opensubtitles"]["release"] = "local"
    params["paper"]["pretrain"] |= {"max_steps": 1, "valid_triples": 1}
    sizes = params["paper"]["triples"]["corpus_sizes"]["opensubtitles"]

    results = {}
    for train in (150_000, 1_500_000):
        sizes |= {"train": train, "valid": train // 30, "test": train // 60}
        (WORK / "params.yaml").write_text(yaml.safe_dump(params), encoding="utf-8")
        cost = run_stage("triples")
        made = read_json(WORK / "data/triples/counts.json")["triples"]["train"]
        results[f"{made} triples"] = cost
    (WORK / "data/embeddings").mkdir()
    np.save(WORK / "data/embeddings/initial.npy", np.empty(0))
    results["to the end of the first training step"] = run_stage("pretrain", "generator")
    print(json.dumps(results))


def write_films(path: Path) -> None:
    """Tokenised XML of Zipf-distributed words, with a pause after every 20 sentences or so."""
    random = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(random.choice(letters, 2 + len(str(n)))) for n in range(_WORDS)])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for film in range(_FILMS):
            lengths = random.geometric(1 / 7, _SENTENCES)
            said = iter(words[random.zipf(1.15, lengths.sum()) % _WORDS].tolist())
            starts = np.where(random.random(_SENTENCES) < 0.05, 8, 3).cumsum().tolist()
            sentences = (
                f'<s id="{n}"><time id="T{n}S" value="{_clock(start)}"/>\n'
                + "".join(f'<w id="{n}.{at}">{next(said)}</w>\n' for at in range(length))
                + f'<w>.</w><time id="T{n}E" value="{_clock(start + 2)}"/></s>\n'
                for n, (length, start) in enumerate(zip(lengths, starts, strict=True))
            )
            name = f"OpenSubtitles/xml/en/2000/{film}/{film}.xml"
            archive.writestr(name, f"<document>{''.join(sentences)}</document>")


def run_stage(name: str, *item: str) -> dict[str, int]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", f"stages.{name}", *item], cwd=WORK)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The {name} stage failed.")
    return {"seconds": round(time.perf_counter() - start), "peak_mb": usage.ru_maxrss // 1024}


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},000"


if __name__ == "__main__":
    main()
