"""Load a model and get replies: typed text in, readable text out."""

import os
from collections.abc import Iterator, Sequence

from posterior_gan.common.errors import UserError
from posterior_gan.judge.best_of import best_replies, fitted_judge
from posterior_gan.networks import generation
from posterior_gan.networks.folder import TrainedModel, is_lstm
from posterior_gan.networks.hardware import CPU, choose_hardware
from posterior_gan.params.schema import MAX_BEST_OF, Decoding
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.messages import Chat, as_prompt

MAX_TOKENS = 4096


class Chatbot:
    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        beam: int = 1,
        temperature: float = 0.0,
        top_p: float = 1.0,
        no_repeat: int = 0,
        max_tokens: int | None = None,
        seed: int = 0,
        device: str | None = None,
        system: str | None = None,
        best_of: int = 1,
        judge: str | None = None,
    ) -> None:
        """`folder` may also be the name of a chat model on Hugging Face.

        Decoding is greedy, unless `beam` is above 1 or `temperature` above 0. `system` is the
        system prompt of conversations that have none. With `best_of` above 1, each reply is the
        best of that many by `quality`, under the default judge or the one named. With no `device`,
        a pretrained model takes a GPU if there is one. An LSTM replies before a GPU has started.
        """
        self._decoding = _decoding(beam, temperature, top_p, no_repeat)
        device = device or ("cpu" if is_lstm(os.fspath(folder)) else "auto")
        if device not in ("auto", "cpu", "cuda"):
            raise UserError(f"device should be auto, cpu or cuda (found {device!r}).")
        if max_tokens is not None and not 1 <= max_tokens <= MAX_TOKENS:
            raise UserError(f"max-tokens should be from 1 to {MAX_TOKENS}.")
        if not 1 <= best_of <= MAX_BEST_OF:
            raise UserError(f"best-of should be from 1 to {MAX_BEST_OF}.")
        # Always float32: in bfloat16, rounding would let the rest of a batch change a reply.
        hardware = CPU if device == "cpu" else choose_hardware(device, "float32")
        self._model = TrainedModel.open(os.fspath(folder), hardware, max_response=max_tokens)
        self.card = self._model.card
        self._seed, self._system = seed, system or ""
        self._best_of = best_of
        self._judge = fitted_judge(judge, hardware) if best_of > 1 else None

    def reply(self, conversation: Chat) -> str:
        return self.replies([conversation])[0]

    def stream(self, conversation: Chat) -> Iterator[str]:
        """The reply in pieces, as they are written. The best of several comes whole."""
        if self._judge:
            return iter([self.reply(conversation)])
        prompt = self._encode(self._prompt(conversation))
        return generation.stream(self._model, prompt, self._decoding, self._next_seed())

    def replies(self, conversations: Sequence[Chat]) -> list[str]:
        """A reply to each conversation, faster than one by one."""
        if isinstance(conversations, str):
            raise TypeError("replies() takes a list of conversations; reply() takes one")
        if not conversations:
            return []
        model, settings, seed = self._model, self._decoding, self._next_seed()
        prompts = list(map(self._prompt, conversations))
        if self._judge:
            best = best_replies(model, self._judge, prompts, settings, self._best_of, seed)
            return list(map(model.codec.decode, best))
        return generation.respond(model, Sequences.of(map(self._encode, prompts)), settings, seed)

    def _prompt(self, conversation: Chat) -> Prompt:
        turns, system = as_prompt(conversation)
        return Prompt(turns, system or self._system)

    def _encode(self, prompt: Prompt) -> list[int]:
        return self._model.codec.encode(prompt.turns, "prompt", prompt.system)

    def _next_seed(self) -> int:
        self._seed += 1  # Or every sampled reply in a chat would use the same draws.
        return self._seed - 1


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
