"""Does the reward help or harm an assistant's long answers? This is a short run on MT-Bench-101."""

import json
import random
from pathlib import Path

from posterior_gan.chatbot import Chatbot
from posterior_gan.common import paths
from posterior_gan.common.downloads import fetch
from posterior_gan.evaluation.names import CONTROL
from posterior_gan.ranking.export import export_rating_sheets
from posterior_gan.text.conversation import ASSISTANT, USER
from posterior_gan.text.triples import read_prompts
from study import sources
from study.blind import projects
from study.experiments import PLUS

_ITEMS = 50
SETTINGS = {
    "corpus": "own",
    "preset": "lm",
    "run": f"[{CONTROL},{PLUS}]",
    "own.system": "'You are a helpful assistant. Answer clearly, and keep earlier instructions "
    "in mind.'",
    "lm.model.name": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "lm.triples.sizes.valid": 48,
    "lm.pretrain.max_steps": 50,
    "lm.pretrain.valid_triples": 24,
    "lm.adversarial.updates": 8,
    "lm.adversarial.valid_triples": 8,
}


def main(folder: Path) -> None:
    projects.start(project := folder / "project", conversations())
    projects.train(project, SETTINGS, "adversarial")
    read_out(folder, project)


def read_out(folder: Path, project: Path) -> None:
    prompts = random.Random(0).sample(read_prompts(project / paths.triples("test")), _ITEMS)
    asked = [prompt.messages() for prompt in prompts]
    said = {row: Chatbot(project / paths.MODELS / row).replies(asked) for row in (CONTROL, PLUS)}
    sheets = folder / projects.SHEETS
    export_rating_sheets(sheets, prompts, said, CONTROL, projects.RATERS, _ITEMS, seed=0)


def conversations() -> str:
    lines = []
    for line in fetch(sources.MT_BENCH_101).read_bytes().splitlines():
        messages = [
            {"role": role, "content": exchange[side]}
            for exchange in json.loads(line)["history"]
            for role, side in ((USER, "user"), (ASSISTANT, "bot"))
        ]
        lines.append(json.dumps({"messages": messages}) + "\n")
    return "".join(lines)
