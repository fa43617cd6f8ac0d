"""Run every metric on rows of replies, and sum up any subset of the replies."""

import inspect
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd

from posterior_gan.common.errors import UserError
from posterior_gan.evaluation import metrics
from posterior_gan.evaluation.metric import CannotRead, Metric, Setup
from posterior_gan.evaluation.names import GROUPS, OTHER, Measure


@cache
def metric_classes() -> list[type[Metric]]:
    found = []
    for file in pkgutil.iter_modules(metrics.__path__):
        module = import_module(f"{metrics.__name__}.{file.name}")
        classes = [
            each
            for _, each in inspect.getmembers(module, inspect.isclass)
            if issubclass(each, Metric) and each.__module__ == module.__name__
        ]
        if len(classes) != 1 or not hasattr(classes[0], "measures"):
            raise UserError(f"{module.__file__} should define one Metric, with its `measures`.")
        found += classes
    return found


@cache
def measures() -> dict[str, Measure]:
    """By name, in the order of the tables."""
    found = [measure for each in metric_classes() for measure in each.measures]
    found.sort(key=lambda each: GROUPS.index(each.group if each.group in GROUPS else OTHER))
    names = [each.name for each in found]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"Two files of {metrics.__path__[0]} measure {twice[0]!r}. Rename one.")
    return dict(zip(names, found, strict=True))


class Scorer:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.signature: dict[str, str] = {}
        self.withheld: dict[str, str] = {}
        self._metrics: list[Metric] = []
        for kind in metric_classes():
            if not setup.given.issuperset(kind.needs):
                continue
            try:
                self._metrics.append(metric := kind(setup))
            except CannotRead as reason:
                self.withheld |= {each.name: str(reason) for each in kind.measures}
            else:
                self.signature |= metric.signature
                self.withheld |= metric.withheld

    def score(
        self, rows: Mapping[str, Sequence[str]], only: Sequence[int] | None = None
    ) -> dict[str, pd.DataFrame]:
        """A table for each row's replies. If they are to `only` some items, no slow metric runs."""
        items = self.setup.items if only is None else [self.setup.items[at] for at in only]
        reference = [next(filter(None, item.reference_tokens), "") for item in items]
        tables: list[dict[str, object]] = [
            {"response_text": said, "response": list(map(self.setup.tokenise, said))}
            for said in map(list, rows.values())
        ]
        for metric in self._metrics:
            if only is None or not metric.slow:
                scored = metric.score_rows(items, list(rows.values()))
                for table, columns in zip(tables, scored, strict=True):
                    table.update(columns)
        return {
            name: pd.DataFrame(table).assign(reference=reference)
            for name, table in zip(rows, tables, strict=True)
        }


class Scores:
    """One system's scored replies."""

    def __init__(self, table: pd.DataFrame, names: Iterable[str] = ()) -> None:
        """`names` are the measures of the project that made the table, if that is another."""
        self.table, self._names = table, list(names or measures())
        self._means = [name for name in self._names if name in table]
        numbers = table[self._means].astype(float)
        self._values, self._measured = numbers.fillna(0).to_numpy(), numbers.notna().to_numpy(float)
        self._totals = [total for kind in metric_classes() if (total := kind.total(table))]

    def metrics(self, chosen: np.ndarray | None = None) -> dict[str, float]:
        """Every measure that the columns allow, over the replies where `chosen` holds.

        That of a sample is the mean of the replies that have it, and is left out if none has.
        """
        chosen = np.ones(len(self.table), bool) if chosen is None else chosen
        columns = zip(self._means, chosen @ self._values, chosen @ self._measured, strict=True)
        found = {name: total / count for name, total, count in columns if count}
        for total in self._totals:
            found |= total(chosen)
        return {name: float(found[name]) for name in self._names if name in found}
