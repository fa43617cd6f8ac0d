"""Redo a blind reading. The first run trains in FOLDER, and writes sheets to FOLDER/ratings.

Have each sheet filled in by a reader who knows no system. The second run keeps their tally.
"""

from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from posterior_gan.common.errors import plain_errors
from posterior_gan.common.files import write_json
from posterior_gan.networks.hardware import tune_process
from posterior_gan.ranking.ratings import import_ratings
from study import TALLIES
from study.blind.projects import SHEETS


def main() -> None:
    parser = ArgumentParser("python -m study.blind", description=__doc__)
    parser.add_argument("name", choices=("dailydialog", "logs", "assistant"))
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    if (sheets := given.folder / SHEETS).exists():
        write_json(TALLIES / f"{given.name}.json", import_ratings(sheets, []))
    else:
        tune_process()
        import_module(f"study.blind.{given.name}").main(given.folder.resolve())


if __name__ == "__main__":
    with plain_errors():
        main()
