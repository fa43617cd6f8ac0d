"""The study's tables, as Markdown, from the numbers under runs/."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from posterior_gan.common import paths
from posterior_gan.common.files import read_json
from posterior_gan.evaluation.names import CONTROL, HEADLINE
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report import published, tables
from posterior_gan.report.runs import Run
from posterior_gan.report.seeds import Spread, group
from posterior_gan.report.verdict import Verdict
from study import REPLIES, RUNS
from study.experiments import (
    ABLATIONS,
    FIRST_SEED,
    LEAKING,
    LM,
    LM_BLOCKED,
    OTHERS,
    PLUS,
    SEEDS,
    TRIALS,
)

_TUNED_ON = ("judge_future", "judge_reference", "dist_2", "bleu_2", "repetition")
_WATCHED = (*_TUNED_ON, "query_overlap", "length", "perplexity")
# The least gain over the better of seq2seq and the control, and the most that a habit may show.
_GAINS = {"judge_future": 0.25, "judge_reference": 0.15, "dist_2": 0.6, "bleu_2": 0.0}
_LIMITS = {"repetition": 0.06, "copying": 0.04, "query_overlap": 0.3}
_SHOWN = (CONTROL, "posterior_gan", PLUS)
_ROLES = {
    "lstm_control": "an LSTM, no reward",
    "lstm_plus": "that LSTM with our reward",
    "smollm2_instruct": "the chat model, untrained",
    "seq2seq": "fine-tuned",
    CONTROL: "more training, no reward",
    "posterior_gan": "as published",
    PLUS: "this project's",
    "human": "the true replies",
    "echo": "the last turn, with no model",
}


def headline() -> str:
    return _lm_table({row: f"`{row}`, {role}" for row, role in _ROLES.items()}, HEADLINE)


def pretrained() -> str:
    """Every row of the pretrained model's run, under its signature."""
    run = _run(LM)
    metrics = (*HEADLINE, "bleu_2", "query_overlap", "length")
    table = _lm_table({row: row for row in (*_ROLES, "random", "constant")}, metrics)
    return f"`{tables.signature_line(run.signature)}`\n\n{table}"


def verdict() -> str:
    return "\n".join(f"- {sentence.text}" for sentence in Verdict(_run(LM)).sentences())


def blocked() -> str:
    return _lm_table({row: row for row in (CONTROL, PLUS)}, HEADLINE, LM_BLOCKED)


def _lm_table(labels: Mapping[str, str], metrics: Sequence[str], name: str = LM) -> str:
    run = _run(name)
    summary = {label: run.summary[row] for row, label in labels.items()}
    differences = {label: run.significance.get(row, {}) for row, label in labels.items()}
    return tables.scores("DailyDialog", summary, differences, metrics, lambda text, _: text)


def targets() -> str:
    found = _test_scores()
    rows = [["metric", "better baseline", PLUS, "change", "target", ""]]
    for metric in _GAINS | _LIMITS:
        ours = found[PLUS][metric]["mean"]
        baselines = [found[row][metric]["mean"] for row in ("seq2seq", CONTROL)]
        if metric in _GAINS:
            base, target = max(baselines), f"at least {_GAINS[metric]:+.0%}"
            met = ours >= base * (1 + _GAINS[metric])
        else:
            base, target = min(baselines), f"at most {_LIMITS[metric]:.2f}"
            met = ours <= _LIMITS[metric]
        figures = (f"{base:.4f}", f"{ours:.4f}", f"{ours / base - 1:+.1%}")
        rows.append([metric, *figures, target, "met" if met else "**missed**"])
    return tables.markdown(rows)


def systems() -> str:
    found, first = _test_scores(), _run(FIRST_SEED)
    parts = [f"`{tables.signature_line(first.signature)}`"]
    for title, metrics in tables.metric_groups(first.summary).items():
        parts += [f"**{title}**", tables.markdown(tables.with_spread(found, metrics))]
    return "\n\n".join(parts)


def first_seed() -> str:
    """Every system that starts from the first seed's pretrained generator."""
    found = _over_seeds((FIRST_SEED, *OTHERS))
    rows = [["system", *_WATCHED]]
    means = {row: _means(scores) for row, scores in found.items() if row not in REFERENCE_ROWS}
    for row in sorted(means, key=lambda row: -means[row]["judge_future"]):
        rows.append([row, *_numbers(means[row], _WATCHED)])
    return tables.markdown(rows)


def claims() -> str:
    """posterior_gan's gains in the paper, and here."""
    found = _test_scores()
    tests = [read_json(RUNS / name / paths.SIGNIFICANCE.name)["posterior_gan"] for name in SEEDS]
    before, after = _published("seq2seq"), _published("posterior_gan")
    rows = [["metric", "paper, over seq2seq", "here, over seq2seq", "over the control", "by seed"]]
    for column in (*before, "judge_reference", "judge_future"):
        metric = "bleu_2" if column == "bleu" else column
        theirs = f"{after[column] / before[column] - 1:+.1%}" if column in before else ""
        ours = (
            f"{found['posterior_gan'][metric]['mean'] / found[row][metric]['mean'] - 1:+.1%}"
            for row in ("seq2seq", CONTROL)
        )
        marks = " ".join(tables.mark(each[metric]) or "·" for each in tests)
        rows.append([metric, theirs, *ours, marks])
    return tables.markdown(rows)


def ablations() -> str:
    rows = [["", *_WATCHED]]
    rows += [[name, *_numbers(_run(name).summary[PLUS], _WATCHED)] for name in ABLATIONS]
    return tables.markdown(rows)


def trials() -> str:
    rows = [["system", "rate", "weight", *_TUNED_ON]]
    for name in TRIALS:
        _, system, rate, *weight = name.split("-")
        rows.append(
            [system, rate, "".join(weight), *_numbers(_run(name).summary[system], _TUNED_ON)]
        )
    return tables.markdown(rows)


def leak() -> str:
    """seq2seq of the first seed, under each way of splitting."""
    names = (FIRST_SEED, *LEAKING)
    runs = [_run(name) for name in names]
    counts = [read_json(RUNS / name / paths.RUN.name)["triples"] for name in names]
    rows = [["seq2seq", "split by dialogue", "split by triple", "change"]]
    rows.append(["test triples", *(str(run.signature["size"]) for run in runs), ""])
    for kind, what in (("dialogue", "dialogue"), ("pair", "last turn and response")):
        shares = (f"{each['leaks']['test'][kind]:.0%}" for each in counts)
        rows.append([f"with their {what} in train", *shares, ""])
    # No perplexity: each split has a vocabulary of its own.
    for metric in ("bleu_2", "bleu_4", "dist_2", "judge_reference", "judge_future"):
        clean, leaking = (run.summary["seq2seq"][metric] for run in runs)
        cells = (tables.number(metric, value) for value in (clean, leaking))
        rows.append([metric, *cells, f"{leaking / clean - 1:+.0%}"])
    return tables.markdown(rows)


def replies(count: int = 8, rows: Iterable[str] = _SHOWN, run: str = FIRST_SEED) -> str:
    """Replies to the first `count` prompts of a fixed shuffle."""
    said = read_json(RUNS / run / REPLIES)
    prompts = list(said[PLUS])
    random.Random(0).shuffle(prompts)
    blocks = []
    for prompt in prompts[:count]:
        lines = {"prompt": prompt} | {row: said[row][prompt] for row in rows}
        blocks.append("".join(f"{name:>{len(PLUS)}}: {text}\n" for name, text in lines.items()))
    return "```text\n" + "\n".join(blocks) + "```"


def exchange() -> str:
    return replies(3, (CONTROL, PLUS), LM)


def _published(system: str) -> dict[str, float]:
    columns = published.TABLE_1_COLUMNS + published.TABLE_4_COLUMNS
    values = published.TABLE_1["dailydialog"][system] + published.TABLE_4["dailydialog"][system]
    return dict(zip(columns, values, strict=True))


def _run(name: str) -> Run:
    return Run.load(str(RUNS / name))


def _over_seeds(names: Iterable[str]) -> dict[str, Spread]:
    """Every system, and then the reference rows. experiments.py vouches for the settings."""
    found = group([_run(name) for name in names], as_seeds=True)
    return {row: repeats.spread() for row, repeats in found.items()}


def _test_scores() -> dict[str, Spread]:
    return _over_seeds(SEEDS | OTHERS)


def _means(scores: Mapping[str, Mapping[str, Any]]) -> dict[str, float]:
    return {metric: each["mean"] for metric, each in scores.items()}


def _numbers(values: Mapping[str, float], metrics: Iterable[str]) -> list[str]:
    return [tables.number(metric, values[metric]) for metric in metrics]
