"""Closeness to the reference and to the future, under a sentence encoder that no reward sees."""

from collections.abc import Sequence

import numpy as np

from posterior_gan.common.hub import local_model
from posterior_gan.evaluation.metric import Columns, Item, Metric, Setup
from posterior_gan.evaluation.names import CONTEXT, Measure


class SentenceEncoder(Metric):
    measures = (Measure("judge_reference", 1, CONTEXT), Measure("judge_future", 1, CONTEXT))
    needs = ("references", "encoder")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        name, folder = str(setup.encoder), setup.readable_by("encoder")
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        self._model = SentenceTransformer(
            str(folder), device=str(setup.hardware.device), model_kwargs={"use_kernels": False}
        )
        self.signature["judge"] = name if local_model(name) else f"{name}@{folder.name[:7]}"

        def embedded(name: str, texts: list[list[str]]) -> np.ndarray:
            """-> [texts an item, items, width]."""
            sides = zip(*texts, strict=True)
            return setup.kept(name, lambda: np.stack(list(map(self.embed, sides))))

        texts = {"judge_reference": [item.references for item in setup.items]}
        if "futures" in setup.given:
            texts["judge_future"] = [[" ".join(item.future)] for item in setup.items]
        self._wanted = {measure: embedded(measure, each) for measure, each in texts.items()}

    def score(self, items: Sequence[Item], replies: Sequence[str]) -> Columns:
        """Each reply's best cosine with a text, of those that are not empty."""
        said, numbers = self.embed(replies), [item.number for item in items]
        wanted = {measure: each[:, numbers] for measure, each in self._wanted.items()}
        return {
            measure: np.ma.masked_array((said * each).sum(2), ~each.any(2)).max(0).filled(0)
            for measure, each in wanted.items()
        }

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, whose products are cosines: -> [texts, width]. An empty text is zero."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = np.asarray(
            self._model.encode(list(rows), batch_size=64, normalize_embeddings=True)
        )
        vectors[[not text.strip() for text in rows]] = 0
        return vectors[[rows[text] for text in texts]]
