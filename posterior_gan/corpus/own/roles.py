"""Which of a file's speakers take part in its conversations."""

from collections.abc import Sequence
from dataclasses import replace

from posterior_gan.corpus.own.table import Message
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own
from posterior_gan.text.conversation import ASSISTANT, USER, Conversation

ASKERS = (USER, "human", "customer", "client", "prompter", "visitor", "caller", "instruction")
MODELS = (ASSISTANT, "gpt", "chatgpt", "model", "ai", "bot", "chatbot")
ANSWERERS = (*MODELS, "agent", "support", "operator", "response")
_TOOLS = (
    *("tool", "toolcall", "toolcalls", "tooluse", "toolresponse", "toolresult", "ipython"),
    *("function", "functioncall", "functionresponse", "functionresult", "observation", "action"),
)
BACKSTAGE = frozenset((*_TOOLS, "system", "developer"))
KNOWN = BACKSTAGE.union(ASKERS, ANSWERERS)


def not_speaking(conversations: list[list[Message]], responders: Sequence[str]) -> set[str]:
    """The plain names of the roles whose messages are instructions, notices or tools' output.

    `system` and `developer` may be either. They are speakers where they are the ones who answer.
    """
    silent = set(BACKSTAGE)
    without_them = 0  # Conversations that have two sides anyway.
    answering = {"system": 0, "developer": 0}
    has_model = False
    for messages in conversations:
        names = [plain_name(each.speaker) for each in messages]
        others = set(names) - silent
        has_model = has_model or not others.isdisjoint(MODELS)
        without_them += len(others) > 1
        later = names[next((at for at, name in enumerate(names) if name in others), len(names)) :]
        answering["system"] += len(others) == 1 and "system" in later
        answering["developer"] += "developer" in later
    if answering["developer"] and not has_model:
        silent.remove("developer")
    elif answering["system"] > without_them:
        silent.remove("system")
    return silent - set(map(plain_name, responders))


def with_roles(conversations: list[Conversation], settings: Own) -> list[Conversation]:
    """The assistant is `own.responder`, or else whoever the file names so."""
    speakers = {message.speaker for each in conversations for message in each.messages}
    wanted = {name.casefold() for name in settings.responders}
    if wanted:
        assistants = {name for name in speakers if name.casefold() in wanted}
    else:
        assistants = {name for name in speakers if plain_name(name) in ANSWERERS}
    found = []
    for each in conversations:
        messages = each.messages
        if wanted or assistants:
            messages = [
                replace(m, role=ASSISTANT if m.speaker in assistants else USER) for m in messages
            ]
        found.append(replace(each, messages=messages, system=each.system or settings.system or ""))
    return found
