"""The dialogues of the chosen corpus."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from posterior_gan.common import paths
from posterior_gan.common.downloads import fetch
from posterior_gan.common.local import files_under
from posterior_gan.corpus import own, public
from posterior_gan.corpus.opensubtitles import read_opensubtitles
from posterior_gan.params import Params
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.readable import respaced


def read_corpus(params: Params, skipped: Counter[str]) -> Iterator[Conversation]:
    """`skipped` counts whatever is left out on the way."""
    files = files_under(paths.DATA / params.corpus)
    release, pause = params.opensubtitles.release, params.opensubtitles.pause
    match params.corpus:
        case "chitchat":
            return public.read_chitchat()
        case "dailydialog":
            return public.read_dailydialog()
        case "opensubtitles":
            files = files if release == "local" else [fetch(public.OPENSUBTITLES[release])]
            films = read_opensubtitles(files, pause, params.split_seed, skipped)
            return (
                replace(
                    each, messages=[replace(m, content=respaced(m.content)) for m in each.messages]
                )
                for each in films
            )
        case "own":
            return own.read_files(files, params.own, pause, skipped)
