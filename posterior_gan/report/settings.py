"""What a run was made with. It tells repeats from other experiments, and old results from new."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest, value_digest
from posterior_gan.params import PARAMS, Params, load_params
from posterior_gan.params.origin import base_digest, corpus_digest

Settings = dict[str, Any]  # By dotted key.

# The folders of the package whose code makes a row's scores.
CODE = ("text", "vectors", "networks", "judge", "training", "adversarial", "evaluation")
# Runs that differ only in these are repeats of one another.
_INCIDENTAL = (
    *("seed", "game_seed", "run", "baseline", "headline", "temperatures", "device", "launcher"),
    "trained_on",
    "corpus_files",  # What counts is the text that was taken from them.
)
DIGESTS = ("code", "own", "outside", "corpus_files", "training_text", "base_weights")
_SHOWN = 4


def of_params(params: Params) -> Settings:
    """The values of params.yaml that this run reads. The preset's keys go without its name."""
    plain = {"corpus", "preset", "split_seed", "language", "precision", *_INCIDENTAL}
    values = params.model_dump(mode="json", include=plain) | params.evaluate.model_dump()
    values |= params.chosen.model_dump(mode="json", exclude={"systems"})
    del values["triples"]["corpus_sizes"]
    values["triples"]["sizes"] = params.sizes.model_dump()
    values["headline"] = params.headline
    values["generate"] = params.generate.describe()
    values["systems"] = {name: params.block(name) for name in params.run}
    if params.chosen.embeddings.judge:
        values["coherence"] = params.coherence.model_dump()
    if params.rating.url:
        values["rating"] = params.rating.model_dump(include={"model", "items", "request"})
    if params.corpus == "own":  # It may name speakers, and this record goes into git.
        values["own"] = value_digest(params.own.model_dump(mode="json"))
    if params.corpus == "opensubtitles":
        values["opensubtitles"] = params.opensubtitles.model_dump()
    return _flat(values)


def of_project(params: Params) -> Settings:
    """Those, and digests of the working folder's code and of its outside systems' files."""
    files = (path for name in CODE for path in Path("posterior_gan", name).rglob("[!.]*.py"))
    code = value_digest({path.as_posix(): file_digest(path) for path in files})
    outside = sorted(p for p in paths.OUTSIDE.glob("[!.]*") if p.suffix.lower() == ".jsonl")
    digests = {f"outside.{path.stem}": file_digest(path)[:16] for path in outside}
    return of_params(params) | {"code": code} | digests


def changes_since(then: Settings) -> str:
    """Why a run with these settings is not that of the working folder, or nothing."""
    if not PARAMS.exists():
        return ""
    try:
        params = load_params()
    except UserError:
        return f"{PARAMS} is no longer valid."
    # A file that is not here, as in a clone without the corpus, is not known to have changed.
    files = {"corpus_files": corpus_digest(params), "base_weights": base_digest(params)}
    now = {key: then[key] for key in (*files, "training_text") if key in then}
    now |= {key: digest for key, digest in files.items() if digest}
    changes = differences(of_project(params) | now, then)
    return changes and f"Since this run, {changes}."


def of_row(settings: Settings, row: str) -> Settings:
    """Those that two runs must share for `row` to be averaged over them."""
    if (key := f"outside.{row}") in settings:
        return {key: settings[key]}
    return {
        key: value
        for key, value in settings.items()
        if key.startswith(f"systems.{row}.")
        or key.partition(".")[0] not in (*_INCIDENTAL, "systems", "outside")
    }


def differences(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> str:
    """The first few keys on which the two disagree, or nothing."""
    found = [
        f"{key} differs"
        if key.partition(".")[0] in DIGESTS
        else f"{key} is {ours.get(key)} against {theirs.get(key)}"
        for key in {**ours, **theirs}
        if ours.get(key) != theirs.get(key)
    ]
    more = [f"and {len(found) - _SHOWN} more"] * (len(found) > _SHOWN)
    return "; ".join(found[:_SHOWN] + more)


def _flat(values: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in values.items():
        name = prefix + key
        flat |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat
