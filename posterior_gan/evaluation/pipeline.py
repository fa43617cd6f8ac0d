"""What the pipeline scores with: the evaluated split, and the tools that params.yaml names."""

import random
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Self

import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.files import read_json, value_digest, write_json
from posterior_gan.evaluation.metric import Item, Setup
from posterior_gan.evaluation.scores import Scorer
from posterior_gan.params import Params
from posterior_gan.text.readable import readable
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.text.triples import distinct_turns, read_prompts, read_triples
from posterior_gan.text.vocabulary import Vocabulary
from posterior_gan.vectors.sources import corpus_vectors
from posterior_gan.vectors.table import Vectors

_ADVERSARY_WORDS = 4000  # Where the preset has no vocabulary of its own.


@dataclass(frozen=True)
class Measured:
    """How every row of a run is measured. It is known before anything is trained."""

    signature: dict[str, Any]
    withheld: dict[str, str]

    @classmethod
    def of(cls, params: Params, scorer: Scorer) -> Self:
        items = scorer.setup.items
        texts = [(each.prompt, each.references, each.future) for each in items]
        split = {"corpus": params.corpus, "split": params.evaluate.split, "size": len(items)}
        return cls(split | {"triples": value_digest(texts)[:8]} | scorer.signature, scorer.withheld)

    def save(self) -> None:
        write_json(paths.MEASURED, asdict(self))

    @classmethod
    def load(cls) -> Self:
        return cls(**read_json(paths.MEASURED))


def prepare(params: Params) -> None:
    """Start data/references/ afresh, with what the word metrics take from train."""
    shutil.rmtree(paths.REFERENCES, ignore_errors=True)
    paths.REFERENCES.mkdir(parents=True)
    train = list(distinct_turns(read_triples(paths.triples("train"))))
    Vocabulary.commonest(train, sys.maxsize).save(paths.TRAIN_WORDS)
    if params.chosen.embeddings.initialise:
        shutil.copyfile(paths.VECTORS, paths.SCORING_VECTORS)
    else:
        corpus_vectors(params, train).save(paths.SCORING_VECTORS)


def load_setup(params: Params) -> Setup:
    preset, tokeniser = params.chosen, ScoringTokeniser(params.language)
    tokenise, words = cache(tokeniser), Vocabulary.load(paths.TRAIN_WORDS).words
    split, whole = paths.triples(params.evaluate.split), preset.triples.whole_references

    def cut(text: str, tokens: str) -> str:
        return text if whole or tokenise(text) == tokens else readable(tokens, params.language)

    items = []
    for at, (each, prompt) in enumerate(zip(read_triples(split), read_prompts(split), strict=True)):
        texts = each.query_text, [each.response_text], each.future_text
        query, true, later = each.query, [each.response], each.future
        if whole:
            query, true, later = (list(map(tokenise, turns)) for turns in texts)
        references, future = list(map(cut, texts[1], true)), list(map(cut, texts[2], later))
        items.append(Item(at, each.dialogue, prompt, references, future, query, true, later))

    if judge := preset.embeddings.judge and params.coherence.model:
        from posterior_gan.networks.hardware import claim_hardware  # torch takes seconds.

        claim_hardware(params.device, params.precision)
    adversary_words = words[: params.sizes.vocabulary or _ADVERSARY_WORDS]
    return Setup(
        items,
        tokenise,
        tokeniser.stop_words,
        Vectors.load(paths.SCORING_VECTORS),
        train_words=words,
        adversary_words=adversary_words if preset.adversarial_success else (),
        encoder=preset.embeddings.judge,
        judge=judge,
        judged_items=params.coherence.items,
        rating=params.rating if params.rating.url else None,
        device=params.device,
        precision=params.precision,
        options={
            "vectors": f"{params.preset}.embeddings.source to word2vec, or to a file",
            "encoder": f"{params.preset}.embeddings.judge",
            "judge": "coherence.model",
        },
        folder=paths.REFERENCES,
    )


def train_responses(params: Params) -> list[str]:
    columns = ["response", "response_text", "response_cut"]
    train = pd.read_parquet(paths.triples("train"), columns=columns)
    whole = params.chosen.triples.whole_references
    return [
        text if whole or not cut else readable(tokens, params.language)
        for tokens, text, cut in train.itertuples(index=False)
    ]


def reference_rows(items: Sequence[Item], train: Sequence[str], seed: int) -> dict[str, list[str]]:
    """Rows that show what each metric is worth without any model."""
    # Without replacement while train lasts, since repeats would lower Dist.
    copies = -(-len(items) // len(train))
    return {
        "human": [item.references[0] for item in items],
        "random": random.Random(seed).sample(list(train) * copies, len(items)),
        "echo": [item.prompt.turns[-1] for item in items],
        "constant": [Counter(train).most_common(1)[0][0]] * len(items),
    }
