"""The files that each corpus needs."""

import hashlib

from posterior_gan.common import paths
from posterior_gan.common.downloads import fetch
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest
from posterior_gan.common.local import borrow_from_workspace, files_under
from posterior_gan.corpus import public
from posterior_gan.params import Params


def gather(params: Params) -> dict[str, str]:
    """Fetch or find the corpus's files, and give each one's checksum."""
    if params.corpus == "chitchat":
        return {public.chitchat_file().name: public.CHITCHAT_SHA256}
    if params.corpus == "dailydialog":
        parts = {part: public.dailydialog_part(part) for part in public.DAILYDIALOG}
        return {part: hashlib.sha256(content).hexdigest() for part, content in parts.items()}
    if params.corpus == "opensubtitles" and params.opensubtitles.release != "local":
        release = public.OPENSUBTITLES[params.opensubtitles.release]
        return {fetch(release).name: release.sha256}
    folder = paths.DATA / params.corpus
    borrow_from_workspace(folder)
    if not (files := files_under(folder)):
        raise UserError(f"{folder} is empty. Put the corpus's files there; git ignores them.")
    return {path.as_posix(): file_digest(path) for path in files}
