"""The command that shows how a file is read."""

import sys
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from posterior_gan.cli.dialogues import File, read_in_detail
from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.text.masking import MASKS, mask

if TYPE_CHECKING:
    from posterior_gan.corpus.dialogue import Dialogue
    from posterior_gan.params import Params


def inspect(file: File = None, as_json: AsJson = False) -> None:
    """Show how a file of dialogues is read, what training will see, and how many triples."""
    params, written, reading = read_in_detail(file)
    seen = written
    if params.own.mask:
        seen = [replace(each, turns=list(map(mask, each.turns))) for each in written]
    speakers = Counter(name for each in seen for name in each.speakers or () if name)
    found: dict[str, Any] = {
        "encoding": reading.encoding,
        "turns": sum(len(each.turns) for each in seen),
        "speakers": dict(speakers.most_common()),
        "masks": {name: _count(name, seen) - _count(name, written) for name in MASKS},
    }
    if not as_json:  # This much needs no tokeniser, which takes a second to load.
        _show_reading(found, seen, params.own.mask)
    found |= _triple_counts(seen, params, reading.skipped)
    if as_json:
        as_read = {"dialogues": [each.turns for each in written]}
        show_json({**as_read, "masked": [each.turns for each in seen], **found})
    else:
        _show_triples(found, params)


def _count(name: str, dialogues: list["Dialogue"]) -> int:
    return sum(turn.count(name) for each in dialogues for turn in each.turns)


def _triple_counts(
    dialogues: list["Dialogue"], params: "Params", skipped: Counter[str]
) -> dict[str, Any]:
    from posterior_gan.corpus.cutting import cut_triples
    from posterior_gan.params.schema import Tokens
    from posterior_gan.text.tokens import Tokeniser

    _import_spacy_without_torch()
    tokeniser = Tokeniser(Tokens(language=params.language, mask=False))
    cut = cut_triples(dialogues, tokeniser, params.chosen.triples, params.own.responders)
    return {
        "triples": cut.triples,
        "closing_turns": cut.closing_turns,
        "cut_responses": sum(each.response_cut for unit in cut.units.values() for each in unit),
        "dropped": dict(skipped + cut.dropped),
    }


def _import_spacy_without_torch() -> None:
    """spaCy loads torch if it can, which is two thirds of its start and of no use here."""
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import spacy  # noqa: F401
        finally:
            del sys.modules["torch"]


def _show_reading(found: dict[str, Any], dialogues: list["Dialogue"], masked: bool) -> None:
    for number, dialogue in enumerate(dialogues[:3], 1):
        show(f"Dialogue {number}" + f", id {dialogue.conversation}" * bool(dialogue.conversation))
        for place, turn in enumerate(dialogue.turns[:8]):
            speaker = f"{dialogue.speakers[place]}: " if dialogue.speakers else "- "
            show(f"  {speaker}{' '.join(turn[:200].split())}{'...' * (len(turn) > 200)}")
        if len(dialogue.turns) > 8:
            show(f"  and {len(dialogue.turns) - 8} more turns")
        show("")
    show(f"{len(dialogues)} dialogues, {found['turns']} turns")
    if found["encoding"]:
        show(f"Encoding: {found['encoding']}. If letters look wrong, set own.encoding.")
    speakers = found["speakers"]
    named = ", ".join(f"{name} ({count})" for name, count in list(speakers.items())[:20])
    show(f"{len(speakers)} speakers: {named}" if speakers else "No speakers are named")
    masks = " and ".join(f"{count} {name}" for name, count in found["masks"].items())
    show(f"Masked {masks}" if masked else "Nothing is masked, since own.mask is false")


def _show_triples(found: dict[str, Any], params: "Params") -> None:
    show(f"{found['triples']} triples under preset {params.preset}")
    show(f"{found['closing_turns']} closing turns, which have no future")
    show(f"{found['cut_responses']} responses cut to {params.chosen.triples.max_response} tokens")
    for what, count in found["dropped"].items():
        show(f"Dropped {count} {what}")
