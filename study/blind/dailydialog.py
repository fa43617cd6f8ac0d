"""Does the reward give better replies on DailyDialog's test split, and what does the future add?"""

import json
import random
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from posterior_gan.chatbot import Chatbot
from posterior_gan.common import paths
from posterior_gan.common.files import read_json, write_json
from posterior_gan.evaluation.names import CONTROL
from posterior_gan.ranking.export import export_rating_sheets
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.triples import read_prompts, read_triples
from study import FOLDER, TALLIES
from study.blind import projects
from study.experiments import OURS, PLUS

NO_FUTURE, HUMAN = "no_future", "human"
GREEDY = (CONTROL, *OURS, NO_FUTURE)
BEST_OF = {f"{system}_best_of_8": system for system in (CONTROL, PLUS)}
METRICS, EXCHANGE = TALLIES / "dailydialog-metrics.json", TALLIES / "exchange.json"
RATED, MEASURED = 200, 400  # Items. Those that are rated are the first of those measured.

_SETTINGS = {"corpus": "dailydialog", "preset": "lm", "run": f"[{CONTROL},{','.join(OURS)}]"}
_WITHOUT_FUTURE = {
    f"lm.systems.{PLUS}.{key}": 0 for key in ("backward_weight", "word_weight", "teacher_clip")
}


def main(folder: Path) -> None:
    project, models = folder / "project", folder / "models"
    projects.start(project)
    if not models.exists():
        projects.train(project, _SETTINGS, "adversarial")
        shutil.copytree(project / paths.MODELS, models)
    projects.train(project, _WITHOUT_FUTURE, f"adversarial@{PLUS}")
    shutil.copytree(project / paths.MODELS / PLUS, models / NO_FUTURE, dirs_exist_ok=True)
    read_out(folder, project / paths.triples("test"))


def read_out(folder: Path, split: Path) -> None:
    prompts, true = items(split)
    replies = {row: answer(folder, row, prompts) for row in GREEDY} | {HUMAN: true}
    write_json(METRICS, {row: measure(folder, prompts, true, r) for row, r in replies.items()})
    write_json(EXCHANGE, exchange(folder))
    replies |= {row: answer(folder, row, prompts[:RATED]) for row in BEST_OF}
    rated = {row: said[:RATED] for row, said in replies.items()}
    sheets = folder / projects.SHEETS
    export_rating_sheets(sheets, prompts[:RATED], rated, CONTROL, projects.RATERS, RATED, seed=0)


def items(split: Path) -> tuple[list[Prompt], list[str]]:
    """Prompts from anywhere in a dialogue, and their true replies."""
    whole = list(zip(read_prompts(split), read_triples(split), strict=True))
    drawn = random.Random(0).sample(whole, MEASURED)
    return [prompt for prompt, _ in drawn], [triple.response_text for _, triple in drawn]


def answer(folder: Path, row: str, prompts: Sequence[Prompt]) -> list[str]:
    """Kept on disk, since the best of eight takes seconds a reply."""
    if not (file := folder / "replies" / f"{row}.json").exists():
        # In order, so that the prompts of one dialogue share their start.
        order = sorted(range(len(prompts)), key=prompts.__getitem__)
        said = _chatbot(folder, row).replies([prompts[at].messages() for at in order])
        write_json(file, [reply for _, reply in sorted(zip(order, said, strict=True))])
    return list(read_json(file))


def measure(
    folder: Path, prompts: Sequence[Prompt], true: Sequence[str], said: Sequence[str]
) -> Mapping[str, float]:
    file = folder / "measured.json"
    rows = zip(prompts, true, said, strict=True)
    write_json(
        file, [{"messages": p.messages(), "reference": t, "response": s} for p, t, s in rows]
    )
    command = ["posterior-gan", "evaluate", str(file), str(file), "--prompts", str(file), "--json"]
    return dict(json.loads(subprocess.check_output([*command, "--coherence-model", "none"])))


def exchange(folder: Path) -> dict[str, dict[str, str]]:
    """Each row's reply to the first prompts of a fixed shuffle."""
    prompts = (FOLDER / "prompts.txt").read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(prompts)
    rows = (CONTROL, PLUS, f"{PLUS}_best_of_8")
    said = {row: _chatbot(folder, row).replies(prompts[:2]) for row in rows}
    return {prompts[at]: {row: said[row][at] for row in rows} for at in range(2)}


def _chatbot(folder: Path, row: str) -> Chatbot:
    return Chatbot(folder / "models" / BEST_OF.get(row, row), best_of=8 if row in BEST_OF else 1)
