"""Logs and scorers for the tests of `score`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import posterior_gan.review
from posterior_gan.review import cache
from posterior_gan.review.scorers import ByJudge, Scored


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(cache, "cache_folder", lambda: folder)
    return folder


@pytest.fixture
def score(cli):
    return lambda *arguments, **more: json.loads(cli("score", "--json", *arguments, **more).out)


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    """A judge whose verdicts are known: it fails a turn that says "sorry". It sees "lie" too.

    The working folder is no project. Gives the texts that it has scored.
    """
    asked = []

    class StandIn(ByJudge):
        def __init__(self, name, settings, quick):
            self.signature, self.threshold, self.chunk = "stand-in", 0.0, 4

        def check(self, turns):
            pass

        def score(self, turns):
            texts = [turn.message.content for turn in turns]
            asked.extend(texts)
            fit = np.array([sum(text.encode("utf-8", "replace")) % 97 / 100 for text in texts])
            fit -= ["sorry" in text.lower() for text in texts]
            features = np.c_[fit, ["lie" in text for text in texts]]
            return Scored(np.c_[fit, fit, fit, fit], np.zeros(len(turns), bool), features)

    monkeypatch.setattr(posterior_gan.review, "ByJudge", StandIn)
    monkeypatch.chdir(tmp_path)
    return asked


def write_csv(path, rows, header=("conversation", "speaker", "text")):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_chats(path, chats, *columns):
    """Each chat is a list of the bot's replies, or of tuples that add values for `columns`."""
    rows = []
    for number, replies in enumerate(chats):
        for at, reply in enumerate(replies):
            text, *values = (reply,) if isinstance(reply, str) else reply
            rows.append(
                (f"c{number}", "customer", f"Question {number}, {at}?", *[""] * len(values))
            )
            rows.append((f"c{number}", "bot", text, *values))
    return write_csv(path, rows, ("conversation", "speaker", "text", *columns))
