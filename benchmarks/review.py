"""`make bench-review`: how `score` grows with a log, and how quick its page is in a browser.

The judge is the tests' tiny one, so that what is measured is everything around the judge.
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

from posterior_gan.common.errors import plain_errors
from posterior_gan.review import Reviewer
from posterior_gan.review.groups import group_turns
from posterior_gan.review.output import write_output
from posterior_gan.review.page import render_page
from posterior_gan.review.turns import Verdict, choose_turns

_WORDS = (  # noqa: SIM905
    "the your order parcel is was not here there when will you send it this that with refund and "
    "how can I help what day week late lost paid twice card thanks sorry please check again"
).split()
_REPLIES = 5  # In a conversation, each after a message of the user.


def main(turns: int = 1000, page_turns: int = 100_000) -> None:
    """Scores `turns` replies and ten times as many, and opens a page of `page_turns`."""
    results: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if turns:
            _, judge = import_module("tests.judges").tiny_fitted_judges(
                folder, " ".join(_WORDS * 9)
            )
            for count in (_REPLIES, turns, 10 * turns):
                log = write_log(folder / f"{count}.csv", count)
                results[f"{count} turns"] = score(log, judge)
            results[f"{count} turns again"] = score(log, judge)
        if page_turns:
            results[f"page of {page_turns} turns"] = page(write_log(folder / "log.csv", page_turns))
    print(json.dumps(results, indent=2))


def write_log(path: Path, replies: int) -> Path:
    draw = random.Random(replies)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["conversation", "speaker", "text", "version"])
        for at in range(2 * replies):
            number, (speaker, words) = at // (2 * _REPLIES), (("user", 10), ("bot", 20))[at % 2]
            rows.writerow([number, speaker, " ".join(draw.choices(_WORDS, k=words)), number % 2])
    return path


def score(log: Path, judge: str) -> dict[str, float]:
    """The whole command, with a page and an export, in a process and with a cache of its own."""
    command = [sys.executable, "-c", "from posterior_gan.cli import main; main()", "score"]
    command += [str(log), "--judge-model", judge, "--by", "version"]
    command += ["--html", f"{log}.html", "--export", f"{log}.jsonl"]
    environment = os.environ | {"XDG_CACHE_HOME": str(log.with_suffix(""))}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("`score` failed.")
    seconds = usage.ru_utime + usage.ru_stime
    return {"cpu_seconds": round(seconds, 1), "peak_mb": round(usage.ru_maxrss / 1024)}


def page(log: Path) -> dict[str, float]:
    """With random scores. Each time lasts until the browser has drawn the result."""
    turns, draw, path = (
        choose_turns(Reviewer().read(log), ()),
        random.Random(0),
        log.parent / "p.html",
    )
    fits = [draw.gauss() for _ in turns]
    verdicts = [
        Verdict(turn, {"fit": fit}, fit < -1, "a low score" * (fit < -1), None)
        for turn, fit in zip(turns, fits, strict=True)
    ]
    start = time.process_time()
    write_output(path, render_page(verdicts, group_turns(turns, "version", None), [], masked=True))
    found = {"cpu_seconds_to_write": time.process_time() - start, "mb": path.stat().st_size / 1e6}
    with import_module("tests.browser").browser(log.parent) as tab:
        steps: dict[str, Callable[[], None]] = {
            "open": lambda: tab.open(path),
            "first_search": lambda: tab.search("refund twice"),
            "next_search": lambda: tab.search("lost card"),
            "filter": lambda: tab.choose("version", "1"),
            "sort": lambda: tab.choose("Sort", "at random"),
            "mark": lambda: tab.click("[value=wrong]"),
        }
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            tab.run("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            found[f"seconds_to_{name}"] = time.perf_counter() - start
    return {name: round(value, 2) for name, value in found.items()}


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
