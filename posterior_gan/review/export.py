"""Verdicts as the unpaired preference rows that TRL's KTOTrainer takes."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby

from posterior_gan.review.turns import Verdict
from posterior_gan.text.conversation import ASSISTANT

OPENING = '{"prompt": [{"role": '


def export_lines(verdicts: Iterable[Verdict], masked: bool) -> Iterator[str]:
    for _, run in groupby(verdicts, lambda each: each.turn.number):
        dialogue = (same := list(run))[0].turn.dialogue
        dialogue = dialogue.masked() if masked else dialogue
        for verdict in same:
            prompt, message = dialogue.prompt(verdict.turn.place), verdict.turn.message
            # What the log itself says is not to be learnt never becomes a good example.
            if verdict.failed is None or not prompt.turns or not (message.learn or verdict.failed):
                continue
            reply = {"role": ASSISTANT, "content": dialogue.messages[verdict.turn.place].content}
            row = {"prompt": prompt.messages(), "completion": [reply], "label": not verdict.failed}
            yield json.dumps(row) + "\n"
