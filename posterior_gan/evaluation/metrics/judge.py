"""`quality` and `coherence`: a frozen language model reads each reply after its conversation."""

from collections.abc import Sequence

from posterior_gan.evaluation.metric import Columns, Item, Metric, Setup, sample, scattered
from posterior_gan.evaluation.names import CONTEXT, Measure

CUT = "cut_by_judge"


class Judged(Metric):
    measures = (Measure("quality", 1, CONTEXT, 2), Measure("coherence", 1, CONTEXT, 2))
    needs = ("prompts", "judge")
    slow = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        setup.readable_by("judge")
        from posterior_gan.judge.model import DEFAULT_MODEL, Judge

        self._judge = Judge(str(setup.judge), setup.hardware)
        self._columns = {"coherence": "coherence", CUT: "cut"}
        if self._judge.fitted:
            self._columns["quality"] = "quality"
        else:
            self.withheld["quality"] = (
                f"It was fitted to the scores of {DEFAULT_MODEL}, and no other model gives it. "
                f"Set {setup.options['judge']} to that."
            )
        named = f"{self._judge.signature} on {len(sample(len(setup.items), setup.judged_items))}"
        self.signature = {each.name: named for each in self.measures if each.name in self._columns}

    def score_rows(self, items: Sequence[Item], rows: Sequence[Sequence[str]]) -> list[Columns]:
        """The future is never shown, since it followed another reply."""
        places = sample(len(items), self.setup.judged_items)
        # The judge skips an empty reply, and a system must not gain by saying nothing.
        said = [[row[at] if row[at].strip() else "..." for at in places] for row in rows]
        found = self._judge.replies([items[at].prompt for at in places], said)
        return [
            {
                column: scattered(found[key][row], places, len(items))
                for column, key in self._columns.items()
            }
            for row in range(len(rows))
        ]
