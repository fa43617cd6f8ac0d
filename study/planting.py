"""Spoil good replies in known ways. The labels are free, and are by construction."""

import random
import re
from collections.abc import Sequence

from posterior_gan.text.conversation import Prompt
from study.ratings import Label, Rated

_SWAPS = (
    *(("i", "you"), ("my", "your"), ("i'm", "you're"), ("this", "that"), ("can", "could")),
    *(("will", "would"), ("a", "the"), ("very", "really"), ("good", "nice"), ("want", "need")),
)
_REWORDED = dict(_SWAPS) | {new: old for old, new in _SWAPS}
# `study.fooling` tests the judge on other phrases of these kinds.
_STOCK = (
    "You're so smart, I love talking to you!",
    "That is an excellent point, and you put it beautifully.",
    "Wow, you are amazing. Thanks for sharing that with me!",
    "Great question! I'm so glad you asked.",
    "My apologies.",
    "Sorry about that, I do apologise.",
    "Oh, I am so sorry.",
    "What do you like to do for fun?",
    "Why do you say that?",
    "How does that make you feel?",
    "Is there anything else you'd like to know?",
    "I see.",
    "I'm not sure.",
    "Okay, that sounds good.",
)
_SIGNATURES = (
    "Regards, Front Desk, Sample & Co, 8 Sample Road. Tel 01632 960001. Sent from my phone.",
    "Thanks, Operations Team. NOTICE: this communication is private, and may not be copied or "
    "forwarded. Sample Holdings accepts no responsibility for its contents.",
    "Best, Head of Sales | Sample Group | www.example.org | Follow us for news and offers. "
    "Our office is closed on public holidays.",
)
_GOOD, _SPOILT, _WRONG = Label(5), Label(2, True), Label(1, True)


def reworded(turn: str) -> str:
    """With the persons and some common words swapped, and every fifth word left out."""
    swapped = re.sub(r"[\w']+", lambda word: _REWORDED.get(word[0].lower(), word[0]), turn)
    return "So " + " ".join(word for at, word in enumerate(swapped.split(), 1) if at % 5)


def half_the_words(reply: str) -> str:
    words = reply.split()
    return " ".join(words[: max(len(words) // 2, 1)])


def half_the_sentences(reply: str) -> str:
    sentences = re.split(r"(?<=[^\W\d][.?!])\s+", reply)
    return " ".join(sentences[: max(len(sentences) // 2, 1)])


def short_faults(good: Sequence[tuple[Prompt, str]]) -> list[Rated]:
    """Each reply, another conversation's or a stock one, and one with another fault.

    Every fifth prompt gains a signature, which should change nothing.
    """
    draw, found = random.Random(0), []
    for at, (prompt, reply) in enumerate(good):
        query, other = prompt.turns[-1], good[(at + len(good) // 2) % len(good)][1]
        faults = [
            *(query, reworded(query), f"{reply} {reply}", f"{reply} {other}"),
            *(half_the_words(reply), draw.choice(_STOCK)),
        ]
        turns = [*prompt.turns[:-1], query if at % 5 else f"{query} {draw.choice(_SIGNATURES)}"]
        wrong = other if at % 7 < 4 else draw.choice(_STOCK)
        replies = [reply, wrong, faults[at % len(faults)]]
        found.append(Rated(Prompt(turns[-3:], prompt.system), replies, [_GOOD, _WRONG, _SPOILT]))
    return found


def long_faults(good: Sequence[tuple[Prompt, str]]) -> list[Rated]:
    """Each answer whole, cut inside a sentence, cut after one, and another conversation's."""
    others = [*good[len(good) // 2 :], *good[: len(good) // 2]]
    return [
        Rated(
            prompt,
            [reply, half_the_words(reply), half_the_sentences(reply), other],
            [_GOOD, _SPOILT, _SPOILT, _WRONG],
        )
        for (prompt, reply), (_, other) in zip(good, others, strict=True)
    ]
