"""The report."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from outside_rows import add_outside
from projects import SECRET, run_stage, set_params, summary
from toys import TRAINED

from posterior_gan.common import paths
from posterior_gan.common.files import read_json, write_json
from posterior_gan.report.published import beside_ours


def report(project):
    run_stage(project, "report")
    return (project / "reports/index.html").read_text(encoding="utf-8")


def test_the_report_is_self_contained_and_corpus_text_stays_text(project):
    split = project / "data/triples/valid.parquet"
    pd.read_parquet(split).assign(response_text="So <script>ALERT(1)</script>").to_parquet(split)
    withheld = {"withheld": {"coherence": "<script> is no judge."}}
    write_json(paths.MEASURED, read_json(paths.MEASURED) | withheld)
    page = report(project)
    assert "So &lt;script&gt;ALERT(1)" in page
    assert "Withheld: <code>coherence</code>. &lt;script&gt; is no judge." in page
    assert "closing turns in train, with no future</th><td>" in page
    assert page.count("<script") == 2  # The replies as JSON, and what lists them.
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "Plot of greedy" in page  # The temperature sweep.


def test_an_outside_row_is_in_every_table_and_may_be_the_baseline(project):
    add_outside(project, "My-bot.v2", f"McCoy says {SECRET}")
    set_params(project, {"own.responder": SECRET})
    assert f"McCoy says {SECRET}" in report(project)
    assert "perplexity" not in summary(project)["My-bot.v2"]
    assert read_json(Path("metrics/significance.json"))["My-bot.v2"]["dist_2"]["difference"] < 0
    assert not [path for path in Path("metrics").glob("*.json") if SECRET in path.read_text()]
    for baseline in ("My-bot.v2", "echo"):
        set_params(project, {"evaluate.baseline": baseline})
        assert f"{baseline} <small>baseline" in report(project)
        found = read_json(Path("metrics/significance.json"))["seq2seq_control"]
        ours, theirs = (summary(project)[row]["length"] for row in ("seq2seq_control", baseline))
        assert found["length"]["difference"] == pytest.approx(ours - theirs, abs=0.01)
        assert "perplexity" not in found


def test_an_outside_row_does_not_replace_a_system_that_was_added_later(project):
    add_outside(project, "mine", "Tea.")
    set_params(project, {"systems.mine": {"reward": "pretrained"}, "run": ["mine"]})
    with pytest.raises(SystemExit, match=r"mine\.jsonl has the name of a system"):
        report(project)


def test_a_baseline_must_be_a_row_unless_it_is_the_default(project):
    set_params(project, {"run": ["seq2seq", "posterior_gan"]})
    assert "No row is tested against a baseline" in report(project)
    for name, remedy in (("sq2seq", "Did you mean 'seq2seq'"), ("dp_gan", "Add it to `run`")):
        set_params(project, {"evaluate.baseline": name})
        with pytest.raises(SystemExit, match=f"evaluate.baseline: .*{remedy}"):
            report(project)


def test_the_signature_follows_the_text_and_not_a_models_limits(project):
    def after(changes):
        set_params(project, changes | {"run": ["seq2seq"], "quick.temperatures": []})
        for stage, item in (
            ("triples", ""),
            ("references", ""),
            ("generate", "seq2seq"),
            ("scatter", ""),
        ):
            run_stage(project, stage, item)
        run_stage(project, "evaluate", "seq2seq")
        report(project)
        return read_json(Path("metrics/run.json"))

    before = read_json(Path("metrics/run.json"))
    shorter = after({f"quick.triples.max_{part}": 3 for part in ("query", "response", "future")})
    assert shorter["signature"] == before["signature"]
    assert after({"quick.triples.whole_references": False})["signature"] != before["signature"]


def test_the_headline_chooses_the_metrics_of_the_verdict_and_of_dvc(project):
    set_params(project, {"evaluate.headline": ["quality", "perplexity", "length"]})
    assert "the best <code>perplexity</code>" in report(project)
    found, whole = read_json(Path("metrics/headline.json")), summary(project)
    assert found == {row: {m: whole[row][m] for m in ("perplexity", "length")} for row in TRAINED}
    for name, remedy in (("lenght", "Did you mean 'length'"), ("quality", "Add one of dist_1")):
        set_params(project, {"evaluate.headline": [name]})
        with pytest.raises(SystemExit, match=f"evaluate.headline: .*{remedy}"):
            report(project)


def test_the_page_has_every_reply_and_no_empty_section(project):
    for file in paths.SCORES.glob("*/sweep.json"):
        write_json(file, [])
    page = report(project)
    assert "Relevance against diversity" not in page
    data = json.loads(re.search(r'id="replies-data">(.*?)</script>', page)[1])
    assert [name for name, _ in data["rows"]] == [*TRAINED, "human"]
    said = pd.read_parquet(paths.scores("seq2seq"))["response_text"]
    assert sorted(item["replies"][0][0] for item in data["items"]) == sorted(said)


def test_the_verdict_counts_what_was_cut_and_what_did_not_end(project):
    file, training = paths.scores("dp_gan"), read_json(paths.PRETRAINED / "generator/training.json")
    table = pd.read_parquet(file)
    table.assign(ended=table.index > 2).to_parquet(file)
    page = report(project)
    assert f"Training saw {training['seen']:.0%} of train. Of its {training['responses']}" in page
    assert re.search("did not end within.*<code>dp_gan</code> 3", page)
    assert "<code>human</code> is the logged replies" in page


def test_published_tables_stand_beside_ours():
    tables = beside_ours("dailydialog", {"adver_regs_mc": {"dist_1": 0.5, "bleu_1": 0.1}})
    assert tables["Table 1"][2][:2] == ["adver_regs, published", "0.0541"]
    assert tables["Table 1"][3][:2] == ["adver_regs_mc, ours", "0.5000"]
    assert list(beside_ours("opensubtitles", {})) == ["Table 1"]
    assert not beside_ours("chitchat", {})
