"""Every set that the judge is fitted to, and what its model makes of each."""

from typing import NamedTuple

import numpy as np

from posterior_gan.common.files import read_json
from posterior_gan.common.progress import bar
from posterior_gan.judge.features import Features, features
from posterior_gan.judge.reader import Reader
from posterior_gan.judge.turns import read_replies, read_turns
from study import FOLDER, labelled, planting, ratings, sources
from study.ratings import Logged, Rated

# For each public set, the items that are read, drawn at random. Of those under "failed", only the
# failed turns are. That leaves an AUC unbiased, and gives a log of rare failures enough of them.
# A set that the file does not name is read whole.
SAMPLE = FOLDER / "sample.json"
WRITTEN = "written"
_LONG_ANSWERS = 40


class Set(NamedTuple):
    corpus: str  # A figure for this set comes from a fit to no set of this corpus.
    items: list[Rated | Logged]


class Measured(NamedTuple):
    """Each array is [labelled replies]."""

    corpus: str
    features: Features
    rating: np.ndarray
    failed: np.ndarray
    item: np.ndarray  # The number of its prompt or conversation.
    place: np.ndarray  # In its conversation, or among its prompt's replies.
    usual: np.ndarray  # False in a conversation that was drawn only for its failed turns.


def by_people() -> dict[str, Set]:
    found: dict[str, tuple[str, list]] = {
        "ABC-Eval": ("abc", ratings.abc_eval()),
        "ConTurE": ("conture", ratings.conture()),
        "DBDC3": ("dbdc3", ratings.dbdc3()),
        "MultiWOZ": ("multiwoz", ratings.uss(sources.MULTIWOZ)),
        "ConvAI2 volunteers": ("persona", ratings.volunteers()),
        "CCPE": ("ccpe", ratings.uss(sources.CCPE)),
        "ReDial": ("redial", ratings.uss(sources.REDIAL)),
        "GRADE ConvAI2": ("persona", ratings.grade("convai2")),
        "GRADE DailyDialog": ("dailydialog", ratings.grade("dailydialog_EVAL")),
        "GRADE Empathetic": ("empathetic", ratings.grade("empatheticdialogues")),
        "FED": ("fed", ratings.fed()),
        "USR Persona": ("persona", ratings.usr(sources.USR_PERSONA)),
        "USR Topical": ("topical", ratings.usr(sources.USR_TOPICAL)),
        "Gupta": ("dailydialog", ratings.gupta()),
        "Pang": ("dailydialog", ratings.pang()),
    }
    return {name: Set(*each) for name, each in found.items()}


def by_a_model() -> dict[str, Set]:
    """Model-labelled sets, and planted faults."""
    (support, unsent), (long, _) = labelled.chats("support.txt"), labelled.chats("long.txt")
    found: dict[str, tuple[str, list]] = {
        "support": (WRITTEN, [*support, *unsent]),
        "support, planted": (WRITTEN, planting.short_faults(labelled.best_replies(support))),
        "everyday, planted": (WRITTEN, planting.short_faults(labelled.everyday())),
        "long, planted": (WRITTEN, planting.long_faults(labelled.best_replies(long))),
        "everyday, generated": (WRITTEN, labelled.generated("everyday")),
        "DailyDialog, generated": ("dailydialog", labelled.generated("dailydialog")),
        "MT-Bench-101, planted": ("mt", planting.long_faults(labelled.long_answers(_LONG_ANSWERS))),
    }
    return {name: Set(*each) for name, each in found.items()}


def measure_all(reader: Reader) -> dict[str, Measured]:
    sample, sets = read_json(SAMPLE), by_people() | by_a_model()
    return {name: measure(reader, name, each, sample.get(name)) for name, each in sets.items()}


def measure(reader: Reader, name: str, given: Set, drawn: dict[str, list[int]] | None) -> Measured:
    drawn = drawn or {"whole": list(range(len(given.items)))}
    chosen = [(at, True) for at in drawn["whole"]] + [(at, False) for at in drawn.get("failed", [])]
    turns, rows = [], []
    for number, usual in bar(chosen, desc=name, unit="item", leave=False):
        item = given.items[number]
        if isinstance(item, Rated):
            labels = dict(enumerate(item.labels))
            turns += read_replies(reader, [item.prompt], [item.replies])
        else:
            labels = {at: each for at, each in item.labels.items() if usual or each.failed}
            turns += filter(None, read_turns(reader, [item.conversation], [list(labels)]))
        rows += [(*label, number, place, usual) for place, label in labels.items()]
    return Measured(given.corpus, features(turns), *map(np.array, zip(*rows, strict=True)))
