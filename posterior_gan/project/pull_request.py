"""The metrics diff of a pull request: `python -m posterior_gan.project.pull_request BASE`.

It compares HEAD with the point where it left BASE, and prints Markdown.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError, plain_errors
from posterior_gan.common.files import read_json
from posterior_gan.common.progress import say
from posterior_gan.report import settings
from posterior_gan.report.runs import Run
from posterior_gan.report.tables import markdown
from posterior_gan.report.text import opening

MARKER = "<!-- posterior-gan metrics -->"
_NOT_IN_GIT = ("data/", "models/", "reports")


def main(
    base: str,
    comment: Annotated[int, typer.Option(help="Also post to this pull request, with gh.")] = 0,
) -> None:
    text = describe(base)
    print(text)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            print(text, file=file)
    if comment:
        post(text, comment)


def describe(base: str) -> str:
    fork = _output("git", "merge-base", base, "HEAD").strip()
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Path(scratch, "base"), Path(scratch, "head")
        for folder, revision in ((old, fork), (new, _output("git", "rev-parse", "HEAD").strip())):
            _output("git", "clone", "--quiet", "--shared", "--no-checkout", ".", str(folder))
            _output("git", "checkout", "--quiet", "--detach", revision, folder=folder)

        first, notes = [], []
        if stale := stale_stages(new):
            first.append(
                f"⚠️ `dvc.lock` is stale for {', '.join(stale)}. "
                "Run `dvc repro`, then commit it with `metrics/`."
            )
        trained, apart = can_train(old) and can_train(new), ""
        source = "These are the committed metrics: CI trains only `quick` on a public chat corpus."
        if trained:
            # One cache: a stage that the change does not touch runs once, and gives both results.
            cache = Path(scratch, "cache")
            if apart := settings.differences(*(signature(each, cache) for each in (old, new))):
                trained, source = False, "Nothing was trained. The verdict is the committed one."
        if trained:
            for folder in (old, new):
                say(f"Training the {folder.name}")
                shutil.rmtree(folder / paths.CURVES, ignore_errors=True)
                repro(folder)
            source = "Both sides were trained on this machine, so any difference is the change's."
            if _output("git", "diff", "--name-only", fork, "HEAD", "--", "requirements.txt"):
                notes.append(
                    "⚠️ Both ran with the new `requirements.txt`, whose effect is not shown."
                )
        before, after = _run(old), _run(new)

    if apart := apart or (before.incomparable(after) if before and after else ""):
        body = f"⚠️ The two sides are measured differently, so no scores are compared: {apart}."
    elif not (before and after):
        body = f"The {'head' if before else 'base'} has no metrics to compare."
    else:
        if differences := settings.differences(before.signature, after.signature):
            notes.append(f"⚠️ The runs were made differently: {differences}.")
        if before.seeds != after.seeds:
            notes.append(f"⚠️ The seeds differ: {before.seeds} against {after.seeds}.")
        if not trained and before.summary != after.summary:
            machines = f"base: {before.hardware}; head: {after.hardware}"
            notes.append(f"⚠️ Another machine alone would move these numbers ({machines}).")
        body = changes(before, after)
    if after:
        first += ["### Verdict", opening(after, _paint)]
    return "\n\n".join([MARKER, *first, f"### Metrics against {fork[:7]}", source, *notes, body])


def can_train(folder: Path) -> bool:
    if not (folder / "params.yaml").exists():
        return False
    # Not load_params: the base's file may not fit the head's schema.
    params = yaml.safe_load((folder / "params.yaml").read_bytes())
    return (
        params["corpus"] in ("chitchat", "dailydialog")
        and params["preset"] == "quick"
        and params["quick"]["embeddings"]["source"] != "file"
    )


def signature(folder: Path, cache: Path) -> dict[str, Any]:
    """How a side will be measured, which is known once its reference rows are scored."""
    (folder / "dvc.lock").unlink(missing_ok=True)  # It speaks of the author's machine.
    _output("dvc", "cache", "dir", "--local", str(cache), folder=folder)
    repro(folder, "references")
    file = folder / paths.MEASURED
    return read_json(file)["signature"] if file.exists() else {"release": "an earlier one"}


def repro(folder: Path, *stages: str) -> None:
    if subprocess.call(["dvc", "repro", *stages], cwd=folder, stdout=sys.stderr):
        raise UserError(f"The pipeline fails on the {folder.name}.")


def stale_stages(folder: Path) -> list[str]:
    """Stages whose code, parameters, command or committed metrics differ from dvc.lock."""

    def stale(change: object) -> bool:
        if not isinstance(change, dict):
            return True
        names = (name for files in change.values() for name in files)
        return any(not name.replace(os.sep, "/").startswith(_NOT_IN_GIT) for name in names)

    status = json.loads(_output("dvc", "status", "--json", folder=folder))
    return [f"`{stage}`" for stage, found in status.items() if any(map(stale, found))]


def changes(before: Run, after: Run) -> str:
    """The headline metrics that changed, and the others behind a click."""
    header = ["system", "metric", "base", "head", "change"]
    rows = []
    hidden = () if before.shares_vocabulary(after) else ("perplexity",)
    for row in {**after.summary, **before.summary}:
        old, new = before.summary.get(row, {}), after.summary.get(row, {})
        for metric in {**new, **old}:
            a, b = old.get(metric), new.get(metric)
            places = (before.measures | after.measures)[metric].decimals + 1
            if a != b and metric not in hidden:
                cells = ("–" if value is None else f"{value:.{places}f}" for value in (a, b))
                gap = "" if a is None or b is None else f"{b - a:+.{places}f}"
                rows.append([row, metric, *cells, gap])
    parts = []
    if first := [row for row in rows if row[1] in after.headline]:
        parts.append(markdown([header, *first]))
    if rest := [row for row in rows if row[1] not in after.headline]:
        parts += [f"<details><summary>{len(rest)} other changes</summary>"]
        parts += [markdown([header, *rest]), "</details>"]
    parts = parts or ["No metric changed."]
    if hidden:
        parts.append("`perplexity` is left out, since the two vocabularies differ.")
    return "\n\n".join(parts)


def _paint(text: str, outcome: int) -> str:
    return {1: "🟢 ", -1: "🔴 ", 0: ""}[outcome] + text


def post(text: str, pull_request: int) -> None:
    """Update this script's comment, or write the first one."""
    issues = "repos/{owner}/{repo}/issues"
    ours = f'.[] | select(.user.type == "Bot" and (.body | startswith("{MARKER}"))) | .id'
    found = _output("gh", "api", "--paginate", f"{issues}/{pull_request}/comments", "--jq", ours)
    method, target = "POST", f"{issues}/{pull_request}/comments"
    if found.strip():
        method, target = "PATCH", f"{issues}/comments/{found.split()[0]}"
    _output("gh", "api", "--method", method, target, "--raw-field", f"body={text}")


def _run(folder: Path) -> Run | None:
    with suppress(UserError):
        return Run.load(str(folder))
    return None


def _output(*command: str, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise UserError(f"`{' '.join(command[:3])}` failed: {done.stderr.strip()}")
    return done.stdout


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
