"""Which of the project's files a stage runs, read from its imports."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
# Other stages check the systems' settings, but only one acts on them.
CHECKED_ONLY = "posterior_gan.adversarial.systems"
# From the bottom up. A folder imports only those before it.
LAYERS = (
    *("common", "params", "text", "corpus", "vectors", "networks", "judge", "training"),
    *(
        "adversarial",
        "evaluation",
        "report",
        "ranking",
        "project",
        "chatbot",
        "review",
        "trl",
        "cli",
    ),
)


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module, [f"{node.module}.{each.name}" for each in node.names]


def code_of(stage):
    found, waiting = set(), [f"stages.{stage}"]
    while waiting:
        base = ROOT / waiting.pop().replace(".", "/")
        for path in (base.with_suffix(".py"), base / "__init__.py"):
            name = path.relative_to(ROOT).as_posix()
            if path.is_file() and name not in found:
                found.add(name)
                if name == "posterior_gan/evaluation/scores.py":  # It imports every metric.
                    metrics = path.with_name("metrics").glob("[!_]*.py")
                    waiting += [f"posterior_gan.evaluation.metrics.{each.stem}" for each in metrics]
                for module, names in imported_by(path):
                    if module != CHECKED_ONLY or stage == "adversarial":
                        waiting += [module, *names]
    return found
