"""A model's chat template.

A prompt is rendered by the template itself, so it is what any other runtime gives the model. Turns
that exist only as ids, such as samples, go between frames that are read off rendered probes.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from posterior_gan.common.errors import UserError
from posterior_gan.text.conversation import ASSISTANT, USER, Prompt

# A full stop may be one token with the line break after it. That must not befall an answer's end.
_PROBES = {USER: ("Tea, please", "Where is it"), ASSISTANT: ("Gladly!",)}
# For a model that has none. A base model knows such lines from its pretraining.
_SHORT = (
    "%s{%% for message in messages %%}"
    "{{ {'user': 'A', 'assistant': 'B'}.get(message['role'], 'System') }}: {{ %s }}"
    "{%% endfor %%}{%% if add_generation_prompt %%}B:{%% endif %%}"
)
_LINE = r"message['content'] | trim | replace('\n', ' ') + '\n'"
_UNTIL_EOS = "message['content'] | trim + eos_token"
_NO_THINKING = "{%- set enable_thinking = enable_thinking | default(false) -%}"
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_FIXED_DAY = date(2024, 7, 26)  # What Llama's templates say where they have no clock.
_BREAK = "\ufdd0"  # No character, so no text has it. The text on each side is tokenised apart.


class Template:
    def __init__(
        self, tokeniser: Any, name: str, one_line: bool = True, end: int | None = None
    ) -> None:
        """A tokeniser without a chat template gets a short one, with `one_line` turns if it can.

        `end` is the token that ends a reply, if the model was trained with one here.
        """
        self.tokeniser, self._name = tokeniser, name
        self.published = bool(tokeniser.chat_template)
        start = "{{ bos_token }}" if tokeniser("")["input_ids"] else ""
        short = [_SHORT % (start, turn) for turn in [_LINE] * one_line + [_UNTIL_EOS]]
        for candidate in [_fixed(tokeniser.get_chat_template())] if self.published else short:
            tokeniser.chat_template = candidate
            if frames := self._find_frames():
                break
        else:
            raise UserError(
                f"The chat template of {name} changes the text of a turn, or marks no end to it. "
                "Use another model, or its base model."
            )
        opening, to_assistant, to_user, self._ask = frames
        # What follows each role's turn. The first of these ids ends the turn.
        self.after = {USER: to_assistant, ASSISTANT: to_user}
        closing = self._frames([USER, ASSISTANT], ask=False)
        # A conversation's last reply may end otherwise than the earlier ones, as in OLMo 3.
        self.end = end if end is not None else ((closing and closing[-1]) or to_user)[0]
        self.one_line = "\n" in tokeniser.decode([self.end])

        # What comes before the first turn. Where the user must speak first, they say nothing.
        found = self._frames([ASSISTANT, USER])
        self._user_first = not found
        self._openings = {USER: opening, ASSISTANT: found[0] if found else opening + to_assistant}

    @cached_property
    def takes_system(self) -> bool:
        with suppress(TemplateError):
            return "Be brief" in self._text(Prompt(["Hello"], "Be brief").messages())
        return False

    @cached_property
    def chains(self) -> bool:
        """Whether each prompt goes on from the one before, so that one pass learns every answer.

        It does not where the template puts something before the last reply alone, as Qwen3's does.
        """
        turns, system = ["Tea, please.", "Gladly!", "Where is it?"], "Be brief." * self.takes_system
        _, answer, question = self.tokens(turns)
        later = answer + self.after[ASSISTANT] + question + self.after[USER]
        first, second = (self.render(Prompt(each, system)) for each in (turns[:1], turns))
        return second == first + later and self.end == self.after[ASSISTANT][0]

    @cached_property
    def line_breaks(self) -> set[int]:
        """Where a turn is one line, the tokens that would begin another."""
        ids = [[at] for at in range(len(self.tokeniser) * self.one_line)]
        texts = self.tokeniser.backend_tokenizer.decode_batch(ids)
        return {at for at, text in enumerate(texts) if "\n" in text}

    def render(self, prompt: Prompt) -> list[int]:
        """The ids up to the reply's text. Nothing that a user writes can pass for a marker."""
        if prompt.system and not self.takes_system:
            raise UserError(f"The chat template of {self._name} takes no system message.")
        turns = [self._as_text(turn) for turn in prompt.turns or [""]]
        turns = [""] * (self._user_first and len(turns) % 2 == 0) + turns
        text = self._text(Prompt(turns, self._as_text(prompt.system)).messages())
        return self._encode([text])[0]

    def tokens(self, turns: Sequence[str]) -> list[list[int]]:
        """Each turn's ids, as they would be inside the template."""
        texts = map(self._as_text, turns)
        return self._tokens([text.replace("\n", " ") if self.one_line else text for text in texts])

    def frame(self, turns: list[list[int]], last: str) -> list[int]:
        """These turns, of which the `last` role spoke the last, up to the next turn's text."""
        role = last if len(turns) % 2 else other(last)
        ids = list(self._openings[role])
        for turn in turns[:-1]:
            ids += turn + self.after[role]
            role = other(role)
        return ids + turns[-1] + (self._ask if role == USER else self.after[role])

    def _as_text(self, turn: str) -> str:
        """With a break inside anything that looks like a marker."""
        return self._markers.sub(lambda at: at[0][0] + _BREAK + at[0][1:], turn.strip())

    @cached_property
    def _markers(self) -> re.Pattern[str]:
        """Not every marker is called special: `<think>` is one because the template has it."""
        added, text = self.tokeniser.added_tokens_decoder.values(), self.tokeniser.chat_template
        names = (e.content for e in added if e.special or (e.content in text and e.content.strip()))
        return re.compile("|".join(map(re.escape, names)) or "(?!)")

    def _find_frames(self) -> list[list[int]] | None:
        # A turn's first token may take in the space before it, or be marked as a text's first.
        for self._lead, anchor in (("", ""), (" ", ""), ("\n", "\n")):
            self._skipped = len(self._encode([anchor])[0]) if anchor else 0
            if (frames := self._frames([USER, ASSISTANT, USER])) and all(frames[1:]):
                return frames
        return None

    def _frames(self, roles: Sequence[str], ask: bool = True) -> list[list[int]] | None:
        """The ids before, between and after turns of these roles, if the template takes them."""
        probes = [_PROBES[role][roles[:at].count(role)] for at, role in enumerate(roles)]
        messages = [{"role": r, "content": text} for r, text in zip(roles, probes, strict=True)]
        with suppress(TemplateError, StopIteration):
            (rest,) = self._encode([self._text(messages, ask)])
            frames = []
            for ids in self._tokens(probes):
                at = next(at for at in range(len(rest)) if rest[at : at + len(ids)] == ids)
                frames.append(rest[:at])
                rest = rest[at + len(ids) :]
            return [*frames, rest]
        return None

    def _text(self, messages: list[dict[str, str]], ask: bool = True) -> str:
        return self.tokeniser.apply_chat_template(
            messages, add_generation_prompt=ask, tokenize=False
        )

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        found = self._encode([self._lead + text for text in texts]) if texts else []
        return [
            ids[self._skipped :] if text else [] for ids, text in zip(found, texts, strict=True)
        ]

    def _encode(self, texts: list[str]) -> list[list[int]]:
        parts = [text.split(_BREAK) for text in texts]
        options = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        found = iter(
            self.tokeniser([part for each in parts for part in each], **options)["input_ids"]
        )
        return [[token for _ in each for token in next(found)] for each in parts]


def other(role: str) -> str:
    return ASSISTANT if role == USER else USER


def _fixed(template: str) -> str:
    """With no thinking and no clock. It is saved so, for every runtime to prompt as we do."""
    template = _TODAY.sub(lambda call: repr(_FIXED_DAY.strftime(call[2])), template)
    thinks = "enable_thinking" in template and not template.startswith(_NO_THINKING)
    return _NO_THINKING * thinks + template
