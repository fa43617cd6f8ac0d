"""Keep what the judge's model read, so that fitting and measuring run it only once."""

import io
import sqlite3
from collections.abc import Sequence

import numpy as np

from posterior_gan.common.downloads import downloads_folder
from posterior_gan.common.files import value_digest
from posterior_gan.common.hub import fetch_model
from posterior_gan.judge.reader import Passage, Reader, Reading
from posterior_gan.networks.hardware import Hardware


class CachedReader(Reader):
    """The cache is among the downloads. It is keyed by tokens, so a new layout misses it."""

    def __init__(self, name: str, hardware: Hardware, layer: int) -> None:
        folder = fetch_model(name)
        super().__init__(name, folder, hardware, layer)
        self._how = [folder.name, layer, self.hardware.bfloat16]
        self._kept = sqlite3.connect(downloads_folder() / "judge-readings.sqlite")
        self._kept.execute("create table if not exists readings (key text primary key, value blob)")

    def read(
        self, passages: Sequence[Passage], quick: bool = False
    ) -> dict[Passage, list[Reading]]:
        """Always whole, since a whole reading has all that a quick one has."""
        found = {each: kept for each in passages if (kept := self._recall(each))}
        new = super().read([each for each in passages if each not in found])
        with self._kept:
            for passage, readings in new.items():
                self._keep(passage, readings)
        return found | new

    def _recall(self, passage: Passage) -> list[Reading] | None:
        query = "select value from readings where key = ?"
        if not (row := self._kept.execute(query, [value_digest([self._how, passage])]).fetchone()):
            return None
        file = io.BytesIO(row[0])
        return [Reading(np.load(file), np.load(file)) for _ in passage[1]]

    def _keep(self, passage: Passage, readings: list[Reading]) -> None:
        file = io.BytesIO()
        for reading in readings:
            np.save(file, reading.log_probs)
            np.save(file, reading.states)
        row = [value_digest([self._how, passage]), file.getvalue()]
        self._kept.execute("insert or replace into readings values (?, ?)", row)
