"""What the data on disk was made from, to tell whether it is still what params.yaml asks for."""

from pathlib import Path
from typing import Any

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest, read_json, value_digest, write_json
from posterior_gan.common.hub import local_model
from posterior_gan.common.local import files_under
from posterior_gan.params import Params
from posterior_gan.params.schema import Causal


def is_private(params: Params) -> bool:
    """Whether the corpus is the user's own files."""
    own_films = params.corpus == "opensubtitles" and params.opensubtitles.release == "local"
    return params.corpus == "own" or own_films


def corpus_digest(params: Params) -> str | None:
    """Of the user's files as they are now. None for a public corpus, or in a clone without them."""
    files = files_under(paths.DATA / params.corpus) if is_private(params) else []
    return value_digest({path.as_posix(): file_digest(path) for path in files}) if files else None


def base_folder(params: Params) -> Path | None:
    model = params.chosen.model
    return local_model(model.name) if isinstance(model, Causal) else None


def base_digest(params: Params) -> str | None:
    """Of the weights, configuration and tokeniser of a base model that is a local folder."""
    if not (folder := base_folder(params)):
        return None
    kinds = (".safetensors", ".json", ".jinja", ".model", ".txt")
    files = (each for each in folder.glob("[!.]*") if each.suffix in kinds)
    return value_digest({path.name: file_digest(path) for path in files})


def record_triples(params: Params) -> None:
    files = value_digest(read_json(paths.DOWNLOAD))
    write_json(paths.TRIPLE_ORIGIN, _cut_by(params) | {"corpus_files": files})


def check_triples(params: Params) -> None:
    """Refuse triples that are left from another corpus, which may be a private one."""
    if not (paths.TRIPLE_ORIGIN.is_file() and paths.triples(params.evaluate.split).is_file()):
        raise UserError(f"There is no whole {paths.TRIPLES} yet. Run `dvc repro triples`.")
    then, now = read_json(paths.TRIPLE_ORIGIN), _cut_by(params)
    changed = [key for key in now if now[key] != then.get(key)]
    if not changed and corpus_digest(params) not in (None, then["corpus_files"]):
        changed = [str(paths.DATA / params.corpus)]
    if changed:
        raise UserError(
            f"{paths.TRIPLES} is out of date: {changed[0]} has changed since it was made. "
            "Run `dvc repro triples`."
        )


def _cut_by(params: Params) -> dict[str, Any]:
    values = params.model_dump(mode="json", include={"corpus", "split_seed", "language", "own"})
    values["opensubtitles"] = params.opensubtitles.model_dump()
    values["the preset's triples"] = params.chosen.triples.model_dump()
    return {key: value_digest(value) for key, value in values.items()}
