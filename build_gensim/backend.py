"""Lets pip build gensim from its source release. Delete this once gensim has wheels for us.

gensim 4.4.0 has none past Python 3.13, and the C files in its release are from a Cython too old to
compile (https://github.com/piskvorky/gensim/issues/3634). So they are generated again.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

_VERSION = "4.4.0"


def build_wheel(wheel_directory: str, *_: object, **__: object) -> str:
    with TemporaryDirectory() as folder:
        _pip("download", "--no-binary", "gensim", "--dest", folder, f"gensim=={_VERSION}")
        source = Path(folder, f"gensim-{_VERSION}")
        shutil.unpack_archive(f"{source}.tar.gz", folder, filter="data")
        for stale in [*source.glob("gensim/**/*.c"), *source.glob("gensim/**/*.cpp")]:
            stale.unlink()
        _leave_out_edit_distance(source)
        _pip("wheel", "--wheel-dir", folder, str(source))
        (wheel,) = Path(folder).glob("*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def _leave_out_edit_distance(source: Path) -> None:
    """The release lacks the Cython source of `fastss`, which word2vec does not use."""
    lines = (source / "setup.py").read_bytes().splitlines(keepends=True)
    (source / "setup.py").write_bytes(b"".join(line for line in lines if b"fastss" not in line))
    (source / "gensim/similarities/fastss.py").write_bytes(b"FastSS = editdist = None\n")


def _pip(*arguments: str) -> None:
    options = ("--no-deps", "--no-build-isolation")
    subprocess.run([sys.executable, "-m", "pip", *arguments, *options], check=True)
