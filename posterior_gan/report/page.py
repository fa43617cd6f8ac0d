"""Fill the report's template."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from posterior_gan.common import paths
from posterior_gan.common.files import read_json, value_digest
from posterior_gan.evaluation.names import Measure
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report import browse, figures, published, tables
from posterior_gan.report.results import Results
from posterior_gan.report.verdict import Verdict, interval
from posterior_gan.text.triples import read_prompts

_ROLES = ("generator", "forward", "backward")
# What to plot against diversity: the first of these that was measured.
_RELEVANCE = (("judge_future", "judge_reference"), ("greedy",), ("bleu_2",))
# Corners of the R1-R2 plane, as in the paper's Figure 4, and the one that it leaves out.
_REGIONS = {
    "A": ("high on both", (1, 1)),
    "B": ("high on R2 alone", (-1, 1)),
    "C": ("high on R1 alone", (1, -1)),
    "D": ("low on both", (-1, -1)),
}


def render_page(results: Results) -> str:
    params = results.params
    colour = figures.colours(list(results.responses))
    role_colour = figures.colours(("", "", *_ROLES))
    pretraining = {role: pd.read_csv(paths.pretrain_curves(role)) for role in _ROLES}
    accuracy = {
        role: curve["value"][curve["measure"] == "pair_accuracy"].iloc[-1]
        for role, curve in pretraining.items()
        if role != "generator"
    }
    pretraining = {
        role: each[each["measure"] != "pair_accuracy"] for role, each in pretraining.items()
    }
    games = {name: pd.read_csv(paths.system_curves(name)) for name in params.run}
    swept = {metric for sweep in results.sweeps.values() for point in sweep for metric in point}
    relevance = next((names for names in _RELEVANCE if swept.issuperset(names)), ())

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["named"] = _named
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    verdict = Verdict(results.run)
    script, policy = browse.inline(Path(__file__).with_name("replies.js"))
    return environment.get_template("page.html").render(
        results=results,
        params=params,
        tables=tables,
        run=results.run,
        verdict=verdict,
        interval=interval,
        reference_rows=REFERENCE_ROWS,
        colour=colour,
        trained={name: colour[name] for name in params.run},
        role_colour={role: role_colour[role] for role in _ROLES},
        accuracy=accuracy,
        pretraining=figures.curves(pretraining, role_colour),
        games=figures.curves(games, colour),
        trade_offs={
            metric: figures.trade_off(results.sweeps, metric, colour) for metric in relevance
        },
        scatter=_scatter(),
        replies=_replies(results, verdict.metrics, colour),
        script=script,
        policy=policy,
        ranks=_human_ranks(results),
        published=published.beside_ours(params.corpus, results.run.summary)
        if params.preset == "paper"
        else {},
        published_size=published.TEST_SIZES.get(params.corpus),
    )


def _named(text: str) -> Markup:
    """Escape a sentence of the verdict, and set the names in its backticks as code."""
    return Markup(re.sub("`(.*?)`", r"<code>\1</code>", str(escape(text))))


def _replies(results: Results, metrics: list[Measure], colour: dict[str, str]) -> dict[str, Any]:
    """What replies.js lists: every item, with each row's reply and its scores on `metrics`."""
    tables, prompts = results.tables, read_prompts(paths.triples(results.params.evaluate.split))
    own = [each for each in metrics if each.name in tables["human"]]
    if not any(each.name == "length" for each in own):
        own.append(results.run.measures["length"])
    said = []
    for table in tables.values():
        scores = table[[each.name for each in own]].astype(float).round(3)
        cells = table[["response_text"]].join(scores).astype(object)
        said.append(cells.where(cells.notna(), None).to_numpy().tolist())
    texts: dict[str, int] = {}  # Neighbouring items share their turns, and each is kept once.

    def ids(turns: list[str]) -> list[int]:
        return [texts.setdefault(turn, len(texts)) for turn in turns]

    items = [
        {
            "system": ids([prompts[row].system])[0],
            "before": ids(prompts[row].turns),
            "after": ids(results.triples[row].future_text),
            "replies": [each[row] for each in said],
        }
        for row in results.pick(len(prompts))
    ]
    rows = [[name, colour.get(name)] for name in tables]
    return {"rows": rows, "metrics": own, "items": items, "texts": list(texts)}


def _scatter() -> dict[str, Any]:
    found = read_json(paths.SCATTER)
    system, rows, points = found["system"], found["rows"], np.array(found["points"])
    points[:, 0] -= points[:, 0].min()
    standard = (points - points.mean(0)) / np.maximum(points.std(0), 1e-6)
    nearest = {
        letter: int(np.linalg.norm(standard - 1.5 * np.array(corner), axis=1).argmin())
        for letter, (_, corner) in _REGIONS.items()
    }
    return {
        "system": system,
        "image": figures.rewards(points, nearest),
        "examples": [(letter, _REGIONS[letter][0], rows[at]) for letter, at in nearest.items()],
    }


def _human_ranks(results: Results) -> dict[str, Any] | None:
    """The imported ranks, and whether they were given to the responses of this run."""
    if not paths.HUMAN_RANKS.exists():
        return None
    ranks = read_json(paths.HUMAN_RANKS)
    now = {name: value_digest(responses) for name, responses in results.responses.items()}
    return {**ranks, "current": ranks["responses"].items() <= now.items()}
