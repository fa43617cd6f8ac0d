"""The ranks in these tests are made up by the tests."""

import csv
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from outside_rows import add_outside
from projects import run_stage, set_params

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json
from posterior_gan.ranking.export import export_rating_sheets, export_sheets
from posterior_gan.ranking.ratings import import_ratings, summarise
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.triples import Triple

RESPONSES = {"best": ["=1+1"] * 30, "middling": ["so-SO\x01"] * 30, "worst": [""] * 30}
RANKS = {"=1+1": 1, "so-SO": 2, "(nothing)": 3}
FIRST = 5  # The row of the first reply.


@pytest.fixture
def sheets(tmp_path):
    triples = [Triple(n, ["q"], "r", ["f"], [f"=Query {n}"], "True", ["@Later"]) for n in range(30)]
    return export_sheets(tmp_path, triples, RESPONSES, raters=2, samples=20, seed=0)


def fill(path, change=lambda sheet: None):
    book = openpyxl.load_workbook(path)
    for row in book.active.iter_rows(min_row=FIRST):
        row[4].value, row[5].value = RANKS.get(row[2].value, 1), 1
    change(book.active)
    book.save(path)


def test_sheets_hide_and_shuffle_the_systems_and_hold_only_text(sheets, tmp_path):
    orders = []
    for path in sheets:
        sheet = openpyxl.load_workbook(path).active
        cells = [cell for row in sheet.iter_rows() for cell in row]
        assert not [cell for cell in cells if cell.data_type == "f" or cell.value in RESPONSES]
        assert sheet["B5"].value.startswith("=Query ") and sheet["D5"].value == "@Later"
        orders.append([cell.value for cell in sheet["C"][FIRST - 1 :]])
        assert (len(orders[-1]), set(orders[-1][::3])) == (60, set(RANKS))
    assert orders[0] != orders[1]
    with pytest.raises(UserError, match="may hold ratings"):
        export_sheets(tmp_path, [], RESPONSES, 1, 1, 0)


def test_ranks_come_back_from_a_workbook_and_from_a_sorted_csv(sheets, tmp_path):
    for path in sheets:
        fill(path)
    rows = list(openpyxl.load_workbook(sheets[1]).active.values)[FIRST - 2 :]
    with sheets[1].with_name("mine.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(row[::-1] for row in [rows[0], *rows[:0:-1]])
    with pytest.raises(UserError, match="Keep one copy"):
        import_ratings(tmp_path, [])
    sheets[1].unlink()
    found = import_ratings(tmp_path, [])
    assert [each["coherence"] for each in found["mean_ranks"].values()] == [1, 2, 3]
    assert [each["informativeness"] for each in found["mean_ranks"].values()] == [2, 2, 2]
    assert found["agreement"] == {"coherence": 1, "informativeness": None}


def test_sheets_of_the_first_release_give_the_ranks_that_it_gave():
    """That release exported the folder, and imported ranks.json from seeded random ranks."""
    folder = Path(__file__).parent / "fixtures" / "released_rankings"
    assert import_ratings(folder, []) == read_json(folder / "ranks.json")


def test_every_bad_cell_is_named(sheets, tmp_path):
    def spoil(sheet):
        sheet["E6"], sheet["F7"], sheet["E8"], sheet["G9"] = None, 4, "good", "other"
        sheet.delete_rows(20)

    fill(sheets[0], spoil)
    with pytest.raises(UserError) as error:
        import_ratings(tmp_path, sheets[:1])
    for part in (
        "E6: coherence is missing",
        "F7: informativeness is '4'",
        "E8",
        "G9",
        "sample 6, is missing",
    ):
        assert part in str(error.value)


def test_a_sheet_with_no_rows_is_named(sheets, tmp_path):
    (tmp_path / "empty.csv").write_text("item,coherence,informativeness\n")
    with pytest.raises(UserError, match=r"empty\.csv: no row has ranks"):
        import_ratings(tmp_path, [tmp_path / "empty.csv"])


def test_ties_and_agreement_by_hand():
    given = [(1, "a", 1), (1, "b", 1), (1, "c", 2), (2, "a", 1), (2, "b", 2), (2, "c", 3)]
    table = pd.DataFrame(given, columns=["rater", "system", "coherence"])
    found = summarise(table.assign(sample=1, informativeness=table["coherence"]))
    assert [each["coherence"] for each in found["mean_ranks"].values()] == [1.25, 1.75, 3]
    assert found["agreement"]["coherence"] == pytest.approx(3**0.5 / 2, abs=1e-4)


def test_the_report_shows_ranks_only_for_the_responses_that_were_ranked(project, cli):
    for path in cli("ranking", "export", "--raters", 2).out.split():
        fill(path)
    assert json.loads(cli("ranking", "import", "--json").out) == read_json(
        Path("metrics/human/ranks.json")
    )
    run_stage(project, "report")
    assert "2 rater(s)" in Path("reports/index.html").read_text(encoding="utf-8")
    set_params(project, {"generate.method": "sample"})
    for stage, item in (("generate", "dp_gan"), ("evaluate", "dp_gan"), ("report", "")):
        run_stage(project, stage, item)
    assert "given to other responses" in Path("reports/index.html").read_text(encoding="utf-8")


def test_an_outside_row_is_ranked_as_written_and_stale_scores_are_not(project, cli):
    add_outside(project, "mine", "McCoy said: IT'S fine")
    (path,) = cli("ranking", "export", "--raters", 1).out.split()
    assert "McCoy said: IT'S fine" in [
        cell.value for cell in openpyxl.load_workbook(path).active["C"]
    ]
    assert "mine" in read_json(Path("rankings/key.json"))["responses"]
    set_params(project, {"evaluate.split": "test"})
    assert "out of date" in cli("ranking", "export", "--folder", "other", fails=True)


def rate(path, rating):
    book = openpyxl.load_workbook(path)
    for row in book.active.iter_rows(min_row=FIRST):
        row[3].value = rating(row[2].value)
    book.save(path)
    return list(book.active.values)[FIRST - 2 :]


def test_ratings_are_tallied_against_the_baseline_and_equal_replies_tie(tmp_path):
    prompts = [Prompt(["Hi", "Yes?", "=Tea?"], "Be brief.")] * 4
    responses = {"control": ["2 a", "3 a", "3 a", "4"], "new": ["5 long one", "3 a", "4 b", "1"]}
    first, second = export_rating_sheets(tmp_path, prompts, responses, "control", 2, 9, 0)
    header, *rows = rate(first, lambda reply: int(reply[0]))
    assert header == ("sample", "before", "reply", "rating", "item")
    assert {row[1] for row in rows} == {"Instructions to B: Be brief.\nA: Hi\nB: Yes?\nA: =Tea?"}
    assert len(rows) == 7
    rate(second, lambda reply: 6)
    with pytest.raises(UserError, match=r"rating is '6'\. Give a whole number from 1 to 5"):
        import_ratings(tmp_path, [])
    rate(second, lambda reply: int(reply[0]))
    found = import_ratings(tmp_path, [])
    assert (found["raters"], found["samples"], found["agreement"]) == (2, 4, 1)
    assert found["systems"]["new"] == {
        **{"mean": 3.25, "gain": 0.25, "margin": pytest.approx(3.1824 * 2.5 / 2, abs=1e-3)},
        **{"wins": 2, "losses": 1, "wins_no_longer": 1, "losses_no_longer": 1},
        **{"bad": 0.25, "words": 2},
    }


def test_the_commands_rate_every_system_and_the_true_reply(project, cli):
    for path in cli("ranking", "export", "--rate", "--raters", 2, "--samples", 5).out.split():
        rate(path, lambda reply: len(reply) % 5 + 1)
    assert "| human " in cli("ranking", "import").out
    assert read_json(Path("metrics/human/ratings.json"))["baseline"] == "seq2seq_control"
    assert not Path("metrics/human/ranks.json").exists()
