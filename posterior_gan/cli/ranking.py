"""Commands for ranking replies by hand."""

from pathlib import Path
from typing import Annotated, Any

import typer

from posterior_gan.cli.streams import AsJson, show, show_json
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import write_json

app = typer.Typer(help="Have people rank the systems' replies.", no_args_is_help=True)
Folder = Annotated[Path, typer.Option(help="Holds the key, and the raters' files in sheets/.")]


@app.command()
def export(
    raters: Annotated[int, typer.Option(min=1, max=100)] = 3,
    samples: Annotated[int, typer.Option(min=1)] = 200,
    seed: Annotated[int, typer.Option(help="Picks the samples.")] = 0,
    folder: Folder = Path("rankings"),
    rate: Annotated[
        bool, typer.Option("--rate", help="Rate each reply from 1 to 5, beside the true one.")
    ] = False,
) -> None:
    """Write one spreadsheet for each rater, with the systems hidden and shuffled."""
    import pandas as pd

    from posterior_gan.common.progress import say
    from posterior_gan.params import load_params
    from posterior_gan.params.origin import check_triples
    from posterior_gan.ranking.export import export_rating_sheets, export_sheets
    from posterior_gan.ranking.layout import KEY
    from posterior_gan.report.rows import score_file, system_files
    from posterior_gan.report.runs import Run
    from posterior_gan.report.settings import changes_since
    from posterior_gan.text.triples import read_prompts, read_triples

    params = load_params()
    files = system_files(params) | {"human": score_file("human")}
    stale = UserError("The responses are missing or out of date. Run `dvc repro` first.")
    if not all(path.exists() for path in (*files.values(), paths.TRIPLES)):
        raise stale
    check_triples(params)
    triples = list(read_triples(split := paths.triples(params.evaluate.split)))
    scores = {name: pd.read_parquet(path) for name, path in files.items()}
    human = scores.pop("human")
    if list(human.get("response_text", [])) != [triple.response_text for triple in triples]:
        raise stale
    if not all(each["reference"].equals(human["reference"]) for each in scores.values()):
        raise stale
    if paths.RUN.exists() and (reason := changes_since(Run.load(".").settings)):
        say(f"OUT OF DATE: {reason} The sheets have an earlier run's replies.")
    responses = {name: list(each["response_text"]) for name, each in scores.items()}
    if rate:
        responses["human"], baseline = list(human["response_text"]), params.evaluate.baseline
        prompts = read_prompts(split)
        written = export_rating_sheets(folder, prompts, responses, baseline, raters, samples, seed)
    else:
        written = export_sheets(folder, triples, responses, raters, samples, seed)
    for path in written:
        show(str(path))
    say(f"Give each rater one file. Keep {folder / KEY} from them: it names the systems.")


@app.command("import")
def import_(
    sheets: Annotated[list[Path] | None, typer.Argument(help="Default: all in sheets/.")] = None,
    folder: Folder = Path("rankings"),
    as_json: AsJson = False,
) -> None:
    """Read the filled sheets, print what the raters found, and keep it under metrics/human/."""
    from posterior_gan.common.progress import say
    from posterior_gan.ranking.layout import ASPECTS
    from posterior_gan.ranking.ratings import import_ratings
    from posterior_gan.report.tables import markdown

    ranks = import_ratings(folder, sheets or [])
    if "baseline" in ranks:
        write_json(paths.HUMAN_RATINGS, ranks)
        say(f"{ranks['raters']} rater(s), {ranks['samples']} samples, in {paths.HUMAN_RATINGS}.")
        return show_json(ranks) if as_json else show(_ratings_table(ranks))
    write_json(paths.HUMAN_RANKS, ranks)
    say(f"{ranks['raters']} rater(s), {ranks['samples']} samples. `dvc repro` reports them.")
    if as_json:
        return show_json(ranks)
    table = {**ranks["mean_ranks"], "agreement (Spearman)": ranks["agreement"]}
    rows = [
        [name, *("" if row[aspect] is None else f"{row[aspect]:.2f}" for aspect in ASPECTS)]
        for name, row in table.items()
    ]
    return show(markdown([["mean rank", *ASPECTS], *rows]))


def _ratings_table(found: dict[str, Any]) -> str:
    from posterior_gan.report.tables import markdown

    header = [f"against {found['baseline']}", "mean", "gain (95%)", "wins, losses"]
    rows = [[*header, "where no longer", "2 or less", "words"]]
    for name, row in found["systems"].items():
        compared = [
            f"{row['gain']:+.2f}" + ("" if row["margin"] is None else f" ± {row['margin']:.2f}"),
            f"{row['wins']}, {row['losses']}",
            f"{row['wins_no_longer']}, {row['losses_no_longer']}",
        ]
        compared = [""] * 3 if name == found["baseline"] else compared
        rows.append(
            [name, f"{row['mean']:.2f}", *compared, f"{row['bad']:.0%}", f"{row['words']:.1f}"]
        )
    agreed = found["agreement"]
    return markdown(rows) + ("" if agreed is None else f"\n\nThe raters agree at {agreed:.2f}.")
