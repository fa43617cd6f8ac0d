"""The manual's code runs as written, and its links lead somewhere."""

import re
import textwrap
from pathlib import Path

import pandas as pd
import yaml
from imports import ROOT
from projects import set_params, shell


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def edit(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))


def test_the_example_reward_trains_a_generator(project):
    settings, reward, case = blocks("extending.md", "python")
    edit(
        "posterior_gan/adversarial/systems.py",
        "System = Annotated[",
        f"{settings}\nSystem = Annotated[Length |",
    )
    Path("posterior_gan/adversarial/rewards/length.py").write_text(reward)
    build = "posterior_gan/adversarial/rewards/build.py"
    edit(build, "def build", "from posterior_gan.adversarial.rewards.length import *\ndef build")
    edit(build, "match system:\n", "match system:\n" + textwrap.indent(case, " " * 8))
    terse = yaml.safe_load(blocks("extending.md", "yaml")[0])["terse"] | {"teacher_weight": 0}
    faster = {"updates": 40, "log_every": 10, "learning_rate": 0.005, "max_perplexity_ratio": 99}
    set_params(project, {f"quick.adversarial.{key}": value for key, value in faster.items()})
    set_params(project, {"systems.terse": terse})
    shell(project, "python -m stages.adversarial terse")
    curves = pd.read_csv("metrics/curves/adversarial/terse.csv")
    first, *_, last = curves["value"][curves["measure"] == "reward_length"]
    assert last > first / 2


def test_the_python_example_prints_replies(project, capsys):
    exec(blocks("commands.md", "python")[0], {})
    assert len(capsys.readouterr().out.splitlines()) == 2


def test_links_lead_to_pages_and_headings():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = page.read_text(encoding="utf-8")
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            found = (page.parent / target if target else page).read_text(encoding="utf-8")
            titles = re.findall(r"^#+ (.*)", found, re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
            assert not anchor or anchor in anchors, (page.name, target, anchor)
