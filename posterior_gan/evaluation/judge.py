"""The sentence judge: a pretrained encoder that no reward ever sees."""

from collections.abc import Sequence

import numpy as np

from posterior_gan.common.hub import fetch_model


class Judge:
    def __init__(self, name: str, device: str) -> None:
        # Imported here because it takes seconds, and `quick` has no judge.
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        self._model = SentenceTransformer(str(fetch_model(name)), device=device)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, whose products are cosines: -> [texts, width]. An empty text is zero."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = np.asarray(
            self._model.encode(list(rows), batch_size=64, normalize_embeddings=True)
        )
        vectors[[not text.strip() for text in rows]] = 0
        return vectors[[rows[text] for text in texts]]

    def closest(self, responses: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        """Each response's best cosine with a reference, of those that are not empty."""
        said, wanted = self.embed(responses), np.stack(list(map(self.embed, references)))
        cosines = np.ma.masked_array((said * wanted).sum(2), ~wanted.any(2))
        return cosines.max(0).filled(0)
