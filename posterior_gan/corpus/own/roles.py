"""Who the assistant is, and which messages are turns to learn."""

import re
from collections.abc import Sequence
from functools import lru_cache

from posterior_gan.corpus.own.table import Chat, Entry, Role
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.text.conversation import ASSISTANT, SYSTEM, USER, Columns

_CUSTOMERS = ("customer", "client", "visitor", "caller", "enduser")
_STAFF = ("agent", "support", "operator")
ASKERS = (USER, "usr", "human", "prompter", "instruction", *_CUSTOMERS)
MODELS = (ASSISTANT, "gpt", "chatgpt", "model", "ai", "bot", "chatbot")
ANSWERERS = (*MODELS, *_STAFF, "response")
INSTRUCTIONS = (SYSTEM, "developer")
_TOOLS = (
    *("tool", "toolcall", "toolcalls", "tooluse", "toolresponse", "toolresult", "ipython"),
    *("function", "functioncall", "functionresponse", "functionresult", "observation", "action"),
)
BACKSTAGE = frozenset((*_TOOLS, *INSTRUCTIONS))
KNOWN = BACKSTAGE.union(ASKERS, ANSWERERS)

_SYSTEM_KEYS = (SYSTEM, "systemprompt", "systemmessage", "systeminstruction", "systeminstructions")
_PROSE = re.compile(r" [a-z]|[.!]$|[^\0-\x7f]{3}")
NOTE, CONTEXT = "private notes", "context"
_YES, _NO = r"true|t|yes|y|1", r"false|f|no|n|0"
_IN = "|".join((*ASKERS, "contact", "lead", "inbound", "incoming", "in"))
_OUT = "|".join((*ANSWERERS, "staff", "admin", "team", "outbound", "outgoing", "out"))
_SIDE = r"(speaker|sender|author|user|participant|message)?(role|type|class)|direction|side"
# A column's plain name, its value, and what they say of the message.
_MARKS = (
    (r"(is)?(private|internal)(note|comment)?|isnote", _YES, NOTE),
    (r"(is)?public(comment)?", _NO, NOTE),
    (
        rf"{_SIDE}|(part|comment)type|kind|speaker",
        r"(private|internal)?note(and.+)?|internal",
        NOTE,
    ),
    (r"visibility", r"private|internal", NOTE),
    (r"(loss)?weight|learn|train|training", _NO, CONTEXT),
    (r"label", r"false", CONTEXT),
    (rf"(is|from|isfrom)({_OUT})|out(bound|going)", _YES, ASSISTANT),
    (rf"(is|from|isfrom)({_IN})|in(bound|coming)", _NO, ASSISTANT),
    (rf"(is|from|isfrom)({_IN})|in(bound|coming)", _YES, USER),
    (r"(is|from|isfrom)(agent|staff)|(is)?out(bound|going)", _NO, USER),
    (_SIDE, _OUT, ASSISTANT),
    (_SIDE, _IN, USER),
)


def marks(columns: Columns) -> set[str]:
    """What columns such as `private`, `weight` and `is_agent` say of their message."""
    found = {CONTEXT} if "completion" in columns and columns.get("label") == "0" else set()
    for name, value in columns.items():
        for values, mark in _marks_of(name):
            if values.fullmatch(plain_name(value.removesuffix(".0"))):
                found.add(mark)
    return found


@lru_cache(maxsize=4096)
def _marks_of(name: str) -> list[tuple[re.Pattern[str], str]]:
    fitting = (each for each in _MARKS if re.fullmatch(each[0], plain_name(name)))
    return [(re.compile(values), mark) for _, values, mark in fitting]


def may_mark(name: str) -> bool:
    return bool(_marks_of(name)) or plain_name(name) in _SYSTEM_KEYS


def take_system(columns: dict[str, str]) -> str:
    """Remove the system prompt from the columns. A plain `system` may also name a bot."""
    for name, value in columns.items():
        key = plain_name(name)
        if key in _SYSTEM_KEYS and (key != SYSTEM or _PROSE.search(value)):
            return columns.pop(name)
    return ""


def is_turn(entry: Entry) -> bool:
    return bool(entry.text or entry.replies) and plain_name(entry.speaker) not in BACKSTAGE


def is_answerer(entry: Entry) -> bool:
    return plain_name(entry.speaker) in ANSWERERS


def not_speaking(chats: list[Chat], responders: Sequence[str]) -> set[str]:
    """The plain names of the roles whose messages are instructions, notices or tools' output.

    `system` and `developer` may be either. They are speakers where they are the ones who answer.
    """
    silent = set(BACKSTAGE)
    without_them = 0  # Conversations that have two sides anyway.
    answering = dict.fromkeys(INSTRUCTIONS, 0)
    has_model = False
    for chat in chats:
        names = [plain_name(each.speaker) for each in chat.entries]
        others = set(names) - silent
        has_model = has_model or not others.isdisjoint(MODELS)
        without_them += len(others) > 1
        later = names[next((at for at, name in enumerate(names) if name in others), len(names)) :]
        answering[SYSTEM] += len(others) == 1 and SYSTEM in later
        answering["developer"] += "developer" in later
    if answering["developer"] and not has_model:
        silent.remove("developer")
    elif answering[SYSTEM] > without_them:
        silent.remove(SYSTEM)
    return silent - set(map(plain_name, responders))


def assign_roles(chats: list[Chat], responders: Sequence[str]) -> None:
    """The assistant is `own.responder`, or else the side that the file names, or leaves over."""
    wanted = {name.casefold() for name in responders}
    for chat in chats:
        for entry in chat.entries:
            if wanted:
                entry.role = ASSISTANT if entry.speaker.casefold() in wanted else USER
            else:
                entry.role = _named_role(entry.speaker) or entry.role
        named = {each.role for each in chat.entries}
        speakers = {plain_name(each.speaker) for each in chat.entries}
        alike = (
            not wanted and len(named) == 1 < len(speakers) and not speakers & KNOWN
        )  # Agent 1, Agent 2.
        rest: Role = ASSISTANT if USER in named else USER if ASSISTANT in named else None
        for entry in chat.entries:
            entry.role = None if alike else entry.role or rest


@lru_cache(maxsize=4096)
def _named_role(speaker: str) -> Role:
    name, words = plain_name(speaker), set(re.split(r"[\W_]+", speaker.casefold()))
    if name in (*ANSWERERS, *INSTRUCTIONS) or words & {ASSISTANT, "bot", *_STAFF}:
        return ASSISTANT
    return USER if name in ASKERS or words.intersection(_CUSTOMERS) else None
