"""The command that shows how a file is read."""

from collections import Counter
from typing import TYPE_CHECKING

from posterior_gan.cli.dialogues import File, read_dialogues
from posterior_gan.cli.streams import AsJson, show, show_json

if TYPE_CHECKING:
    pass


def inspect(file: File = None, as_json: AsJson = False) -> None:
    """Show how a file of dialogues is read, and how many triples it gives."""
    from posterior_gan.corpus.cutting import cut_triples
    from posterior_gan.params.schema import Tokens
    from posterior_gan.text.tokens import Tokeniser

    params, dialogues, skipped = read_dialogues(file)
    tokeniser = Tokeniser(Tokens(language=params.language, mask=params.own.mask))
    found = cut_triples(dialogues, tokeniser, params.chosen.triples, params.own.responders)
    speakers = Counter(name for each in dialogues for name in each.speakers or () if name)
    counts = {
        "turns": sum(len(each.turns) for each in dialogues),
        "speakers": dict(speakers.most_common()),
        "triples": found.triples,
        "dropped": dict(skipped + found.dropped),
    }
    if as_json:
        return show_json({"dialogues": [each.turns for each in dialogues], **counts})
    show(f"{len(dialogues)} dialogues, {counts['turns']} turns")
    named = ", ".join(f"{name} ({count})" for name, count in speakers.most_common(20))
    show(f"{len(speakers)} speakers: {named}" if speakers else "No speakers are named")
    show(f"{found.triples} triples under preset {params.preset}")
    for what, count in (skipped + found.dropped).items():
        show(f"Dropped {count} {what}")
    for number, dialogue in enumerate(dialogues[:3], 1):
        show(f"\nDialogue {number}")
        for place, turn in enumerate(dialogue.turns[:8]):
            speaker = f"{dialogue.speakers[place]}: " if dialogue.speakers else "- "
            show(f"  {speaker}{' '.join(turn[:200].split())}{'...' * (len(turn) > 200)}")
        if len(dialogue.turns) > 8:
            show(f"  and {len(dialogue.turns) - 8} more turns")
    return None
