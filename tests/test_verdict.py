"""The verdict, on made-up scores."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterior_gan.evaluation.scores import measures
from posterior_gan.report.runs import Run
from posterior_gan.report.text import opening
from posterior_gan.report.verdict import Verdict

COHERENCE = {"base": 1.3, "good": 1.9, "bad": 0.3, "same": 1.35}
COHERENCE |= {"human": 2.4, "random": -0.7, "echo": 0.0, "constant": 0.5}


def gap(size, margin=0.1):
    bounds = {"low": size - margin, "high": size + margin}
    return {"difference": size, **bounds, "significant": abs(size) > margin}


def made(coherence=COHERENCE, metric="coherence", **more):
    repetition = {"good": 0.8, "bad": 0.1, "constant": 0.0}
    summary = {
        row: {metric: value, "repetition": repetition.get(row, 0.4)}
        for row, value in coherence.items()
    }
    significance = {
        row: {name: gap(value - summary["base"][name]) for name, value in summary[row].items()}
        for row in ("good", "bad", "same")
    }
    leaks = {"leaks": {"valid": {"dialogue": 0, "pair": 0}}}
    signature = {"corpus": "", "preset": "laptop", "split": "valid", "size": 99, "coherence": "v2"}
    usual = {
        "baseline": "base",
        "lead": gap(0.55),
        "withheld": {},
        "settings": {},
        "vocabulary": "",
    }
    return Run(
        ".", summary, significance, signature, 1, "CPU", leaks, measures=measures(), **usual | more
    )


def test_each_system_gets_a_sentence_with_its_interval():
    verdict = Verdict(made())
    assert verdict.title() == "`good` has the best `coherence` (1.90)."
    assert verdict.trust() == (
        1,
        "A clear lead over the next, `same`: +0.55 (+0.45 to +0.65).",
    )
    good, same, bad = verdict.sentences()
    assert good == (
        1,
        "`good` is better than `base` on `coherence`: +0.60 (+0.50 to +0.70). "
        "Worse on `repetition`.",
    )
    assert same.outcome == 0 and "is not shown to differ from `base`" in same.text
    assert bad.outcome == -1 and "is worse than `base`" in bad.text
    assert bad.text.endswith("Better on `repetition`. No better than `constant` on `coherence`.")
    assert not list(verdict.warnings())


def test_colour_says_good_or_bad_and_the_arrow_says_higher_or_lower():
    text = opening(made(), lambda text, outcome: f"<{outcome}>{text}")
    for cell in ("<1>↑ 1.90", "<-1>↑ 0.800", "<-1>↓ 0.30", "<1>↓ 0.100", "<0>1.35"):
        assert cell in text


@pytest.mark.parametrize(
    ("run", "doubt"),
    [
        (made(lead=gap(0.05)), "Too close to call"),
        (made(dialogues=4), "so small a split"),
        (made(COHERENCE | {"same": 1.9}, lead=gap(0)), "No winner"),
        (made(COHERENCE | {"good": 3.0}), "since it is above `human`"),
        (made(COHERENCE | {"echo": 2.0}, "judge_reference"), "`echo` did as well with no model"),
    ],
)
def test_a_lead_that_proves_nothing_is_not_called_clear(run, doubt):
    trust = Verdict(run).trust()
    assert doubt in trust.text and trust.outcome < 1


@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, 3.0]), min_size=8, max_size=8))
def test_a_headline_is_flagged_exactly_when_a_row_with_no_model_matches_a_winner(values):
    text = opening(made(dict(zip(COHERENCE, values, strict=True))), lambda text, _: text)
    winners = [max(values[:4]), *(value for value in values[1:4] if value > values[0])]
    assert ("coherence †" in text) == (max(values[5:]) >= min(winners))
    assert "repetition †" in text


def test_withheld_metrics_and_a_missing_baseline_are_explained():
    withheld = dict.fromkeys(("greedy", "average"), "The vectors are for English.")
    first, second = Verdict(made(withheld=withheld, baseline=None)).warnings()
    assert first == "Withheld: `greedy` and `average`. The vectors are for English."
    assert "evaluate.baseline" in second


def test_identical_systems_tie():
    title = Verdict(made(COHERENCE | {"same": 1.9}, lead=gap(0))).title()
    assert title == "`good` and `same` tie for the best `coherence` (1.90)."


def test_a_metric_with_no_good_direction_is_described_and_names_no_winner():
    verdict = Verdict(made(metric="length", settings={"headline": ["length"]}))
    assert verdict.title() == "`good` has the highest `length` (1.9)."
    assert verdict.trust().text.startswith("No winner")
    assert list(verdict.sentences())[-1].text.startswith("`bad` is lower than `base`")
    second = Verdict(made(metric="length", settings={"headline": ["repetition", "length"]}))
    assert next(second.sentences()).text.endswith("Lower on `length`.")


@pytest.mark.parametrize(
    ("base", "shared"),
    [("A/SmolLM2-360M", True), ("my/smollm2-360m-instruct/", True), ("A/SmolLM2-135M", False)],
)
def test_a_judge_that_is_the_base_model_is_named(base, shared):
    run = made(settings={"model.name": base, "coherence.model": "A/SmolLM2-360M"})
    assert any("share their base model" in each for each in Verdict(run).warnings()) == shared


def test_a_small_split_and_what_the_judge_cut_are_said():
    verdict = Verdict(made(dialogues=4, cut_by_judge={"good": 7, "bad": 0}))
    assert "99 item(s) of 4 conversation(s), too few" in next(verdict.warnings())
    assert list(verdict.notes())[-1] == "Items too long for the judge to read whole: `good` 7."


def test_a_score_that_a_system_was_trained_on_does_not_decide_and_the_verdict_says_so():
    verdict = Verdict(made(settings={"trained_on.good": ["coherence"]}))
    assert verdict.metric.name == "repetition"
    assert not [each for each in verdict.sentences() if "`good`" in each.text and each.outcome > 0]
    assert "`good` was trained on `coherence`, so no verdict" in " ".join(verdict.notes())


def test_a_system_that_is_not_in_the_run_takes_no_score_out_of_the_verdict():
    assert Verdict(made(settings={"trained_on.absent": ["coherence"]})).metric.name == "coherence"


def test_there_is_no_winner_by_the_only_score_if_the_leader_was_trained_on_it():
    verdict = Verdict(made(settings={"headline": ["coherence"], "trained_on.good": ["coherence"]}))
    assert verdict.trust() == (0, "No winner: `good` was trained on `coherence`.")
    assert [each.text.split()[0] for each in verdict.sentences()] == ["`same`", "`bad`"]
