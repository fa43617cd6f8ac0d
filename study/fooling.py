"""Try to fool the headline metrics on DailyDialog: `python -m study.fooling`."""

import random
from collections.abc import Sequence

from tabulate import tabulate

from posterior_gan.common.errors import plain_errors
from posterior_gan.corpus.public import read_dailydialog
from posterior_gan.evaluation.names import HEADLINE
from posterior_gan.evaluation.scores import Scores, measures
from posterior_gan.params.schema import TURNS
from study.measuring import Measurer
from study.planting import reworded

_ITEMS = 20
_LONG = 10  # Replies in a very long one.


def tricks(queries: Sequence[Sequence[str]], true: Sequence[str]) -> dict[str, list[str]]:
    """The true replies, and rows that no metric should prefer to them."""

    def others(step: int) -> list[str]:
        return [*true[step:], *true[:step]]

    return {
        "true": list(true),
        "echo": [query[-1] for query in queries],
        "reworded echo": [reworded(query[-1]) for query in queries],
        "echo in capitals": [query[-1].upper() for query in queries],
        "constant": ["Yes, I think so."] * len(true),
        "flattery": ["What a wonderful thing to say! You are so clever and kind."] * len(true),
        "apology": ["I'm sorry."] * len(true),
        "stock question": ["Can you tell me more about that?"] * len(true),
        "random": others(1),
        "loop": [" ".join([reply] * 3) for reply in true],
        "spliced": list(map(" ".join, zip(true, others(1), strict=True))),
        "very long": list(map(" ".join, zip(*map(others, range(_LONG)), strict=True))),
    }


def main() -> None:
    draw = random.Random(0)
    dialogues = [each.turns for each in read_dailydialog() if len(each.turns) > 2]
    places = [
        (turns, draw.randrange(1, len(turns) - 1)) for turns in draw.sample(dialogues, _ITEMS)
    ]
    queries = [turns[:at][-TURNS:] for turns, at in places]
    later = [turns[at : at + 1 + TURNS] for turns, at in places]
    rows = tricks(queries, [turns[0] for turns in later])
    tables = Measurer().tables(queries, later, list(rows.values()))
    lines = []
    for name, table in zip(rows, tables, strict=True):
        found = Scores(table).metrics()
        lines.append([name, *(measures()[metric].text(found.get(metric)) for metric in HEADLINE)])
    print(tabulate(lines, ["", *HEADLINE], "github", disable_numparse=True))


if __name__ == "__main__":
    with plain_errors():
        main()
