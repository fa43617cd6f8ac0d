"""`python -m study.write`: put the study's tables into the manual."""

import re

from posterior_gan.common.errors import plain_errors
from posterior_gan.common.files import write_text
from study import FOLDER, tables

PAGES = (FOLDER.parent / "README.md", FOLDER.parent / "docs" / "results.md")
# The name is that of a function in tables.py.
_BLOCK = re.compile(r"(<!-- study: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(page: str) -> str:
    return _BLOCK.sub(lambda at: f"{at[1]}\n{getattr(tables, at[2])()}\n\n{at[3]}", page)


def main() -> None:
    for page in PAGES:
        write_text(page, filled(page.read_text(encoding="utf-8")))


if __name__ == "__main__":
    with plain_errors():
        main()
