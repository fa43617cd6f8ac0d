"""The judge: a pretrained sentence encoder that no reward ever sees."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from posterior_gan.common.downloads import downloads_folder
from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.text.readable import readable
from posterior_gan.text.triples import Triple

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


def fetch_judge(name: str) -> Path:
    """The judge's folder among the downloads. `name` is on Hugging Face, or a local folder."""
    folder = downloads_folder() / "judges" / name.strip("/").replace("/", "--").replace(":", "")
    if folder.is_dir():
        return folder
    draft = downloads_folder() / "partial" / folder.name
    for parent in (draft.parent, folder.parent):
        parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{draft}.lock"):
        if not folder.is_dir():  # Another experiment may have fetched it meanwhile.
            say(f"Fetching the judge, {name}")
            try:
                model = _encoder(name)
            except Exception as error:  # Its libraries raise many kinds when offline.
                raise UserError(
                    f"The judge {name} could not be fetched from https://huggingface.co "
                    f"({type(error).__name__}). Run `posterior-gan fetch` where there is a network "
                    f"and copy {folder} here, or set the preset's embeddings.judge to null."
                ) from error
            model.save(str(draft), create_model_card=False)
            draft.rename(folder)
    return folder


class Judge:
    def __init__(self, folder: Path, language: str) -> None:
        self._model, self._language = _encoder(str(folder)), language

    def embed_triples(self, triples: Sequence[Triple]) -> np.ndarray:
        """The references and the futures: -> [2, triples, width]."""
        references = self._embed([[triple.response] for triple in triples])
        return np.stack([references, self._embed([triple.future for triple in triples])])

    def score(self, responses: Sequence[str], triples: np.ndarray) -> dict[str, np.ndarray]:
        """Cosines with what `embed_triples` gave. An empty response scores 0."""
        said = self._embed([[response] for response in responses])
        reference, future = (said * triples).sum(2) * np.array(list(map(bool, responses)))
        return {"judge_reference": reference, "judge_future": future}

    def _embed(self, texts: list[list[str]]) -> np.ndarray:
        typed = [" ".join(readable(turn, self._language) for turn in turns) for turns in texts]
        rows = {text: row for row, text in enumerate(dict.fromkeys(typed))}
        vectors = self._model.encode(list(rows), batch_size=64, normalize_embeddings=True)
        return np.asarray(vectors)[[rows[text] for text in typed]]


def _encoder(name: str) -> "SentenceTransformer":
    # Imported here because it takes seconds, and `quick` has no judge.
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    return SentenceTransformer(name)
