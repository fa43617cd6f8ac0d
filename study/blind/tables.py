"""The tables of docs/results.md and the README, from the tallies."""

from collections.abc import Mapping
from typing import Any

from posterior_gan.common.files import read_json
from posterior_gan.evaluation.names import CONTROL
from posterior_gan.report.tables import markdown
from study import TALLIES
from study.experiments import PLUS

BEST = f"{PLUS}_best_of_8"
LABELS = {
    CONTROL: "control: fine-tuning alone",
    "posterior_gan": "`posterior_gan`, as published",
    PLUS: f"`{PLUS}`",
    "no_future": "its critic, with no future",
    f"{CONTROL}_best_of_8": "control, best of eight",
    BEST: f"`{PLUS}`, best of eight",
    "human": "the true replies",
}
_TURNS = {
    "all": "all the bot's turns",
    "random": "a random choice",
    "judge": "those that `score` keeps",
    "people": "those that people passed",
}
_GUARDS = ("dist_2", "judge_reference", "repetition", "copying")
_MOST_COPYING = 0.04


def tally(name: str) -> Any:
    return read_json(TALLIES / f"{name}.json")


def dailydialog() -> str:
    return markdown(_ratings("dailydialog", LABELS))


def assistant() -> str:
    return markdown(_ratings("assistant", {row: LABELS[row] for row in (CONTROL, PLUS)}))


def logs() -> str:
    (title, *header), *rows = _ratings("logs", _TURNS | {"the bot": "(the bot's own replies)"})
    counts = [tally("logs-turns").get(name) for name in (*_TURNS, "")]
    learnt = [f"{n['turns']} ({n['failed'] / n['turns']:.0%})" if n else "" for n in counts]
    body = ([label, turns, *rest] for turns, (label, *rest) in zip(learnt, rows, strict=True))
    return markdown([[title, "turns (failed)", *header], *body])


def guards() -> str:
    found = tally("dailydialog-metrics")
    rows = ([LABELS[row], *(f"{own[name]:.3f}" for name in _GUARDS)] for row, own in found.items())
    return markdown([["greedy replies", *_GUARDS], *rows])


def targets() -> str:
    rated, found = tally("dailydialog")["systems"], tally("dailydialog-metrics")
    ours, bad = found[PLUS], rated[CONTROL]["bad"] / 2

    def wins(what: str, row: Mapping[str, int], times: int) -> tuple[str, str, str, bool]:
        ratio = row["wins"] / row["losses"]
        return f"{what}: wins for each loss", f"≥ {times}", f"{ratio:.1f}", ratio >= times

    def gain(name: str, least: float) -> tuple[str, str, str, bool]:
        change = ours[name] / found[CONTROL][name] - 1
        return f"`{name}`", f"≥ {least:+.0%}", f"{change:+z.0%}", change >= least

    def limit(what: str, value: float, most: float, form: str) -> tuple[str, str, str, bool]:
        return what, f"≤ {most:{form}}", f"{value:{form}}", value <= most

    rows = [
        wins("Greedy", rated[PLUS], 2),
        limit("Greedy: bad replies", rated[PLUS]["bad"], bad, ".0%"),
        wins("Best of eight", rated[BEST], 4),
        gain("dist_2", 0.3),
        gain("judge_reference", 0.05),
        limit("`repetition`", ours["repetition"], found["human"]["repetition"], ".3f"),
        limit("`copying`", ours["copying"], _MOST_COPYING, ".3f"),
        wins("From logs", tally("logs")["systems"]["judge"], 2),
    ]
    body = ([*cells, "met" if met else "**missed**"] for *cells, met in rows)
    return markdown([["against the control", "target", "found", ""], *body])


def exchange() -> str:
    names, blocks = {CONTROL: "control", PLUS: "ours", BEST: "ours, best of 8"}, []
    for prompt, said in tally("exchange").items():
        lines = {"user": prompt} | {name: said[row] for row, name in names.items()}
        blocks.append("".join(f"{name:>15}: {text}\n" for name, text in lines.items()))
    return "```text\n" + "\n".join(blocks) + "```"


def _ratings(name: str, labels: Mapping[str, str]) -> list[list[str]]:
    found = tally(name)
    header = ["mean", "gain (95%)", "wins, losses", "where no longer", "bad", "words"]
    rows = [[f"{found['samples']} items", *header]]
    for system, label in labels.items():
        row = found["systems"][system]
        compared = [
            f"{row['gain']:+z.2f} ± {row['margin']:.2f}",
            f"{row['wins']}, {row['losses']}",
            f"{row['wins_no_longer']}, {row['losses_no_longer']}",
        ]
        compared = [""] * 3 if system == found["baseline"] else compared
        cells = (f"{row['mean']:.2f}", *compared, f"{row['bad']:.0%}", f"{row['words']:.1f}")
        rows.append([label, *cells])
    return rows
