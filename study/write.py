"""`python -m study.write`: put the study's tables and its picture into the manual."""

import re
from types import ModuleType

from posterior_gan.common.errors import plain_errors
from posterior_gan.common.files import write_text
from study import FOLDER, tables
from study.blind import figure
from study.blind import tables as blind_tables

_DOCS = FOLDER.parent / "docs"
PAGES = {
    FOLDER.parent / "README.md": blind_tables,
    _DOCS / "results.md": blind_tables,
    _DOCS / "paper.md": tables,
}
# The name is that of a function in the page's module.
_BLOCK = re.compile(r"(<!-- study: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(page: str, module: ModuleType) -> str:
    return _BLOCK.sub(lambda at: f"{at[1]}\n{getattr(module, at[2])()}\n\n{at[3]}", page)


def main() -> None:
    for page, module in PAGES.items():
        write_text(page, filled(page.read_text(encoding="utf-8"), module))
    figure.draw(_DOCS / "blind.png")


if __name__ == "__main__":
    with plain_errors():
        main()
