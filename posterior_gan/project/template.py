"""Copy the pipeline, with its code, into a new folder."""

import re
import shutil
import subprocess
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.params import PARAMS, Params, load_params

_PACKAGE = Path(__file__).parent.parent
# The tests that go through a project's own params.yaml, dvc.yaml and rewards, and their fixtures.
_TESTS = (
    *("test_experiments", "test_gpu", "test_resume", "test_stages"),
    *("conftest", "imports", "judges", "projects", "tiny_lm", "toys"),
)
# pyproject.toml puts the same list into the wheel.
TEMPLATE = (
    *(".ci", ".dvc/.gitignore", ".dvc/config", ".dvc/plots", ".dvcignore", ".gitattributes"),
    *(".github", ".gitignore", "LICENSE", "Makefile", "docs", "dvc.yaml", "params.yaml"),
    *(".python-version", "build_gensim", "pyproject.toml", "requirements.txt", "stages"),
    *(f"tests/{name}.py" for name in _TESTS),
)
# These files mark the lines that serve only our study, benchmarks and other tests.
_MARKED = ("Makefile", "pyproject.toml", "requirements.txt")
_LEFT_OUT = re.compile(rb"\n *# `init` leaves out from here.*?# To here\.", re.DOTALL)
_EMPTY_FOLDERS = (
    *("data/chitchat", "data/dailydialog", "data/opensubtitles", "data/own", "data/vectors"),
    *("data/outside", "metrics/human"),
)


def template_root() -> Path:
    """Inside an installed package, or else the checkout that this code is in."""
    packed = _PACKAGE / "_template"
    return packed if packed.is_dir() else _PACKAGE.parent


def project_params() -> Params:
    """This project's parameters, or outside a project those that a new one would have."""
    return load_params(PARAMS if Path("stages").is_dir() else template_root() / PARAMS)


def write_project(folder: Path) -> None:
    files = _contents()
    clashes = [name for name, content in files.items() if _in_the_way(folder, name, content)]
    if clashes:
        raise UserError(
            f"{folder} already has {', '.join(map(str, clashes[:5]))}"
            f"{' and more' * (len(clashes) > 5)}. Nothing was written. Choose a new folder."
        )
    if not shutil.which("git"):
        raise UserError("DVC needs git, which is not installed. Nothing was written.")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / ".ci" / "run").chmod(0o755)
    if not (folder / ".git").exists():
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)


def _contents() -> dict[Path, bytes]:
    root = template_root()
    sources = [(root / name, root) for name in TEMPLATE] + [(_PACKAGE, _PACKAGE.parent)]
    files = {Path(name, ".gitkeep"): b"" for name in _EMPTY_FOLDERS}
    for source, base in sources:
        for path in (source, *source.rglob("*")):
            name = path.relative_to(base)
            if path.is_file() and not {"__pycache__", "_template"}.intersection(name.parts):
                files[name] = path.read_bytes()
    for name in map(Path, _MARKED):
        files[name] = _LEFT_OUT.sub(b"", files[name])
    files[Path("README.md")] = Path(__file__).with_name("new_readme.md").read_bytes()
    return files


def _in_the_way(folder: Path, name: Path, content: bytes) -> bool:
    path = folder / name
    if path.is_symlink() or any((folder / parent).is_file() for parent in name.parents):
        return True
    return path.exists() and not (path.is_file() and path.read_bytes() == content)
