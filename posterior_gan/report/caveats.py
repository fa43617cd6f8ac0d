"""What a reader of the verdict should know about the run itself."""

import re
from collections.abc import Iterator, Mapping, Sequence

from posterior_gan.evaluation.names import HEADLINE
from posterior_gan.params.schema import JUDGED
from posterior_gan.report.runs import Run

_FEWEST_ITEMS, _FEWEST_DIALOGUES = 30, 10


def too_small(run: Run) -> bool:
    few_dialogues = run.dialogues is not None and run.dialogues < _FEWEST_DIALOGUES
    return few_dialogues or run.signature["size"] < _FEWEST_ITEMS


def warnings(run: Run) -> Iterator[str]:
    """What is wrong with this run as evidence."""
    size, split = run.signature["size"], run.signature["split"]
    if run.signature["preset"] == "quick":
        yield "`quick` shows that the pipeline works. Its models are too small to rank methods."
    if too_small(run):
        yield (
            f"The {split} split has {size} item(s) of {run.dialogues} conversation(s), too few to "
            f"tell systems apart. That takes at least {_FEWEST_ITEMS} of {_FEWEST_DIALOGUES}."
        )
    leaks = run.triples["leaks"][split]
    if any(leaks.values()):
        yield (
            f"This split leaks: {leaks['dialogue']:.1%} of its triples have their dialogue in "
            f"train, and {leaks['pair']:.1%} their last turn and response."
        )
    base, judge = (run.settings.get(key) for key in ("model.name", "coherence.model"))
    if base and judge and _family(base) == _family(judge) and run.signature.get("coherence"):
        judged = listed([name for name in JUDGED if run.signature.get(name)])
        yield (
            f"The trained systems share their base model with the judge, {judge}, so {judged} "
            "may favour them over any other row."
        )
    if "best of" in run.settings.get("generate", ""):
        yield f"The judge chose these replies, so {listed(JUDGED)} do not count in the verdict."
    for reason in dict.fromkeys(run.withheld.values()):
        metrics = [metric for metric in run.withheld if run.withheld[metric] == reason]
        yield f"Withheld: {listed(metrics)}. {reason}"
    known = {*HEADLINE, *run.withheld, *(name for row in run.summary.values() for name in row)}
    if absent := [name for name in run.headline if name not in known]:
        yield f"In `evaluate.headline`, but not measured under these settings: {listed(absent)}."
    if run.baseline not in run.summary:
        yield "No row is tested against a baseline. Set `evaluate.baseline` to one of them."


def notes(run: Run) -> Iterator[str]:
    """What was left out: of the verdict, in training, in decoding and by the judge."""
    for row, metrics in run.trained_on.items():
        if shown := [name for name in metrics if name in run.headline]:
            yield f"`{row}` was trained on {listed(shown)}, so no verdict on it rests there."
    if run.signature["corpus"] == "own":
        yield "`human` is the logged replies of your corpus, whoever or whatever wrote them."
    if training := run.training:
        count, responses, prompts = (
            training[key] for key in ("responses", "cut_responses", "cut_prompts")
        )
        yield (
            f"Training saw {training['seen']:.0%} of train. Of its {count:,} responses, "
            f"{responses:,} were cut to the model's limit, and {prompts:,} had their prompt cut."
        )
    if run.unended:
        counts = _counts(run.unended) or "none"
        yield f"Replies that did not end within the limit, of {run.signature['size']:,}: {counts}."
    if counts := _counts(run.cut_by_judge):
        yield f"Items too long for the judge to read whole: {counts}."


def listed(names: Sequence[str]) -> str:
    *rest, last = (f"`{name}`" for name in names)
    return f"{', '.join(rest)} and {last}" if rest else last


def _counts(by_row: Mapping[str, int]) -> str:
    return ", ".join(f"`{row}` {count:,}" for row, count in by_row.items() if count)


def _family(model: str) -> str:
    """SmolLM2-360M-Instruct was tuned from SmolLM2-360M, and a local copy keeps that name."""
    name = re.split(r"[/\\]", model.rstrip("/\\").lower())[-1]
    return re.sub(r"[-_](instruct|chat|it|base|pt|hf)\b", "", name)
