"""The metrics diff, on local repositories with two commits."""

import shutil
from dataclasses import replace

import pytest
from projects import make_project, run_stage, set_params, shell, summary

from posterior_gan.common.files import write_json
from posterior_gan.project import pull_request
from posterior_gan.report.runs import Run

DIFF = "python -m posterior_gan.project.pull_request HEAD~"
COMMIT = "git add -A && git commit -qm change"


@pytest.mark.slow
def test_a_difference_between_machines_does_not_look_like_the_changes(tmp_path):
    sizes = {"vocabulary": 200, "train": 500, "valid": 40, "test": 40}
    public = {"corpus": "chitchat", "run": ["posterior_gan"], "quick.triples.sizes": sizes}
    repo = make_project(tmp_path / "repo", public)
    write_json(repo / "metrics/summary.json", {"human": {"dist_1": 0.987}})  # From elsewhere.
    shell(repo, COMMIT)
    set_params(repo, {"systems.posterior_gan.reward_weight": 9})
    output = shell(repo, f"{COMMIT} && {DIFF}", GITHUB_STEP_SUMMARY=str(tmp_path / "summary"))
    assert output.count("Running stage 'pretrain@generator'") == 1
    text = (tmp_path / "summary").read_text(encoding="utf-8")
    assert "trained on this machine" in text
    verdict, changes = text.split("### Metrics against")
    assert "`posterior_gan` has the best" in verdict
    assert "| posterior_gan |" in changes
    assert "human" not in changes


@pytest.mark.slow
def test_a_private_corpus_gets_the_committed_diff_with_its_caveats(finished, tmp_path):
    repo = shutil.copytree(finished, tmp_path / "repo")
    shell(repo, f"dvc commit --force && {COMMIT} && git commit -q --allow-empty -m nothing")
    output = shell(repo, DIFF)
    assert "No metric changed" in output
    assert "⚠️" not in output

    changed = summary(repo)
    changed["dp_gan"]["dist_2"] += 0.25
    write_json(repo / "metrics/summary.json", changed)
    run = repo / "metrics/run.json"
    run.write_text(run.read_text().replace('"greedy"', '"beam 5"'))
    set_params(repo, {"systems.dp_gan.discount": 0.5})
    output = shell(repo, f"{COMMIT} && {DIFF}")
    assert "Running stage" not in output
    for part in ("+0.2500", "stale for `adversarial@dp_gan`, `report`.", "greedy against beam 5"):
        assert part in output


def test_sides_that_cannot_be_compared_are_not_trained(tmp_path, monkeypatch):
    monkeypatch.chdir(make_project(tmp_path))
    shell(tmp_path, COMMIT)
    set_params(tmp_path, {"split_seed": 1})
    shell(tmp_path, COMMIT)

    def repro(folder, *stages):
        assert stages == ("references",)
        shutil.copytree(tmp_path / "data/own", folder / "data/own", dirs_exist_ok=True)
        for stage in ("download", "triples", "embeddings", "references"):
            run_stage(folder, stage)

    output = pull_request._output
    monkeypatch.setattr(pull_request, "repro", repro)
    monkeypatch.setattr(pull_request, "can_train", lambda _: True)
    monkeypatch.setattr(
        pull_request, "_output", lambda *c, **k: "{}" if c[0] == "dvc" else output(*c, **k)
    )
    text = pull_request.describe("HEAD~")
    assert "no scores are compared: " in text and "triples is" in text
    assert "Nothing was trained" in text and "the change's" not in text


def test_the_diff_folds_lesser_metrics_away_and_compares_no_two_vocabularies(finished):
    before = Run.load(str(finished))
    moved = {metric: value + 1 for metric, value in before.summary["dp_gan"].items()}
    after = replace(before, summary=before.summary | {"dp_gan": moved})
    shown, folded = pull_request.changes(before, after).split("<details>")
    assert "dist_2" in shown and "bleu_4" not in shown
    assert "bleu_4" in folded and " perplexity |" in folded
    assert " perplexity |" not in pull_request.changes(before, replace(after, vocabulary="other"))


@pytest.mark.parametrize(
    ("existing", "request_"),
    [("", ("POST", "issues/7/comments")), ("55\n", ("PATCH", "comments/55"))],
)
def test_the_comment_is_written_once_and_then_updated(monkeypatch, existing, request_):
    calls = []
    monkeypatch.setattr(pull_request, "_output", lambda *call: calls.append(call) or existing)
    pull_request.post("text", 7)
    *_, method, target, _, body = calls[-1]
    assert (method, body) == (request_[0], "body=text")
    assert target.endswith(request_[1])
