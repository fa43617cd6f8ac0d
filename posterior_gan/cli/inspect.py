"""The command that shows how a file is read."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posterior_gan.cli.dialogues import File, read_in_detail
from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.common.errors import UserError
from posterior_gan.text.conversation import ASSISTANT, SYSTEM, USER, Conversation
from posterior_gan.text.masking import MASKS

if TYPE_CHECKING:
    from posterior_gan.params import Params

Responders = Annotated[
    list[str] | None, typer.Option(help="Stands for own.responder. Repeat it for several.")
]


def inspect(file: File = None, responder: Responders = None, as_json: AsJson = False) -> None:
    """Show how a file of dialogues is read, what training will see, and how many triples."""
    from posterior_gan.corpus.own.formats import name_taken

    params, written, reading = read_in_detail(file, responder or ())
    if not written:
        dropped = "".join(f" Dropped {n} {what}." for what, n in (+reading.skipped).items())
        raise UserError(f"{file or 'Standard input'} has no dialogue.{dropped}")
    seen = [each.masked() for each in written] if params.own.mask else written
    messages = [message for each in seen for message in each.messages]
    speakers = Counter(each.speaker for each in messages if each.speaker)
    found: dict[str, Any] = {
        "format": name_taken(reading) or "OPUS XML",
        "encoding": reading.encoding,
        "turns": len(messages),
        "speakers": dict(speakers.most_common()),
        "masks": {name: _count(name, seen) - _count(name, written) for name in MASKS},
    }
    if not as_json:  # This much needs no tokeniser, which takes a second to load.
        _show_reading(found, seen, params.own.mask)
    found |= _for_training(seen, params, reading.skipped)
    if as_json:
        as_read = {"dialogues": [each.turns for each in written]}
        show_json({**as_read, "masked": [each.turns for each in seen], **found})
    else:
        _show_triples(found, params)


def _count(name: str, dialogues: list[Conversation]) -> int:
    return sum(turn.count(name) for each in dialogues for turn in (each.system, *each.turns))


def _for_training(
    dialogues: list[Conversation], params: "Params", skipped: Counter[str]
) -> dict[str, Any]:
    from posterior_gan.corpus.cutting import cut_triples
    from posterior_gan.params.schema import Tokens
    from posterior_gan.text.tokens import Tokeniser

    tokeniser = Tokeniser(Tokens(language=params.language, mask=False))
    cut = cut_triples(dialogues, tokeniser, params.chosen.triples)
    triples = [each for unit in cut.units.values() for each in unit]
    learnt = {(each.dialogue, each.turn) for each in triples}

    def messages(number: int, dialogue: Conversation) -> list[dict[str, Any]]:
        rows = [(SYSTEM, dialogue.system, False)] * bool(dialogue.system)
        for at, each in enumerate(dialogue.messages):
            role = each.role or (USER if dialogue.same_side(0, at) else ASSISTANT)
            rows.append((role, each.content, (number, at) in learnt))
        return [dict(zip(("role", "content", "learn"), row, strict=True)) for row in rows]

    return {
        "conversations": [
            {"id": each.id, "messages": messages(number, each)}
            for number, each in cut.conversations.items()
        ],
        "triples": cut.triples,
        "closing_turns": cut.closing_turns,
        "cut_responses": sum(each.response_cut for each in triples),
        "dropped": dict(skipped + cut.dropped),
    }


def _show_reading(found: dict[str, Any], dialogues: list[Conversation], masked: bool) -> None:
    def line(label: str, text: str) -> None:
        show(f"  {label}{' '.join(text[:200].split())}{'...' * (len(text) > 200)}")

    for number, dialogue in enumerate(dialogues[:3], 1):
        show(f"Dialogue {number}" + f", id {dialogue.id}" * bool(dialogue.id))
        if dialogue.system:
            line("(system prompt) ", dialogue.system)
        for each in dialogue.messages[:8]:
            speaker = each.speaker + " (not learnt)" * (not each.learn and each.role != USER)
            line(f"{speaker}: " if speaker else "- ", each.content)
        if len(dialogue.messages) > 8:
            show(f"  and {len(dialogue.messages) - 8} more turns")
        show("")
    show(f"{len(dialogues)} dialogues, {found['turns']} turns")
    show(f"Format: {found['format']}")
    if found["encoding"]:
        show(f"Encoding: {found['encoding']}. If letters look wrong, set own.encoding.")
    speakers = found["speakers"]
    named = ", ".join(f"{name} ({count})" for name, count in list(speakers.items())[:20])
    show(f"{len(speakers)} speakers: {named}" if speakers else "No speakers are named")
    assistants = {m.speaker for each in dialogues for m in each.messages if m.role == ASSISTANT}
    if assistants:
        show(f"Only these speakers' turns are learnt: {', '.join(sorted(assistants)[:20])}")
    elif any(each.messages[0].role for each in dialogues):
        show("Nothing is learnt, since the assistant never speaks. Check own.responder.")
    else:
        show("Everyone's turns are learnt. To learn one side alone, set own.responder.")
    held = [e.columns for e in dialogues] + [m.columns for e in dialogues for m in e.messages]
    if columns := list({name: None for each in held for name in each}):
        show(f"Other columns: {', '.join(columns[:30])}")
    masks = " and ".join(f"{count} {name}" for name, count in found["masks"].items())
    show(f"Masked {masks}" if masked else "Nothing is masked, since own.mask is false")


def _show_triples(found: dict[str, Any], params: "Params") -> None:
    show(f"{found['triples']} triples under preset {params.preset}")
    show(f"{found['closing_turns']} closing turns, which have no future")
    if limit := params.chosen.triples.max_response:
        show(f"{found['cut_responses']} responses cut to {limit} tokens")
    for what, count in found["dropped"].items():
        show(f"Dropped {count} {what}")
