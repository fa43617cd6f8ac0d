"""The tables of docs/paper.md, as Markdown, from the numbers under runs/."""

from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any

from posterior_gan.evaluation.names import CONTROL
from posterior_gan.evaluation.scores import measures
from posterior_gan.report import published, tables
from posterior_gan.report.runs import Run
from posterior_gan.report.seeds import Repeats
from study import RUNS
from study.experiments import OTHERS, OURS, RIVALS, SEEDS, UNREWARDED

Row = Mapping[str, Mapping[str, Any]]  # {metric: {mean, std, runs}}

# The runs also hold a `coherence` and a `repetition`, but not by today's definitions.
_METRICS = ("judge_reference", "dist_2", "copying", "bleu_2", "query_overlap", "length")


def lstms() -> str:
    rows = _rows(UNREWARDED, *SEEDS)
    rows["… repeats blocked"] = _row(CONTROL, "lstm-blocked")
    rows |= _rows(OURS + OTHERS, *SEEDS) | _rows(("human", "echo"), "lstm-1")
    return _table(_title("lstm-1"), rows)


def films() -> str:
    rows = _rows((*UNREWARDED, *OURS, "human", "echo", "constant"), "films")
    return _table(_title("films"), rows)


def paper() -> str:
    """The paper's Table 1 on DailyDialog, with ours after each of its figures."""
    columns, theirs = published.TABLE_1_COLUMNS, published.TABLE_1["dailydialog"]
    rows = [["published / here", *columns]]
    for system, ours in _rows((*UNREWARDED, *RIVALS, "posterior_gan"), "paper").items():
        figures = [f"{value:.3f}" for value in theirs.get(published.row_for(system), ())]
        pairs = zip_longest(figures, columns, fillvalue="–")
        rows.append([system, *(f"{was} / {_mean(ours, key):.3f}" for was, key in pairs)])
    return tables.markdown(rows)


def claims() -> str:
    """posterior_gan's gains on DailyDialog in the paper's Tables 1 and 4, and here."""
    before, after = _published("seq2seq"), _published("posterior_gan")
    rows = [["posterior_gan over", *before]]
    rows.append(["seq2seq, published", *(f"{after[key] / before[key] - 1:+.0%}" for key in before)])
    for preset, names in (("paper", ["paper"]), ("laptop", list(SEEDS))):
        ours = _row("posterior_gan", *names)
        for name, base in _rows(UNREWARDED, *names).items():
            gains = (_mean(ours, key) / _mean(base, key) - 1 for key in before)
            rows.append([f"{name}, `{preset}`", *(f"{gain:+z.0%}" for gain in gains)])
    return tables.markdown(rows)


def _table(title: str, rows: Mapping[str, Row]) -> str:
    _, *body = tables.with_spread(rows, [measures()[name] for name in _METRICS])
    return tables.markdown([[title, *_METRICS], *([label, *cells] for label, _, *cells in body)])


def _title(name: str) -> str:
    return "{corpus}, {size:,} {split} items".format_map(_run(name).signature)


def _published(system: str) -> dict[str, float]:
    columns = published.TABLE_1_COLUMNS + published.TABLE_4_COLUMNS
    values = published.TABLE_1["dailydialog"][system] + published.TABLE_4["dailydialog"][system]
    return dict(zip(columns, values, strict=True))


def _mean(row: Row, papers_column: str) -> float:
    return float(row["bleu_2" if papers_column == "bleu" else papers_column]["mean"])


def _run(name: str) -> Run:
    return Run.load(str(RUNS / name))


def _row(row: str, *names: str) -> Row:
    """Its mean over these experiments, which experiments.py vouches are seeds of one another."""
    runs = {run.seeds_of(row): run for run in map(_run, reversed(names)) if row in run.summary}
    return Repeats(row, {}, list(runs.values())).spread()


def _rows(rows: Iterable[str], *names: str) -> dict[str, Row]:
    return {row: _row(row, *names) for row in rows}
