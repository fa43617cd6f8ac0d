"""Which of a file's speakers take part in its conversations."""

from collections.abc import Sequence

from posterior_gan.corpus.own.table import Message
from posterior_gan.corpus.sheets import plain_name

USER, ASSISTANT = "user", "assistant"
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
