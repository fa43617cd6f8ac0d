"""The pipeline's metrics on replies that no pipeline made."""

from collections.abc import Sequence

import pandas as pd

from posterior_gan.common.downloads import open_member
from posterior_gan.evaluation.metric import Item, Setup
from posterior_gan.evaluation.scores import Scorer
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.params import load_params
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.vectors.files import read_vectors
from posterior_gan.vectors.sources import COMMON_WORDS, GLOVE


class Measurer:
    """With the judges and the vectors of `laptop`."""

    def __init__(self, judge: bool = True) -> None:
        params = load_params()
        settings = params.presets["laptop"].embeddings
        self.hardware = claim_hardware(params.device, "auto")
        self._encoder, self._judge = settings.judge, params.coherence.model if judge else None
        self._tokenise = ScoringTokeniser("en")
        with open_member(GLOVE[settings.width]) as file:
            self._vectors = read_vectors(file, "GloVe", (), COMMON_WORDS)

    def tables(
        self,
        queries: Sequence[list[str]],
        continuations: Sequence[list[str]],
        rows: Sequence[Sequence[str]],
    ) -> list[pd.DataFrame]:
        """A table for each row of responses. A continuation is the true reply, then its future."""
        items, tokenise = [], self._tokenise
        for at, (query, later) in enumerate(zip(queries, continuations, strict=True)):
            true, future = later[:1] or [""], later[1:]
            tokens = (list(map(tokenise, turns)) for turns in (query[-3:], true, future))
            items.append(Item(at, at, Prompt(query), true, future, *tokens))
        setup = Setup(
            items,
            tokenise,
            tokenise.stop_words,
            self._vectors,
            encoder=self._encoder,
            judge=self._judge,
        )
        return list(Scorer(setup).score({str(at): row for at, row in enumerate(rows)}).values())
