"""Why a turn may have failed. Each reason is a fact that a reader can check in the conversation."""

import re
from collections.abc import Iterator

from posterior_gan.review.turns import Turn

_BACK = 20  # Messages in which to look for a repeat.
_NEARLY = 0.75  # Of the words of either text, the share that both have.
_FEW = 4  # Words. Anyone says "yes" or "thank you" twice.
_COMPLAINT = re.compile(
    r"\b(?:(?:makes? no|(?:doesn't|does not) make(?: any)?) sense|not what I (?:asked|said|meant)"
    r"|(?:that's|that is|you're|you are) (?:wrong|not (?:right|true|helpful))"
    r"|(?:didn't|did not|doesn't|does not) (?:answer|help)|I (?:already|just) (?:told you|said)"
    r"|you (?:already|just) (?:said|asked)|what are you talking about|what do you mean"
    r"|I (?:don't|do not) understand"
    r"|(?:speak|talk) (?:to|with) an? (?:real )?(?:human|person|agent|manager))\b"
)
_GIVING_UP = re.compile(
    r"\bI(?: (?:don't|do not|didn't|did not) (?:understand|know)"
    r"| (?:can't|cannot) (?:help|assist)|(?:'m| am) (?:not able|unable) to (?:help|assist))\b"
)


def reason(turn: Turn, marked: bool) -> str:
    """The first fact that holds. The judge gives only a score, so it may have had other grounds."""
    fact = next(_facts(turn), "")
    if marked:
        return "marked wrong" + f"; {fact}" * bool(fact)
    return fact or "a low score"


def _facts(turn: Turn) -> Iterator[str]:
    dialogue, place, text = turn.dialogue, turn.place, turn.message.content
    earlier = range(place - 1, max(place - _BACK, 0) - 1, -1)
    own = [dialogue.messages[at].content for at in earlier if dialogue.same_side(at, place)]
    asked, answer = _other_side(turn, place - 1), _other_side(turn, place + 1)
    user = "the user" if turn.message.role == "assistant" else "the other speaker"

    if any(_same(text, each) for each in own):
        yield "repeats an earlier reply"
    if _same(text, asked):
        yield "echoes the message before"
    if _same(asked, answer):
        yield f"{user} {'asked' if '?' in asked and '?' in answer else 'said the same'} again"
    if any(_nearly(text, each) for each in own):
        yield "has nearly the words of an earlier reply"
    if _nearly(asked, answer):
        yield f"{user} wrote again in nearly the same words"
    if found := _COMPLAINT.search(_plain(answer)):
        yield f'{user} answered "{found[0]}"'
    if found := _GIVING_UP.search(_plain(text)):
        yield f'says "{found[0]}"'


def _other_side(turn: Turn, at: int) -> str:
    messages = turn.dialogue.messages
    theirs = 0 <= at < len(messages) and not turn.dialogue.same_side(at, turn.place)
    return messages[at].content if theirs else ""


def _plain(text: str) -> str:
    return re.sub(r"\bi\b", "I", " ".join(text.casefold().replace("’", "'").split()))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _same(one: str, other: str) -> bool:
    return len(words := _words(one)) >= _FEW and words == _words(other)


def _nearly(one: str, other: str) -> bool:
    first, second = set(_words(one)), set(_words(other))
    return len(first & second) >= max(_NEARLY * len(first | second), _FEW)
