"""`make bench-review`: how well and how fast `score` finds bad turns planted in real dialogues.

It takes the discriminators of a trained project, and the dialogues of its valid split.
"""

import contextlib
import json
import random
import time
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from posterior_gan.common import paths
from posterior_gan.common.errors import plain_errors
from posterior_gan.corpus.readers import read_corpus
from posterior_gan.params import load_params
from posterior_gan.review import Reviewer
from posterior_gan.text.triples import read_triples

DULL = (
    *("I don't know.", "I'm not sure.", "OK.", "I see.", "That's nice.", "Yes."),
    *("I have no idea what you mean.", "Sorry, I can't help you with that."),
)
KINDS = ("swapped", "swapped", "dull")


def main(
    project: Annotated[Path, typer.Argument()] = Path(),
    dialogues: Annotated[int, typer.Option(min=len(KINDS))] = 120,
    trained: bool = True,
    judge: bool = True,
) -> None:
    with contextlib.chdir(project):
        planted, kinds = plant(held_out()[:dialogues])
        results: dict[str, Any] = {"dialogues": len(planted), "turns": Counter(kinds)}
        if trained:
            results["trained"] = measure(Reviewer(), planted, kinds)
        if judge:
            results["judge"] = measure(Reviewer(judge=True), planted, kinds)
    print(json.dumps(results, indent=2))


def held_out() -> list[list[str]]:
    """The valid split's dialogues, whole and shuffled."""
    numbers = {triple.dialogue for triple in read_triples(paths.triples("valid"))}
    corpus = read_corpus(load_params(), Counter())
    dialogues = [each.turns for number, each in enumerate(corpus) if number in numbers]
    random.Random(0).shuffle(dialogues)
    return dialogues


def plant(dialogues: list[list[str]]) -> tuple[list[list[str]], list[str]]:
    """The dialogues with one inner turn of each replaced, and the kind of every turn."""
    draw, planted, kinds = random.Random(0), [], []
    for number, turns in enumerate(dialogues):
        place, kind = draw.randrange(1, len(turns) - 1), KINDS[number % len(KINDS)]
        other = dialogues[(number + draw.randrange(1, len(dialogues))) % len(dialogues)]
        turn = draw.choice(DULL if kind == "dull" else other[1:-1])
        planted.append([*turns[:place], turn, *turns[place + 1 :]])
        kinds += [kind if at == place else "true" for at in range(len(turns))]
    return planted, kinds


def measure(reviewer: Reviewer, dialogues: list[list[str]], kinds: list[str]) -> dict[str, Any]:
    reviewer.score(dialogues[:1])  # Loads the models.
    start, start_cpu = time.perf_counter(), time.process_time()
    rows = reviewer.score(dialogues)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - start_cpu

    fit = np.array([row["fit"] for row in rows], float)
    kind, fit = np.array(kinds)[~np.isnan(fit)], fit[~np.isnan(fit)]
    return {
        "scored": Counter(kind.tolist()),
        **{f"auc_{bad}": auc(fit[kind == bad], fit[kind == "true"]) for bad in sorted(set(KINDS))},
        "planted_among_worst_50": int((kind[fit.argsort()[:50]] != "true").sum()),
        "turns_per_second": round(len(rows) / seconds, 1),
        "turns_per_cpu_second": round(len(rows) / cpu_seconds, 1),
    }


def auc(planted: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """How often a planted turn scores below a true one. The few planted ones make the error."""
    shares = (np.sign(true - planted[:, None]).mean(1) + 1) / 2
    error = shares.std() / np.sqrt(len(shares))
    return {"value": round(shares.mean(), 3), "standard_error": round(error, 3)}


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
