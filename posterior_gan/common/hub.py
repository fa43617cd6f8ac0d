"""Pretrained models from Hugging Face, kept in its usual cache or among the downloads."""

import errno
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say

# The revisions that the docs' figures were measured with. Another model is taken at its latest.
PINNED = {
    "HuggingFaceTB/SmolLM2-135M": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M": "f8027fd0eaeea54caa13c31d31b9fdc459c38b49",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
# Neither code nor pickles.
_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "original/*", "runs/*"]
_DAY = 24 * 60 * 60


def local_model(name: str) -> Path | None:
    """The folder that `name` is, if any. A queued experiment finds it in the project's folder."""
    folder = Path(os.environ.get("DVC_ROOT", "")) / Path(name).expanduser()
    return folder if folder.is_dir() else None


def fetch_model(name: str, revision: str | None = None, portable: bool = False) -> Path:
    """The model's folder. `name` is on Hugging Face, or is a folder already.

    A `portable` one is in the downloads folder, even if Hugging Face's own cache has it.
    """
    if folder := local_model(name):
        return folder
    revision = revision or PINNED.get(name)
    ours, usual = _caches()
    cache = ours if portable or os.environ.get("POSTERIOR_GAN_DOWNLOADS") else usual
    folder = _cached(name, revision, [ours] if portable else [ours, usual])
    folder = folder or _download(name, revision, cache)
    if not any(folder.rglob("*.safetensors")):
        raise UserError(
            f"{name} has no safetensors weights, and a pickle could run code. If you trust it, "
            "save it to a folder with `save_pretrained`, and give that folder as the name."
        )
    return folder


def is_available(name: str) -> bool:
    """Whether `fetch_model` is likely to succeed. Nothing is downloaded."""
    revision = PINNED.get(name)
    if local_model(name) or _cached(name, revision, _caches()):
        return True
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    with suppress(Exception):  # The hub's client raises many kinds when the network fails.
        url = hf_hub_url(name, "config.json", revision=revision)
        return bool(get_hf_file_metadata(url, timeout=_bound_timeout()))
    return False


def _bound_timeout() -> int:
    """Lower the client's timeout to at most a day. Its `select` overflows on one of years."""
    from huggingface_hub import constants

    # The client takes this setting over any argument.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)
    return constants.HF_HUB_ETAG_TIMEOUT


def _caches() -> tuple[Path, Path]:
    """Ours, and Hugging Face's own, which HF_HOME moves."""
    from huggingface_hub import constants

    from posterior_gan.common.downloads import downloads_folder

    return downloads_folder() / "models", Path(constants.HF_HUB_CACHE)


def _cached(name: str, revision: str | None, caches: Sequence[Path]) -> Path | None:
    from huggingface_hub import errors

    for cache in caches:
        with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
            folder = _snapshot(name, revision, cache, offline=True)
            # Another program may have fetched only the tokeniser, or only the weights.
            if any(folder.rglob("*.safetensors")) and any(folder.glob("tokenizer*")):
                return folder
    return None


def _snapshot(name: str, revision: str | None, cache: Path, offline: bool) -> Path:
    from huggingface_hub import snapshot_download

    found = snapshot_download(
        name,
        revision=revision,
        cache_dir=cache,
        allow_patterns=_FILES,
        ignore_patterns=_OTHER_RUNTIMES,
        local_files_only=offline,
        etag_timeout=_bound_timeout(),
    )
    return Path(found)


def _download(name: str, revision: str | None, cache: Path) -> Path:
    from huggingface_hub import errors

    try:
        say(f"Fetching {name} from Hugging Face")
        return _snapshot(name, revision, cache, offline=False)
    except errors.GatedRepoError as error:
        raise UserError(
            f"{name} is gated. Accept its terms at https://huggingface.co/{name}, "
            "then run `hf auth login`."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise UserError(f"{name} has no revision {revision}.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UserError(
            f"{name} is neither a folder nor a model on Hugging Face. Check the name, "
            "or run `hf auth login` if it is private."
        ) from error
    except Exception as error:  # The hub's client raises many kinds when the network fails.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise UserError(
                f"{name} could not be saved in {cache}: {error.strerror}. "
                "Set POSTERIOR_GAN_DOWNLOADS to another folder."
            ) from error
        raise UserError(
            f"{name} is not a folder, and could not be fetched from https://huggingface.co "
            f"({type(error).__name__}). Check the name, or run `posterior-gan fetch` where there "
            f"is a network and copy its folder to {_caches()[0].parent}."
        ) from error
