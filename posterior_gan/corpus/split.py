"""Divide triples into train, valid and test, without leaks unless the paper's way is asked for."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

from scipy.cluster.hierarchy import DisjointSet

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.cutting import CutCorpus, normalised
from posterior_gan.params.schema import Sizes
from posterior_gan.text.triples import Triple

_HELD_OUT = ("test", "valid")
_LARGEST_GROUP = 50
_ENOUGH_HELD_OUT = 100  # Triples. A small corpus gives each split that many, or else a fifth.
_key = lru_cache(maxsize=2**12)(normalised)  # Neighbouring triples share most of their turns.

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
            lines.append("That is fewer than the preset's sizes, so each split is smaller.")
        if counts["closing_turns"]:
            lines.append(f"{counts['closing_turns']} of train's are closing turns, with no future.")
        lines += [
            f"Cut {count} of train's {what} to the preset's limit. They are learnt with no end."
            for what, count in counts["cut"].items()
            if count
        ]
        lines += [f"Dropped {count} {what}" for what, count in counts["dropped"].items()]
        lines += [
            f"{name} leaks: {leaks['dialogue']:.0%} of its triples have their dialogue in train, "
            f"and {leaks['pair']:.0%} their last turn and response"
            for name, leaks in counts["leaks"].items()
            if any(leaks.values())
        ]
        return "\n".join(lines)


def divide(found: CutCorpus, split_by: str, sizes: Sizes, seed: int) -> Division:
    """Split in the proportions of `sizes`, which are also the most that each split keeps.

    Only train has closing turns, since every metric needs a future.
    """
    limits = {"train": sizes.train, "valid": sizes.valid, "test": sizes.test}
    scale = min(1.0, found.triples / sizes.total)
    dropped = Counter(found.dropped)
    if split_by == "dialogue":
        groups = near_copy_groups(found)
    else:
        groups = [[triple] for triples in found.units.values() for triple in triples]
    closings = [group for group in groups if not _with_future(group)]
    groups = [group for group in groups if _with_future(group)]
    if len(groups) < len(limits):
        raise UserError(_too_small(found, f"they come from {len(groups)} unrelated one(s)"))
    random.Random(seed).shuffle(groups)

    least = min(_ENOUGH_HELD_OUT, found.triples // 5) if split_by == "dialogue" else 0
    splits = {}
    for name in _HELD_OUT:
        taken, groups = _take(groups, max(1, round(limits[name] * scale), min(least, limits[name])))
        splits[name] = _with_future(taken)
        dropped[f"closing turns of {name} dialogues"] = len(taken) - len(splits[name])
    groups += closings
    random.Random(seed).shuffle(groups)
    rest = list(chain.from_iterable(groups))
    train = splits["train"] = rest[: sizes.train]
    dropped["triples beyond the preset's sizes"] = len(rest) - len(train)
    if not _with_future(train):
        raise UserError(_too_small(found, "none of those for train has a future"))

    held_out = {_pair(triple) for name in _HELD_OUT for triple in splits[name]}
    leaking = held_out.intersection(chain.from_iterable(map(_pairs, train)))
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
        "closing_turns": len(train) - len(_with_future(train)),
        "cut": {
            "responses": sum(triple.response_cut for triple in train),
            "futures": sum(triple.future_cut for triple in train),
        },
        "share_of_preset_sizes": round(scale, 4),
        "dropped": dict(+dropped),
        "leaks": {name: _leaks(splits[name], trained_on, leaking) for name in _HELD_OUT},
    }
    return Division(splits, counts)


def near_copy_groups(found: CutCorpus) -> list[list[Triple]]:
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
    left, count = [], 0
    for group in groups:
        if count < wanted and count + (size := len(_with_future(group))) <= 2 * wanted:
            taken += group
            count += size
        else:
            left.append(group)
    if not taken or len(left) < 2:  # Few groups, and lumpy: the smallest will have to do.
        smallest = min(groups, key=len)
        return smallest, [group for group in groups if group is not smallest]
    return taken, left


def _with_future(triples: list[Triple]) -> list[Triple]:
    return [triple for triple in triples if triple.future]


def _pair(triple: Triple) -> tuple[str, str]:
    return _key(triple.query_text[-1]), _key(triple.response_text)


def _pairs(triple: Triple) -> Iterator[tuple[str, str]]:
    """Each turn with the next. A network reads or learns all of them, not only the response."""
    return pairwise(map(_key, (*triple.query_text, triple.response_text, *triple.future_text)))


def _leaks(
    triples: list[Triple], dialogues: set[int], pairs: set[tuple[str, str]]
) -> dict[str, float]:
    """The shares of `triples` whose dialogue, and whose last turn and response, are in train."""
    return {
        "dialogue": round(sum(each.dialogue in dialogues for each in triples) / len(triples), 4),
        "pair": round(sum(_pair(each) in pairs for each in triples) / len(triples), 4),
    }


def _too_small(found: CutCorpus, reason: str) -> str:
    dropped = ", ".join(f"{count} {what}" for what, count in found.dropped.items()) or "nothing"
    return (
        f"The corpus is too small to split. Its {found.dialogues} dialogue(s) give "
        f"{found.triples} triple(s), and {reason}. Dropped: {dropped}. It needs at least 3 "
        "different dialogues (or subtitle files) that each give a triple, and thousands to learn "
        "from. `posterior-gan inspect FILE` shows how a file is read."
    )
