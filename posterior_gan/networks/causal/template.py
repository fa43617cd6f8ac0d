"""A model's chat template, as the token ids that stand around each turn.

They are read off a few rendered conversations. A turn's own text is then tokenised apart from
them, so nothing that a user writes can pass for a marker.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from posterior_gan.common.errors import UserError

USER, ASSISTANT, SYSTEM = "user", "assistant", "system"
_PROBES = ("Tea, please.", "Gladly!", "Where is it?", "Right here.")
# For a model that has none. A base model knows such lines from its pretraining.
_SHORT = (
    "%s{%% for message in messages %%}"
    "{{ {'user': 'A', 'assistant': 'B'}.get(message['role'], 'System') }}: {{ %s }}"
    "{%% endfor %%}{%% if add_generation_prompt %%}B:{%% endif %%}"
)
_LINE = r"message['content'] | trim | replace('\n', ' ') + '\n'"
_UNTIL_EOS = "message['content'] | trim + eos_token"  # Where a line break is no token of its own.


class Template:
    def __init__(self, tokeniser: Any, name: str) -> None:
        """A tokeniser without a chat template is given a short one."""
        self.tokeniser = tokeniser
        self.published = bool(tokeniser.chat_template)
        start = "{{ bos_token }}" if tokeniser("")["input_ids"] else ""
        short = [_SHORT % (start, turn) for turn in (_LINE, _UNTIL_EOS)]
        for candidate in [tokeniser.chat_template] if self.published else short:
            tokeniser.chat_template = candidate
            if frames := self._find_frames():
                break
        else:
            raise UserError(
                f"The chat template of {name} changes the text of a turn, or marks no end to it. "
                "Use another model, or its base model."
            )
        opening, to_assistant, to_user, self.ask = frames
        # What follows each role's turn. The first of these ids ends the turn.
        self.after = {USER: to_assistant, ASSISTANT: to_user}
        self.end = to_user[0]
        self.one_line = "\n" in tokeniser.decode([self.end])

        # What comes before the first turn. Where the user must speak first, they say nothing.
        self._openings = {USER: opening, ASSISTANT: opening + to_assistant}
        if found := self._frames([ASSISTANT, USER]):
            self._openings[ASSISTANT] = found[0]
        self._with_system = {}
        if found := self._frames([SYSTEM, USER]):
            self._with_system = {USER: found[:2], ASSISTANT: [found[0], found[1] + to_assistant]}
            if found := self._frames([SYSTEM, ASSISTANT, USER]):
                self._with_system[ASSISTANT] = found[:2]

    @property
    def takes_system(self) -> bool:
        return bool(self._with_system)

    @cached_property
    def line_breaks(self) -> set[int]:
        """Where a turn is one line, the tokens that would begin another."""
        ids = [[at] for at in range(len(self.tokeniser) * self.one_line)]
        texts = self.tokeniser.backend_tokenizer.decode_batch(ids)
        return {at for at, text in enumerate(texts) if "\n" in text}

    def tokens(self, turns: Sequence[str]) -> list[list[int]]:
        """Each turn's ids, as they would be inside the template."""
        texts = (
            turn.strip().replace("\n", " ") if self.one_line else turn.strip() for turn in turns
        )
        return self._tokens(list(texts))

    def prompt(self, turns: list[list[int]], last: str, system: list[int]) -> list[int]:
        """These turns, of which the `last` role spoke the last, up to the next turn's text."""
        role = last if len(turns) % 2 else other(last)
        ids = list(self._openings[role])
        if system:
            before, after = self._with_system[role]
            ids = before + system + after
        for turn in turns[:-1]:
            ids += turn + self.after[role]
            role = other(role)
        return ids + turns[-1] + (self.ask if role == USER else self.after[role])

    def _find_frames(self) -> list[list[int]] | None:
        # A turn's first token may take in the space before it, or be marked as a text's first.
        for self._lead, anchor in (("", ""), (" ", ""), ("\n", "\n")):
            self._skipped = len(self._encode([anchor])[0]) if anchor else 0
            if (frames := self._frames([USER, ASSISTANT, USER])) and all(frames[1:]):
                return frames
        return None

    def _frames(self, roles: list[str]) -> list[list[int]] | None:
        """The ids before, between and after turns of these roles, if the template takes them."""
        probes = list(_PROBES[: len(roles)])
        messages = [{"role": r, "content": text} for r, text in zip(roles, probes, strict=True)]
        with suppress(TemplateError, StopIteration):
            rest = self.tokeniser.apply_chat_template(
                messages, add_generation_prompt=True, return_dict=False, enable_thinking=False
            )
            frames = []
            for ids in self._tokens(probes):
                at = next(at for at in range(len(rest)) if rest[at : at + len(ids)] == ids)
                frames.append(rest[:at])
                rest = rest[at + len(ids) :]
            return [*frames, rest]
        return None

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        found = self._encode([self._lead + text for text in texts]) if texts else []
        return [
            ids[self._skipped :] if text else [] for ids, text in zip(found, texts, strict=True)
        ]

    def _encode(self, texts: list[str]) -> list[list[int]]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self.tokeniser(texts, return_attention_mask=False, **options)["input_ids"]


def other(role: str) -> str:
    return ASSISTANT if role == USER else USER
