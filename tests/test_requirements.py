"""What the code imports is declared, and what is declared is pinned."""

import ast
import re
import runpy
import sys
import tomllib
from importlib.metadata import packages_distributions

from imports import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DECLARED = {each.name: each.specifier for each in map(Requirement, PROJECT["dependencies"])}
PINS = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))


def imported(*folders):
    """The distributions that the code in these folders imports."""
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.split(".")[0])
    owners = packages_distributions()
    foreign = modules - {*sys.stdlib_module_names, *folders}
    return {canonicalize_name(owners.get(module, [module])[0]) for module in foreign}


def test_every_imported_library_is_declared():
    # pydantic-core is a part of pydantic, which fixes its version.
    assert imported("posterior_gan", "stages") - {*DECLARED, "pydantic-core"} == set()


def test_every_declared_library_is_pinned_within_its_range():
    pins = PINS | {"gensim": runpy.run_path(str(ROOT / "build_gensim/backend.py"))["_VERSION"]}
    assert [name for name, allowed in DECLARED.items() if pins[name] not in allowed] == []
