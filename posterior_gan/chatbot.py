"""Load a model folder and get replies: typed text in, readable text out."""

import os
from collections.abc import Sequence
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.generation import respond
from posterior_gan.params.schema import Decoding
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.limits import last_tokens
from posterior_gan.text.tokens import Tokeniser

Conversation = str | Sequence[str]  # One turn, or several with the latest last.


class Chatbot:
    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        beam: int = 1,
        temperature: float = 0.0,
        top_p: float = 1.0,
        no_repeat: int = 0,
        seed: int = 0,
    ) -> None:
        """Decoding is greedy, unless `beam` is above 1 or `temperature` above 0."""
        self._decoding = _decoding(beam, temperature, top_p, no_repeat)
        self._model = TrainedModel.load(Path(folder))
        self.card = self._model.card
        if self.card.role != "generator":
            raise UserError(f"{folder} is the {self.card.role} discriminator, which cannot reply.")
        self._tokenise = Tokeniser(self.card.tokeniser)
        self._seed = seed

    def reply(self, conversation: Conversation) -> str:
        return self.replies([conversation])[0]

    def replies(self, conversations: Sequence[Conversation]) -> list[str]:
        """A reply to the last three turns of each conversation."""
        if isinstance(conversations, str):
            raise TypeError("replies() takes a list of conversations; reply() takes one")
        if not conversations:
            return []
        queries = Sequences.of(map(self._encode, conversations))
        said = respond(self._model, queries, self._decoding, self._seed)
        self._seed += 1  # Or every sampled reply in a chat would use the same draws.
        return said

    def _encode(self, conversation: Conversation) -> list[int]:
        turns = [conversation] if isinstance(conversation, str) else conversation
        tokenised = list(filter(None, map(self._tokenise, turns)))
        return self._model.vocabulary.encode(last_tokens(tokenised, self.card.max_query))


def _decoding(beam: int, temperature: float, top_p: float, no_repeat: int) -> Decoding:
    if not (beam >= 1 and 0 <= temperature < float("inf") and 0 < top_p <= 1 and no_repeat >= 0):
        raise UserError(
            "Decoding needs beam at least 1, temperature and no-repeat at least 0, "
            "and top-p above 0 and at most 1."
        )
    sampling = temperature > 0 or top_p < 1
    if sampling and beam > 1:
        raise UserError("Choose either a beam, or sampling by temperature and top-p.")
    return Decoding(
        method="sample" if sampling else "beam" if beam > 1 else "greedy",
        beam=beam,
        temperature=temperature or 1.0,
        top_p=top_p,
        no_repeat=no_repeat,
    )
