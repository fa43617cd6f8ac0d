"""Replies that people rated. The ratings are the work of each paper's raters.

None of the repositories states a licence, so the files are downloaded and never shipped.
"""

import csv
import json
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from posterior_gan.common.downloads import Download, fetch
from posterior_gan.common.files import read_json
from posterior_gan.corpus.cutting import normalised
from posterior_gan.params.schema import TURNS
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.readable import respaced


def _on_github(repository: str, commit: str, path: str, sha256: str, size: str) -> Download:
    url = f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"
    return Download(url, path.rpartition("/")[2], sha256, size)


# Huang, Ye, Qin, Lin and Liang, 2020.
GRADE = _on_github(
    "li3cmz/GRADE",
    "c6cec028e1b4495a388f1c181b10221e4d0c5955",
    "evaluation/human_score/human_judgement.json",
    "442ff57e0b980ebf820528e952b3e0722eed31fc97debeb88b61ea72efedc83b",
    "459 kB",
)
# Gupta and others, 2019.
GUPTA = _on_github(
    "prakharguptaz/multirefeval",
    "2a4b5440e21dba518dffd6d535dfb1450ab9c4a7",
    "multiref-dataset/mturk_rating_processed_output.csv",
    "55a7c5c01b22ebfed631b28eb0e658eaa9a300a05ef95c09a26853ba6eb45c37",
    "278 kB",
)
# Pang and others, 2020.
PANG = _on_github(
    "alexzhou907/dialogue_evaluation",
    "d7f08e0e1d2ce9cdd422b3a6c6c02adccfbfea27",
    "context_data_release.csv",
    "05456ad4832238c7f60b248b6485af41b5184735c996406fdf40635b688d9cde",
    "31 kB",
)


class Rated(NamedTuple):
    query: list[str]
    response: str
    rating: float  # The raters' mean.


def grade(dataset: str) -> list[Rated]:
    return [
        _rated(each["Context"].split("|||"), each["Response"], json.loads(each["HumanScores"]))
        for each in read_json(fetch(GRADE))
        if each["Dataset"] == dataset
    ]


def gupta() -> list[Rated]:
    with fetch(GUPTA).open(encoding="utf-8", newline="") as file:
        return [
            _rated(row["context"].split("||||"), row["response"], [row["human_average_rating"]])
            for row in csv.DictReader(file)
        ]


def pang() -> list[Rated]:
    with fetch(PANG).open(encoding="utf-8", newline="") as file:
        return [_rated([query], reply, ratings) for _, query, reply, *ratings in csv.reader(file)]


def _rated(query: list[str], response: str, ratings: list[str]) -> Rated:
    turns = [respaced(turn) for turn in query[-TURNS:]]
    return Rated(turns, respaced(response), fmean(map(float, ratings)))


def continuations(items: Iterable[Rated], dialogues: Iterable[Conversation]) -> Iterator[list[str]]:
    """For each item, the true reply and its future.

    It is empty where the corpus lacks the query, or goes on from it in more than one way.
    """
    found: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for dialogue in dialogues:
        keys = tuple(map(normalised, dialogue.turns))
        for place in range(1, len(keys)):
            for start in range(max(place - TURNS, 0), place):
                later = dialogue.turns[place : place + 1 + TURNS]
                found.setdefault(keys[start:place], {}).setdefault(keys[place], later)
    for item in items:
        ways = list(found.get(tuple(map(normalised, item.query)), {}).values())
        yield ways[0] if len(ways) == 1 else []
