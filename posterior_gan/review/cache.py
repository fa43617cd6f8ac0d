"""Score each turn once. What is kept is numbers under a digest, and never text."""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import platformdirs

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import bar, say
from posterior_gan.params.schema import TURNS
from posterior_gan.review.scorers import STRETCH, Scorer
from posterior_gan.review.turns import Scores, Turn, running_digests

_TABLE = "CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, scores, cut, features)"


def cache_folder() -> Path:
    return platformdirs.user_cache_path("posterior-gan") / "scores"


class Cache:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._path = scorer, cache_folder() / f"{scorer.signature}.sqlite"
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._store = _open(self._path)
        except (OSError, sqlite3.Error) as error:
            say(f"Scores will not be kept for another run. {self._path}: {error}")
            self._store = _open("")  # A temporary file.

    def scores(self, turns: Sequence[Turn]) -> Iterator[Scores]:
        """Each turn's, in order, as soon as it is known."""
        tried = unread = cut = 0
        for turn, found in zip(turns, map(self._scores, self._fill(turns)), strict=True):
            if self._scorer.tries(turn):
                tried, unread = tried + 1, unread + math.isnan(found.values["fit"])
                cut += found.cut
            yield found
        if unread:
            say(f"{unread:,} of {tried:,} turns have no score: {self._scorer.unread}")
        if cut:
            say(f"{cut:,} of {tried:,} turns are long, and the judge read only a part of them.")

    def kept(self, turns: Sequence[Turn]) -> Iterator[Scores]:
        """What `scores` gave, again."""
        return map(self._scores, _keys(turns))

    def features(self, turns: Sequence[Turn]) -> Iterator[np.ndarray]:
        """Of turns that have a score."""
        return (np.frombuffer(self._get("features", key)[0], np.float16) for key in _keys(turns))

    def _fill(self, turns: Sequence[Turn]) -> Iterator[bytes]:
        """Each turn's key, once the turn is scored and stored."""
        keys, first = list(_keys(turns)), dict[bytes, int]()
        for at, key in enumerate(keys):
            if self._scorer.tries(turns[at]):
                first.setdefault(key, at)
        new = [at for key, at in first.items() if not self._get("1", key)]
        if len(new) < len(first):
            say(f"{len(first) - len(new):,} turns were scored before, and {len(new):,} are new.")
        done = 0
        if new:
            with bar(total=len(new), desc="score", unit="turn") as progress:
                for start in range(0, len(new), self._scorer.chunk):
                    chunk = new[start : start + self._scorer.chunk]
                    self._put([keys[at] for at in chunk], [turns[at] for at in chunk])
                    progress.update(len(chunk))
                    yield from keys[done : chunk[-1] + 1]
                    done = chunk[-1] + 1
        yield from keys[done:]

    def _put(self, keys: list[bytes], turns: list[Turn]) -> None:
        rows = [
            (key, values.astype(float).tobytes(), bool(cut), features.astype(np.float16).tobytes())
            for key, values, cut, features in zip(keys, *self._scorer.score(turns), strict=True)
        ]
        try:
            with self._store:
                self._store.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?, ?, ?)", rows)
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    def _get(self, columns: str, key: bytes) -> tuple:
        try:
            found = self._store.execute(f"SELECT {columns} FROM scores WHERE key = ?", [key])
            return found.fetchone() or ()
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    def _scores(self, key: bytes) -> Scores:
        names = self._scorer.names
        if not (found := self._get("scores, cut", key)):
            return Scores(dict.fromkeys(names, np.nan))
        return Scores(dict(zip(names, np.frombuffer(found[0]).tolist(), strict=True)), found[1])

    def _unusable(self, error: sqlite3.Error) -> UserError:
        return UserError(f"{self._path}: {error}. It holds only scores, and may be deleted.")


def _open(path: Path | str) -> sqlite3.Connection:
    store = sqlite3.connect(path, timeout=60, check_same_thread=False)
    store.execute(_TABLE)
    return store


def _keys(turns: Sequence[Turn]) -> Iterator[bytes]:
    """A digest of what each score depends on: the conversation, up to the answer or a bit more."""
    for _, run in groupby(turns, lambda turn: turn.number):
        dialogue = (same := list(run))[0].dialogue
        said = ((each.role, each.speaker, each.content) for each in dialogue.messages)
        digests = list(running_digests(dialogue.system, said))
        for turn in same:
            later = range(turn.place, min(turn.place + 2 * STRETCH, len(digests)))
            answer = next((at for at in later if _answers(turn, at)), later[-1])
            last = min(max(answer, turn.place + TURNS), len(digests) - 1)
            yield digests[last] + turn.place.to_bytes(4)


def _answers(turn: Turn, at: int) -> bool:
    spoken = turn.dialogue.messages[at].content.strip()
    return bool(spoken) and not turn.dialogue.same_side(turn.place, at)
