"""Which of the project's files a stage runs, read from its imports."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
# Every stage checks the systems' settings, but only one acts on them.
CHECKED_ONLY = "posterior_gan/adversarial/systems.py"


def code_of(stage):
    found, waiting = set(), [f"stages.{stage}"]
    while waiting:
        base = ROOT / waiting.pop().replace(".", "/")
        for path in (base.with_suffix(".py"), base / "__init__.py"):
            name = path.relative_to(ROOT).as_posix()
            if path.is_file() and name not in found:
                tree = ast.parse(path.read_text(encoding="utf-8"))
                if len(tree.body) > 1:  # More than a docstring.
                    found.add(name)
                for node in ast.walk(tree):
                    if isinstance(node, ast.ImportFrom):
                        waiting += [node.module, *(f"{node.module}.{a.name}" for a in node.names)]
    return found if stage == "adversarial" else found - {CHECKED_ONLY}
