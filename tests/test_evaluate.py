"""The `evaluate` command."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from imports import ROOT
from judges import tiny_judges
from sacrebleu.metrics import BLEU

from posterior_gan.evaluation.coherence import Coherence
from posterior_gan.networks.hardware import choose_hardware

NO_JUDGES = ("--judge", "none", "--coherence-model", "none")


@pytest.fixture
def evaluate(tmp_path, cli, monkeypatch):
    """Writes each keyword as a file of lines, and gives the metrics."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False, **files):
        for name, lines in files.items():
            Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        printed = cli("evaluate", *arguments, "--json", fails=fails)
        return printed if fails else json.loads(printed.out) | {"notes": printed.err}

    return run


def test_evaluate_needs_no_pipeline(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("said").write_bytes(b"\xef\xbb\xbfI don't\r\n\r\n")
    Path("true").write_text("i do n't\nno")
    Path("vectors").write_text("i 1 0\nno 0 1\n")
    found = json.loads(cli("evaluate", "said", "true", "--vectors", "vectors", "--json").out)
    assert (found["length"], found["average"], found["dist_1"]) == (1.5, 0.5, 1)
    assert "said has 2 lines and - has 1" in cli("evaluate", "said", "-", stdin="a\n", fails=True)
    assert "nowhere" in cli("evaluate", "said", "nowhere", fails=True)
    assert "references, or --prompts" in cli("evaluate", "said", fails=True)
    assert "need --prompts" in cli("evaluate", "said", "true", "--judge", "mine", fails=True)


def test_it_starts_without_torch(tmp_path):
    (tmp_path / "a").write_text("hello\n")
    program = (
        "import sys; from posterior_gan.cli import app;"
        "app(['evaluate', *sys.argv[1:] * 2], standalone_mode=False);"
        "assert not {'torch', 'sklearn', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "a"], cwd=ROOT, check=True)


def test_several_references_give_sacrebleus_bleu_and_the_closest_vectors(evaluate):
    said = ["a b c d", "b b a", "c"]
    first, second = ["a b x x x x x", "b a", "a b"], ["x b c d", "b b c c", ""]
    vectors = ["a 1 0", "b 0 1", "c -1 0", "d 1 1", "x 0 -1"]
    found = evaluate("s", "r1", "r2", "--vectors", "v", s=said, r1=first, r2=second, v=vectors)
    bleu = BLEU(tokenize="none", max_ngram_order=2)
    wanted = bleu.corpus_score(said, [first, [*second[:2], None]])
    assert found["bleu_2"] == pytest.approx(wanted.score / 100)
    assert found["average"] == pytest.approx((2 / 5**0.5 + 3 / 10**0.5 - 0.5**0.5) / 3)


def test_unk_is_one_token(evaluate):
    found = evaluate("s", "r", s=["the <unk>, <UNK>"], r=["the unk , x"])
    assert (found["length"], found["dist_1"], found["bleu_1"]) == (4, 0.75, pytest.approx(0.5))


def test_a_line_of_200_kb_needs_little_memory(evaluate):
    line = [" ".join(np.random.default_rng(0).choice(["jam", "tea", "ham"], 50_000))]
    evaluate("s", "r", "--vectors", "v", s=["jam"], r=["tea"], v=["jam 1 0", "tea 0 1", "ham 1 1"])
    tracemalloc.start()
    found = evaluate("s", "r", "--vectors", "v", s=line, r=line)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found["greedy"] == pytest.approx(1)
    assert peak < 2e8


def test_text_without_spaces_needs_its_language(evaluate):
    files = {"s": ["我今天很高兴见到你"], "r": ["我今天很高兴见到您"]}
    assert "Set --language" in evaluate("s", "r", fails=True, **files)
    assert evaluate("s", "r", "--language", "zh")["bleu_1"] == pytest.approx(8 / 9)
    assert evaluate("s", "s", s=["我 今天 很 高兴", "he wrote 我今天很高兴 on a very long wall"])


def test_vectors_of_another_language_are_withheld(evaluate):
    found = evaluate(
        "s", "s", "--vectors", "v", s=["как у тебя дела , ok ?"], v=["ok 1 0", ", 0 1", "? 1 1"]
    )
    assert "greedy" not in found
    assert "know 20% of the text's words. Give --vectors" in found["notes"]


def test_prompts_add_the_judges(evaluate, tmp_path):
    encoder, causal = tiny_judges(tmp_path, " is the tea hot it was not")
    judges = ("--judge", encoder, "--coherence-model", causal)
    queries, said = [["Hi", "Is the tea hot?"], ["It was not"]], ["is the tea cold", "Not hot"]
    files = {"s": said, "r": ["No", "Not hot"], "p": map("\t".join, queries)}
    found = evaluate("s", "r", "s", "--prompts", "p", *judges, **files)
    wanted = Coherence(causal, choose_hardware("auto", "auto")).score(queries, said)
    assert found["coherence"] == pytest.approx(wanted.mean())
    assert (found["judge_reference"], found["copying"]) == (pytest.approx(1), 0.5)
    assert {"coherence", "bleu_1"} & set(evaluate("s", "--prompts", "p", *judges)) == {"coherence"}

    found = evaluate("s", "s", "--prompts", "s", *judges, s=["как у тебя дела"])
    assert not {"coherence", "judge_reference"} & set(found)
    assert "Set --judge" in found["notes"] and "Set --coherence-model" in found["notes"]


def test_json_lines_are_matched_by_id(evaluate):
    system = {"role": "system", "content": "d e f"}
    asked = [
        json.dumps({"id": key, "messages": [system, {"role": "user", "content": text}]})
        for key, text in ((1, "a b c"), (2, "x y z"))
    ]
    said = ['{"id": 2, "response": "d e f"}', '{"id": "1", "response": "a b c"}']
    found = evaluate("s", "r", "--prompts", "p", *NO_JUDGES, s=said, r=["a b c", "d e f"], p=asked)
    assert (found["bleu_1"], found["copying"]) == (pytest.approx(1), 0.5)
    assert evaluate("s", "r", r=said[::-1])["bleu_1"] == pytest.approx(1)
    assert "missing: '1'" in evaluate("s", "--prompts", "p", s=said[:1], fails=True)
    assert "s, line 1: no list of messages" in evaluate("r", "--prompts", "s", fails=True)
