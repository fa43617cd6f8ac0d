"""Fetch public files once, checksummed, into a folder that projects share."""

import os
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import platformdirs
import requests
from filelock import FileLock
from requests.exceptions import ChunkedEncodingError

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest
from posterior_gan.common.progress import bar, say

# Seconds before each new try. A try that gets further than any before starts them afresh.
_WAITS = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Download:
    url: str
    name: str
    sha256: str
    size: str


@dataclass(frozen=True)
class Member:
    """A file in a ZIP archive. A loose copy with one of these checksums saves the download."""

    archive: Download
    path: str
    sha256: tuple[str, ...]


def downloads_folder() -> Path:
    chosen = os.environ.get("POSTERIOR_GAN_DOWNLOADS")
    folder = Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("posterior-gan")
    # A queued experiment runs elsewhere; a relative path still means the project's folder.
    return Path(os.environ.get("DVC_ROOT", ".")).absolute() / folder


def is_available(member: Member) -> bool:
    """Whether `open_member` is likely to succeed. Nothing is downloaded."""
    names = (Path(member.path).name, member.archive.name)
    if any((downloads_folder() / name).is_file() for name in names):
        return True
    with suppress(requests.RequestException):
        return requests.head(member.archive.url, allow_redirects=True, timeout=10).ok
    return False


@contextmanager
def open_member(member: Member) -> Iterator[IO[bytes]]:
    loose = downloads_folder() / Path(member.path).name
    if loose.is_file() and file_digest(loose) in member.sha256:
        with loose.open("rb") as file:
            yield file
    else:
        with zipfile.ZipFile(fetch(member.archive)) as archive, archive.open(member.path) as part:
            yield part


def fetch(download: Download) -> Path:
    """The file's path. Nothing has that name until it is whole and its checksum is right."""
    path = downloads_folder() / download.name
    if not path.exists():
        partial = path.parent / "partial" / download.name
        partial.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{partial}.lock"):
            if not path.exists():  # Another experiment may have fetched it meanwhile.
                _fetch_to(partial, download)
                return partial.replace(path)
    if file_digest(path) != download.sha256:
        raise UserError(
            f"{path} has the wrong checksum. Delete it, or replace it with {download.url}"
        )
    return path


def _fetch_to(partial: Path, download: Download) -> None:
    by_hand = (
        f"Run again to retry, or download {download.url} yourself and save it as "
        f"{download.name} in {downloads_folder()}"
    )
    say(f"Downloading {download.url} ({download.size})")
    try:
        _append_with_retries(partial, download)
    except (requests.RequestException, OSError) as error:
        cause = error if isinstance(error, requests.HTTPError) else type(error).__name__
        raise UserError(f"The download failed: {error.strerror or cause}. {by_hand}") from error
    if file_digest(partial) != download.sha256:
        partial.unlink()
        raise UserError(f"The download has the wrong checksum, and was deleted. {by_hand}")


def _append_with_retries(partial: Path, download: Download) -> None:
    furthest, waits = _size(partial), iter(_WAITS)
    while True:
        try:
            return _append_rest(partial, download)
        except requests.RequestException as error:
            if _size(partial) > furthest:
                furthest, waits = _size(partial), iter(_WAITS)
            wait = next(waits, None)
            if wait is None or not _is_transient(error):
                raise
            say(f"The download broke off ({type(error).__name__}). Trying again in {wait} s.")
            time.sleep(wait)


def _is_transient(error: requests.RequestException) -> bool:
    if isinstance(error, requests.HTTPError):
        return error.response.status_code in (408, 429, 500, 502, 503, 504)
    return isinstance(error, requests.ConnectionError | requests.Timeout | ChunkedEncodingError)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _append_rest(partial: Path, download: Download) -> None:
    have = _size(partial)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(download.url, headers=headers, stream=True, timeout=60) as response:
        if have and response.status_code == requests.codes.range_not_satisfiable:
            return
        response.raise_for_status()
        if response.status_code != requests.codes.partial_content:
            have = 0
        rest = int(response.headers.get("Content-Length", 0))
        progress = bar(total=rest and have + rest, initial=have, unit="B", unit_scale=True)
        with progress, partial.open("ab" if have else "wb") as file:
            for chunk in response.iter_content(2**16):
                progress.update(file.write(chunk))
