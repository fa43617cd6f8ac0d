"""Divide triples into train, valid and test, without leaks unless the paper's way is asked for."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Any

from scipy.cluster.hierarchy import DisjointSet

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.dialogue import Triple
from posterior_gan.corpus.triples import Harvest, loosely
from posterior_gan.params.schema import Sizes

_HELD_OUT = ("test", "valid")
_LARGEST_GROUP = 50

Splits = dict[str, list[Triple]]


@dataclass(frozen=True)
class Division:
    splits: Splits
    counts: dict[str, Any]  # Numbers only, so they are safe to commit.

    def describe(self) -> str:
        counts = self.counts
        lines = [
            ", ".join(f"{size} {name}" for name, size in counts["triples"].items()) + " triples"
        ]
        if counts["share_of_preset_sizes"] < 1:
            lines.append("That is fewer than the preset's sizes, so their proportions are kept.")
        lines += [f"Dropped {count} {what}" for what, count in counts["dropped"].items()]
        lines += [
            f"{name} leaks: {leaks['dialogue']:.0%} of its triples have their dialogue in train, "
            f"and {leaks['pair']:.0%} their last turn and response"
            for name, leaks in counts["leaks"].items()
            if any(leaks.values())
        ]
        return "\n".join(lines)


def divide(found: Harvest, split_by: str, sizes: Sizes, seed: int) -> Division:
    """Split in the proportions of `sizes`, which are also the most that each split keeps."""
    limits = {"train": sizes.train, "valid": sizes.valid, "test": sizes.test}
    scale = min(1.0, found.triples / sizes.total)
    dropped = Counter(found.dropped)
    if split_by == "dialogue":
        groups = near_copy_groups(found)
    else:
        groups = [[triple] for triples in found.units.values() for triple in triples]
    if len(groups) < len(limits):
        raise UserError(_too_small(found, f"they come from {len(groups)} unrelated one(s)"))
    random.Random(seed).shuffle(groups)

    splits = {}
    for name in _HELD_OUT:
        splits[name], groups = _take(groups, max(1, round(limits[name] * scale)))
    rest = list(chain.from_iterable(groups))
    splits["train"] = rest[: sizes.train]
    dropped["triples beyond the preset's sizes"] = len(rest) - len(splits["train"])

    held_out = {_pair(triple) for name in _HELD_OUT for triple in splits[name]}
    leaking = held_out.intersection(map(_pair, splits["train"]))
    for name in _HELD_OUT:
        kept = splits[name]
        if split_by == "dialogue":
            kept = [triple for triple in kept if _pair(triple) not in leaking]
            dropped[f"{name} triples whose last turn and response are in train"] = len(
                splits[name]
            ) - len(kept)
        if not kept:
            raise UserError(_too_small(found, f"all those for {name} are also in train"))
        splits[name] = kept[: limits[name]]
        dropped["triples beyond the preset's sizes"] += len(kept) - len(splits[name])

    trained_on = {triple.dialogue for triple in splits["train"]}
    counts = {
        "dialogues_read": found.dialogues,
        "triples": {name: len(splits[name]) for name in limits},
        "share_of_preset_sizes": round(scale, 4),
        "dropped": dict(+dropped),
        "leaks": {name: _leaks(splits[name], trained_on, leaking) for name in _HELD_OUT},
    }
    return Division(splits, counts)


def near_copy_groups(found: Harvest) -> list[list[Triple]]:
    """Join units that share a long turn.

    A canned phrase would chain a whole corpus together, so the rarest turns join first and no
    group may grow past a small share of the corpus.
    """
    largest = min(_LARGEST_GROUP, max(2, len(found.units) // 20))
    sets = DisjointSet(found.units)
    shared = (list(dict.fromkeys(units)) for units in found.long_turns.values() if len(units) > 1)
    for units in sorted(shared, key=len):
        if sum(sets.subset_size(root) for root in {sets[unit] for unit in units}) <= largest:
            for unit in units[1:]:
                sets.merge(units[0], unit)
    groups: dict[str | int, list[Triple]] = {}
    for unit, triples in found.units.items():
        groups.setdefault(sets[unit], []).extend(triples)
    return list(groups.values())


def _take(groups: list[list[Triple]], wanted: int) -> tuple[list[Triple], list[list[Triple]]]:
    """Whole groups with about `wanted` triples, and the other groups."""
    taken: list[Triple] = []
    left = []
    for group in groups:
        if len(taken) < wanted and len(taken) + len(group) <= 2 * wanted:
            taken += group
        else:
            left.append(group)
    if not taken or len(left) < 2:  # Few groups, and lumpy: the smallest will have to do.
        smallest = min(groups, key=len)
        return smallest, [group for group in groups if group is not smallest]
    return taken, left


def _pair(triple: Triple) -> tuple[str, str]:
    return loosely(triple.query[-1]), loosely(triple.response)


def _leaks(
    triples: list[Triple], dialogues: set[int], pairs: set[tuple[str, str]]
) -> dict[str, float]:
    """The shares of `triples` whose dialogue, and whose last turn and response, are in train."""
    return {
        "dialogue": round(sum(each.dialogue in dialogues for each in triples) / len(triples), 4),
        "pair": round(sum(_pair(each) in pairs for each in triples) / len(triples), 4),
    }


def _too_small(found: Harvest, reason: str) -> str:
    dropped = ", ".join(f"{count} {what}" for what, count in found.dropped.items()) or "nothing"
    return (
        f"The corpus is too small to split. Its {found.dialogues} dialogue(s) give "
        f"{found.triples} triple(s), and {reason}. Dropped: {dropped}. It needs at least 3 "
        "different dialogues (or subtitle files) that each give a triple, and thousands to learn "
        "from. `posterior-gan inspect FILE` shows how a file is read."
    )
