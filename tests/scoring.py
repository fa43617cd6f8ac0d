"""Score tokenised text with the real metrics."""

from posterior_gan.evaluation.metric import Item, Setup
from posterior_gan.evaluation.scores import Scorer, Scores
from posterior_gan.text.conversation import Prompt


def setup_of(references, queries=None, futures=None, **tools):
    """A reference is a text, or a list of several."""
    items = []
    for at, true in enumerate(references):
        true = [true] if isinstance(true, str) else true
        query, future = (each[at] if each else [] for each in (queries, futures))
        items.append(Item(at, at, Prompt(query), true, future, query, true, future))
    return Setup(items, str, **tools)


def scored(responses, references=None, *given, **tools):
    setup = setup_of(references or [[]] * len(responses), *given, **tools)
    return Scores(Scorer(setup).score({"": responses})[""])
