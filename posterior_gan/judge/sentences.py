"""What each sentence means, by a small encoder. It sees a topic or a repeat in other words."""

import re
from collections.abc import Iterable
from itertools import chain

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from posterior_gan.common.hub import fetch_model

_SENTENCE_END = re.compile(r"(?<=[^\W\d][.?!])\s+|(?<=\.\.\.)\s+")
_BATCH, _MAX_SENTENCE = 32, 128  # Sentences, and tokens.


class Encoder:
    def __init__(self, name: str, device: torch.device) -> None:
        folder = fetch_model(name)
        self._tokeniser = AutoTokenizer.from_pretrained(folder)
        self._model = AutoModel.from_pretrained(folder, use_safetensors=True).to(device)

    def embed(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """For each text, a unit vector for each of its sentences: -> [sentences, width]."""
        split = {text: _SENTENCE_END.split(text.strip()) for text in dict.fromkeys(texts)}
        vectors = self.vectors(sorted(dict.fromkeys(chain(*split.values())), key=len))
        return {text: np.stack([vectors[each] for each in parts]) for text, parts in split.items()}

    @torch.no_grad()
    def vectors(self, sentences: list[str]) -> dict[str, np.ndarray]:
        found: dict[str, np.ndarray] = {}
        for at in range(0, len(sentences), _BATCH):
            batch = sentences[at : at + _BATCH]
            given = self._tokeniser(
                [each or "." for each in batch],
                padding=True,
                truncation=True,
                max_length=_MAX_SENTENCE,
                return_tensors="pt",
            ).to(self._model.device)
            summed = (self._model(**given)[0] * given["attention_mask"][..., None]).sum(1)
            found |= zip(batch, torch.nn.functional.normalize(summed).cpu().numpy(), strict=True)
        return found
