"""The `evaluate` command."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from imports import ROOT
from judges import tiny_fitted_judges
from sacrebleu.metrics import BLEU

from posterior_gan.judge.model import Judge
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.text.conversation import Prompt

CASES = ROOT / "tests/fixtures/evaluate"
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
    assert "said has 2 items and Standard input has 1" in cli(
        "evaluate", "said", "-", stdin="a\n", fails=True
    )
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
    assert "know 20% of the text's words. Set --vectors" in found["notes"]


def test_prompts_add_the_judges(evaluate, tmp_path):
    encoder, causal = tiny_fitted_judges(tmp_path, " is the tea hot it was not")
    judges = ("--judge", encoder, "--coherence-model", causal)
    queries, said = [["Hi", "Is the tea hot?"], ["It was not"]], ["is the tea cold", "Not hot"]
    files = {"s": said, "r": ["No", "Not hot"], "p": map("\t".join, queries)}
    found = evaluate("s", "r", "s", "--prompts", "p", *judges, **files)
    judge = Judge(causal, choose_hardware("auto", "auto"))
    wanted = judge.replies(list(map(Prompt, queries)), [said])
    assert all(
        found[name] == pytest.approx(wanted[name].mean()) for name in ("quality", "coherence")
    )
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
    assert 'r, line 1: no "messages"' in evaluate("s", "--prompts", "r", fails=True)


@pytest.mark.parametrize("said", ["wrong.json", "wrong.csv"])
@pytest.mark.parametrize("true", ["resp.json", "refs.csv", "refs.txt", "shuffled.jsonl"])
def test_only_the_text_is_scored_whatever_holds_it(evaluate, said, true):
    found = evaluate(CASES / said, CASES / true)
    assert found["bleu_4"] == pytest.approx(0.019, abs=5e-4) and "size: 4" in found["notes"]


@pytest.mark.parametrize(
    "lines",
    [
        ['["a, b", "", "c"]'],
        ['{"output": "a, b"} {"output": ""}', '{"output":', '"c"}'],
        ["Response;ID", "a, b;1", ";2", "c;3"],
    ],
)
def test_a_file_is_known_by_its_content_too(evaluate, lines):
    found = evaluate("s", "r", s=lines, r=["a, b", "", "c"])
    assert (found["bleu_2"], found["length"]) == pytest.approx((1, 4 / 3))


def test_one_table_may_hold_all_three(evaluate):
    files = {"t.csv": ["prompt,reference,response", "a b c,d e f,a b c"]}
    found = evaluate("t.csv", "t.csv", "--prompts", "t.csv", *NO_JUDGES, **files)
    assert (found["bleu_1"], found["copying"]) == (0, 1)


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("s.csv", ["mine", "a"], "no column holds the text. Found: 'mine'"),
        ("s.csv", ["id,response", "1,Yes, please"], "line 2: more cells than the header"),
        ("s.json", ['{"answer": "a", "output": "b"}'], 'no "response"'),
    ],
)
def test_a_file_that_could_be_read_in_two_ways_is_refused(evaluate, name, lines, cause):
    assert cause in evaluate(name, name, fails=True, **{name: lines})


def test_shuffled_ids_are_not_paired_by_place(evaluate):
    shuffled, bare = CASES / "shuffled.jsonl", CASES / "refs.txt"
    for files in ((shuffled, bare), (bare, shuffled)):
        assert "do not count upwards" in evaluate(*files, fails=True)
    renamed = shuffled.read_text("utf-8").replace('"id"', '"Question_ID"').splitlines()
    assert "do not count upwards" in evaluate("s", bare, fails=True, s=renamed)
    assert evaluate(CASES / "ordered.jsonl", bare)["bleu_4"] == pytest.approx(1)
    found = evaluate(shuffled, bare, "--prompts", CASES / "prompts.json", *NO_JUDGES)
    assert found["bleu_4"] == pytest.approx(1)


def test_neither_an_answer_nor_an_instruction_is_taken_for_the_query(evaluate):
    arguments = (CASES / "ordered.jsonl", *NO_JUDGES, "--prompts")
    assert "line 1: The last message is the assistant's" in evaluate(
        *arguments, CASES / "full.jsonl", fails=True
    )
    assert evaluate(*arguments, CASES / "dev.jsonl")["copying"] == 0
