"""Which of a bot's turns are best to fine-tune on?

One model is trained on each choice of ConTurE's turns, with the same conversations and steps.
Their replies to other conversations go into rating sheets.
"""

import json
import random
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from posterior_gan.chatbot import Chatbot
from posterior_gan.common import paths
from posterior_gan.common.files import write_json, write_text
from posterior_gan.common.hub import PINNED, fetch_model
from posterior_gan.judge.coefficients import SHIPPED, Coefficients
from posterior_gan.judge.model import DEFAULT_MODEL
from posterior_gan.ranking.export import export_rating_sheets
from posterior_gan.text.conversation import ASSISTANT
from study import TALLIES, fitting, ratings
from study.blind import projects
from study.ratings import Logged

ALL, RANDOM, JUDGE, PEOPLE = "all", "random", "judge", "people"
TURNS = TALLIES / "logs-turns.json"
_LOG, _HELD_OUT, _ITEMS = "ConTurE", 25, 200
# About one and a half epochs, and the same steps whichever turns are learnt.
_SETTINGS = {
    "corpus": "own",
    "preset": "lm",
    "lm.pretrain.epochs": 10,
    "lm.pretrain.max_steps": 36,
    "lm.pretrain.batch": 4,
    "lm.pretrain.batch_tokens": "null",
    "lm.triples.max_response": 60,
    "lm.triples.sizes.valid": 10,
    "lm.triples.sizes.test": 1,
    "lm.embeddings.judge": "null",
}

Turns = set[tuple[int, int]]  # Each is a conversation's number, and a place in it.


def main(folder: Path) -> None:
    log = random.Random(0).sample(found := ratings.conture(), len(found))
    test, train = log[:_HELD_OUT], log[_HELD_OUT:]
    choices = choose(train, kept_by_judge(train, folder))
    write_json(
        TURNS,
        {
            name: {"turns": len(c), "failed": len(c - choices[PEOPLE])}
            for name, c in choices.items()
        },
    )
    items = [(each, at) for each, labels in test for at in labels][:_ITEMS]
    prompts = [each.prompt(at) for each, at in items]
    replies = {"the bot": [each.messages[at].content for each, at in items]}
    for name, turns in choices.items():
        projects.start(folder / name, as_lines(train, turns))
        projects.train(folder / name, _SETTINGS, "pretrain@generator")
        model = folder / name / paths.PRETRAINED / "generator"
        replies[name] = Chatbot(model).replies([prompt.messages() for prompt in prompts])
    sheets = folder / projects.SHEETS
    export_rating_sheets(sheets, prompts, replies, ALL, projects.RATERS, _ITEMS, seed=0)


def choose(log: Sequence[Logged], kept: Turns) -> dict[str, Turns]:
    labels = {(n, at): label for n, each in enumerate(log) for at, label in each.labels.items()}
    return {
        ALL: set(labels),
        RANDOM: set(random.Random(0).sample(sorted(labels), len(kept))),
        JUDGE: kept,
        PEOPLE: {turn for turn, label in labels.items() if not label.failed},
    }


def as_lines(log: Sequence[Logged], learnt: Turns) -> str:
    """Whole conversations, in which the bot's other turns are only context."""
    lines = []
    for number, (conversation, _) in enumerate(log):
        messages = [
            {"role": each.role, "content": each.content}
            | ({"weight": int((number, at) in learnt)} if each.role == ASSISTANT else {})
            for at, each in enumerate(conversation.messages)
        ]
        lines.append(json.dumps({"id": number, "messages": messages}) + "\n")
    return "".join(lines)


def kept_by_judge(log: Sequence[Logged], folder: Path) -> Turns:
    """The turns that `score` does not fail, which are the good ones of `--export`."""
    file, judge = folder / "log.jsonl", held_out_judge(folder / "held-out-judge")
    write_text(file, as_lines(log, turns := choose(log, set())[ALL]))
    command = ["posterior-gan", "score", str(file), "--judge-model", str(judge), "--json"]
    rows = json.loads(subprocess.check_output(command))
    return {turn for turn, row in zip(sorted(turns), rows, strict=True) if not row["failed"]}


def held_out_judge(folder: Path) -> Path:
    """The judge, with coefficients and a threshold from a fit that saw nothing of this log."""
    sets = fitting.measured("auto")
    del sets[_LOG]
    fits = fitting.Fits(sets)
    limit = fitting.threshold(sets, fits.held_out(sets.keys() & fitting.LOGS))
    shutil.copytree(fetch_model(DEFAULT_MODEL), folder, dirs_exist_ok=True)
    Coefficients(PINNED[DEFAULT_MODEL], fitting.LAYER, limit, *fits.maps()).save(
        folder / SHIPPED.name
    )
    return folder
