"""Two short conversations, and a way to read a file of them."""

import csv
import io
import json
from collections import Counter

from toys import PARAMS, changed

from posterior_gan.corpus import own
from posterior_gan.corpus.own.table import Reading

KETTLE = [
    "My kettle stops early.",
    "That's limescale, I'm afraid.",
    "How do I get rid of it?",
    "Soak it in vinegar.",
]
FERRY = ["Which ferry goes north?", "The blue one.", "Can I take a bicycle?", "Yes, you can."]
BOTH = [KETTLE, FERRY]


def read_dialogues(path, content=None, skipped=None, **settings):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    reading = Reading(changed(PARAMS.own, **settings), Counter() if skipped is None else skipped)
    return own.read_file(path, reading, 2)


def read_turns(path, content=None, skipped=None, **settings):
    return [each.turns for each in read_dialogues(path, content, skipped, **settings)]


def said(turns, names=("user", "assistant")):
    return [(names[place % 2], turn) for place, turn in enumerate(turns)]


def as_csv(header, rows):
    out = io.StringIO()
    csv.writer(out).writerows([header.split(","), *rows])
    return out.getvalue()


def as_lines(values):
    return "\n".join(map(json.dumps, values))
