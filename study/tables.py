"""The study's tables, as Markdown, from the numbers under runs/."""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json
from posterior_gan.evaluation.names import CONTROL, HEADLINE
from posterior_gan.evaluation.scores import measures
from posterior_gan.report import published, tables
from posterior_gan.report.runs import Run
from posterior_gan.report.seeds import Repeats
from study import REPLIES, RUNS
from study.experiments import GAMES, INSTRUCT_ROW, LM, OTHERS, OURS, PLUS, RIVALS, SEEDS, UNREWARDED

Row = Mapping[str, Mapping[str, Any]]  # {metric: {mean, std, runs}}

_WIDE = (*HEADLINE, "bleu_2", "query_overlap", "length")
# The least gain over the better of seq2seq and the control, and the most that a habit may show.
_GAINS = {"coherence": 0.1, "judge_reference": 0.1, "dist_2": 0.4, "bleu_2": 0.0}
_REDEFINED = ("coherence", "repetition")  # When `quality` was added.
_LIMITS = {"copying": 0.03, "query_overlap": 0.25}


def headline() -> str:
    rows = {
        "`seq2seq_control`: more training, no reward": _row(CONTROL, *GAMES),
        "`posterior_gan`: as published": _row("posterior_gan", LM),
        "`posterior_gan_plus`: ours": _row(PLUS, *GAMES),
        "`human`: the true replies": _row("human", LM),
        "`echo`: the last turn again": _row("echo", LM),
    }
    return _table("SmolLM2-135M", rows, HEADLINE)


def pretrained() -> str:
    rows = {
        "the best LSTM": _row(PLUS, *SEEDS),
        "135M-Instruct, untrained": _row(INSTRUCT_ROW, LM),
        **_rows(UNREWARDED, *GAMES),
        "… repeats blocked": _row(CONTROL, "lm-blocked"),
        "… sampled": _row(CONTROL, "lm-sampled"),
        **_rows(OURS, *GAMES),
        "… without the future": _row(PLUS, "lm-no-future"),
        **{f"{name}, longer": _row(name, "lm-longer") for name in (*UNREWARDED, PLUS)},
        **_rows(("human", "echo"), LM),
    }
    return _table(_title(LM), rows, _WIDE)


def targets() -> str:
    ours, baselines = _row(PLUS, *GAMES), _rows(UNREWARDED, *GAMES).values()
    tests = [_run(name).significance[PLUS] for name in GAMES]
    limits = {"repetition": _row("human", LM)["repetition"]["mean"]} | _LIMITS
    rows = [[PLUS, "less the control (95%)", "found", "target", ""]]
    for metric in _GAINS | limits:
        found = ours[metric]["mean"]
        if metric in _GAINS:
            gain = found / max(each[metric]["mean"] for each in baselines) - 1
            cells, met = (f"{gain:+z.0%}", f"≥ {_GAINS[metric]:+.0%}"), gain >= _GAINS[metric]
        else:
            cells, met = (f"{found:.3f}", f"≤ {limits[metric]:.3f}"), found <= limits[metric]
        ends = [each[metric][end] for each in tests for end in ("low", "high")]
        interval = f"{min(ends):+.3f} to {max(ends):+.3f}"
        rows.append([_heading(metric), interval, *cells, "met" if met else "**missed**"])
    return tables.markdown(rows)


def lstms() -> str:
    rows = _rows(UNREWARDED, *SEEDS)
    rows["… repeats blocked"] = _row(CONTROL, "lstm-blocked")
    rows |= _rows(OURS + OTHERS, *SEEDS) | _rows(("human", "echo"), "lstm-1")
    return _table(_title("lstm-1"), rows, (*HEADLINE, "bleu_2"))


def films() -> str:
    rows = _rows((*UNREWARDED, *OURS, "human", "echo", "constant"), "films")
    return _table(_title("films"), rows, (*HEADLINE, "bleu_2"))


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


def exchange() -> str:
    """Replies to the first two prompts of a fixed shuffle."""
    said = read_json(RUNS / LM / REPLIES)
    prompts = list(said[PLUS])
    random.Random(0).shuffle(prompts)
    blocks = []
    for prompt in prompts[:2]:
        lines = {"prompt": prompt} | {row: said[row][prompt] for row in (CONTROL, PLUS)}
        blocks.append("".join(f"{name:>{len(PLUS)}}: {text}\n" for name, text in lines.items()))
    return "```text\n" + "\n".join(blocks) + "```"


def _table(title: str, rows: Mapping[str, Row], metrics: Sequence[str]) -> str:
    metrics = [name for name in metrics if any(name in row for row in rows.values())]
    _, *body = tables.with_spread(rows, [measures()[name] for name in metrics])
    header = [title, *map(_heading, metrics)]
    return tables.markdown([header, *([label, *cells] for label, _, *cells in body)])


def _heading(metric: str) -> str:
    older = {"quality" not in _run(folder.name).signature for folder in RUNS.iterdir()}
    if len(older) > 1:
        raise UserError(f"{RUNS} has runs of two judges, which no table may mix. Run the rest.")
    return f"older {metric}" if older.pop() and metric in _REDEFINED else metric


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
