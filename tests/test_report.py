"""The report."""

import re

import pandas as pd
from projects import run_stage

from posterior_gan.report.published import beside_ours


def test_the_report_is_self_contained_and_corpus_text_stays_text(project):
    split = project / "data/triples/valid.parquet"
    pd.read_parquet(split).assign(response="so <script>alert(1)</script>").to_parquet(split)
    run_stage(project, "report")
    page = (project / "reports/index.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert "Plot of greedy" in page  # The temperature sweep.


def test_published_tables_stand_beside_ours():
    tables = beside_ours("dailydialog", {"adver_regs_mc": {"dist_1": 0.5, "bleu_1": 0.1}})
    assert tables["Table 1"][2][:2] == ["adver_regs, published", "0.0541"]
    assert tables["Table 1"][3][:2] == ["adver_regs_mc, ours", "0.5000"]
    assert list(beside_ours("opensubtitles", {})) == ["Table 1"]
    assert not beside_ours("chitchat", {})
