"""The public files that the pipeline uses, and readers for the two chat corpora."""

import io
import zipfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from posterior_gan.common.downloads import Download, Member, open_member
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest, read_json
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.readable import respaced

CHITCHAT_SHA256 = "d2a5d0bf6acf354fef51f3af39cbece2220d3b8f6086b658c3d335105798312a"

_DAILYDIALOG = Download(
    "https://aclanthology.org/attachments/I17-1099.Datasets.zip",
    "I17-1099.Datasets.zip",
    "2de93416a95060057d8b95ef9e2ab9b17a317906f1e352414001a1887f081193",
    "a few MB",
)
DAILYDIALOG = {
    part: Member(_DAILYDIALOG, f"EMNLP_dataset/{part}.zip", sha256)
    for part, sha256 in {
        "train": (
            "6191257f8250da0e045bfd1d017645e15b2358df975ec4c5c431a5a1f99662a4",
            # The authors' later copy, which differs by one end-of-turn mark.
            "d3570db7b7f93b16cd643184f8961c36aca79fc23863893446db509391a74f57",
        ),
        "validation": ("f068cf7526a56ab5f26e99b74ce9edbc2766f7b060a3c6cef035920b0dd28153",),
        "test": ("5f9526a5ce4b8af4ca237aa3ff38cbf03becbc596c70b0974d7f5f9af2ea0615",),
    }.items()
}

OPENSUBTITLES = {
    "v1": Download(
        "https://object.pouta.csc.fi/OPUS-OpenSubtitles/v1/raw/en.zip",
        "opensubtitles-v1-en.zip",
        "bbc015e9c914afb38b1a0645aef68ef6faedaefebf873d1e13152d67aedf6756",
        "41 MB",
    ),
    "v2018": Download(
        "https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2018/xml/en.zip",
        "opensubtitles-v2018-en.zip",
        "917af90fcaa8b0ebb3d59d9f8d205f304f31bf92cbf15aa6e9ee030f6691755e",
        "24.5 GB",
    ),
}


def chitchat_file() -> Path:
    path = Path(str(distribution("chitchat-dataset").locate_file("chitchat_dataset/dataset.json")))
    if file_digest(path) != CHITCHAT_SHA256:
        raise UserError(f"{path} has the wrong checksum. Reinstall chitchat-dataset==0.9.0.")
    return path


def read_chitchat() -> Iterator[Conversation]:
    for conversation in read_json(chitchat_file()).values():
        turns = conversation["messages"]
        yield Conversation.of([" ".join(message["text"] for message in turn) for turn in turns])


def dailydialog_part(part: str) -> bytes:
    with open_member(DAILYDIALOG[part]) as file, zipfile.ZipFile(io.BytesIO(file.read())) as inner:
        return inner.read(f"{part}/dialogues_{part}.txt")


def read_dailydialog() -> Iterator[Conversation]:
    """All three official parts as one corpus, since the official split leaks."""
    for part in DAILYDIALOG:
        for line in dailydialog_part(part).splitlines():
            turns = line.decode("utf-8").split("__eou__")
            yield Conversation.of([respaced(turn) for turn in turns if turn.strip()])
