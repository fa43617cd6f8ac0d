"""The judge, on a tiny model: what it reads, and what a score may depend on."""

import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from judges import tiny_fitted_judges, tiny_judges
from tiny_lm import save_tiny_lm
from tokenizers import processors
from transformers import AutoModelForCausalLM, AutoTokenizer

from posterior_gan.common.errors import UserError
from posterior_gan.common.hub import PINNED
from posterior_gan.judge.coefficients import SHIPPED, Coefficients, affine
from posterior_gan.judge.features import features
from posterior_gan.judge.model import DEFAULT_MODEL, Judge
from posterior_gan.judge.reader import Reader
from posterior_gan.judge.transcript import Span, typed
from posterior_gan.judge.turns import read_turns
from posterior_gan.networks import linear
from posterior_gan.networks.causal import packing, scoring
from posterior_gan.networks.hardware import CPU
from posterior_gan.text.conversation import ASSISTANT, USER, Conversation, Message, Prompt

TEXT = " is the tea hot it was not"
IDS = st.lists(st.integers(0, 9), min_size=1, max_size=5).map(tuple)
SPANS = st.lists(st.builds(Span, IDS, st.sampled_from([(), (3, 4)])), min_size=1, max_size=3)
TURNS = ["Is the tea hot?", "It was.", "It is not!", "The tea is hot.", "Is it?"]
SCORES = ("quality", "reaction", "coherence", "fit")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return tiny_fitted_judges(tmp_path_factory.mktemp("judges"), TEXT)


@pytest.fixture(scope="module")
def judge(folders):
    return Judge(folders[1], CPU)


@pytest.fixture(scope="module")
def model(folders):
    return AutoModelForCausalLM.from_pretrained(folders[1]).eval()


def judged(judge, turns, **rest):
    return judge.turns([Conversation.of(turns, **rest)], [range(len(turns))])


def close(values):
    return pytest.approx(values, abs=5e-3, nan_ok=True)


@given(st.lists(st.tuples(IDS, SPANS.map(tuple)), max_size=5), st.integers(1, 40))
def test_packing_changes_no_probability_and_no_state(judge, model, passages, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "_CPU_TOKENS", size)
        patch.setattr(packing, "_BALANCED_WIDTH", size)
        found = judge._reader.read(passages)
    for context, spans in passages:
        ids = context
        for (line, tag), reading in zip(spans, found[context, spans], strict=True):
            start, ids = len(ids), ids + line + tag
            with torch.no_grad():
                plain = model(torch.tensor([ids]), output_hidden_states=True)
            expected = plain.logits[0, start - 1 :].log_softmax(1)[range(len(line)), line]
            assert reading.log_probs == pytest.approx(expected.numpy(), abs=1e-3)
            last = torch.rms_norm(plain.hidden_states[1][0, -1], [16])
            assert reading.states[-1] == close(last.numpy())


def test_quality_never_sees_the_future_and_reaction_does(judge):
    whole, other = judged(judge, TURNS), judged(judge, [*TURNS[:2], "Hot tea, hot tea."])
    assert other.quality[1] == close(whole.quality[1])
    assert other.reaction[1] != close(whole.reaction[1])
    assert np.isnan(whole.reaction).tolist() == [True, False, False, False, True]
    assert np.isnan(whole.fit).tolist() == [True, False, False, False, False]
    assert whole.fit[-1] == whole.quality[-1]
    assert np.isfinite(whole.features).all()


def test_a_reply_scores_as_it_does_in_a_log_of_any_length(judge):
    turns = [f"{TURNS[at % 5]} " * (at % 7 + 1) * 2 for at in range(40)]
    write = judge._reader.transcriber
    assert len(list(write.windows(list(map(write.line, turns))))) > 2
    logged = judged(judge, turns, system="Serve tea.")
    prompts = [Prompt(turns[:at], "Serve tea.") for at in range(1, 40)]
    found = judge.replies(prompts, [turns[1:]])
    assert found["quality"][0] == close(logged.quality[1:])
    assert found["coherence"][0] == close(logged.coherence[1:])
    assert judged(judge, turns).quality[-1] != close(logged.quality[-1])


def test_a_score_depends_on_no_other_conversation_or_place(judge):
    whole = judged(judge, TURNS)
    both = judge.turns([Conversation.of(TURNS[::-1]), Conversation.of(TURNS)], [[2], [3, 1]])
    for name in SCORES:
        assert getattr(both, name)[1:] == close(getattr(whole, name)[[3, 1]])


@contextmanager
def tokens_through(layer):
    counts = []
    with layer.register_forward_pre_hook(lambda _, given: counts.append(given[0].shape[1])):
        yield counts


def test_a_quick_reading_runs_each_token_once_and_stops_at_the_kept_layer(judge):
    write, layers = judge._reader.transcriber, judge._reader._model.base_model.layers
    text = write.context(write.line(""), list(map(write.line, TURNS)), 0, len(TURNS))
    with tokens_through(layers[0]) as first, tokens_through(layers[1]) as second:
        quick = judge.turns([Conversation.of(TURNS)], [range(len(TURNS))], quick=True)
    assert (first, second) == ([len(text)], [])
    assert np.isnan(quick.coherence).all()
    assert quick.reaction == close(judged(judge, TURNS).reaction)
    whole = features(read_turns(judge._reader, [Conversation.of(TURNS)], [range(1, 5)]))
    assert quick.quality[1:] == close(affine(whole.quick, judge._coefficients.quick)[:, 0])


def test_prompts_of_one_dialogue_and_their_replies_share_their_start(judge):
    prompts, said = [Prompt(TURNS[:3]), Prompt(TURNS[:4])], [["It is", "No"], ["Hot", "It is"]]
    with tokens_through(judge._reader._model.base_model.layers[0]) as counts:
        together = judge.replies(prompts, said)["quality"]
        apart = [judge.replies([p], [[row[at]]]) for row in said for at, p in enumerate(prompts)]
    assert counts[0] < sum(counts[2::2]) / 2
    assert together.ravel() == close([each["quality"].item() for each in apart])


def test_a_run_of_messages_is_answered_by_the_other_side(judge):
    said = [(USER, "Tea?"), (ASSISTANT, "It is."), (ASSISTANT, " "), (ASSISTANT, "Hot.")]
    messages = [Message(text, role) for role, text in [*said, (USER, "Not hot.")]]
    answered, left = (judge.turns([Conversation(m)], [[1, 2, 3]]) for m in (messages, messages[:4]))
    assert np.isnan(answered.reaction).tolist() == [False, True, False]
    assert np.isnan(left.reaction).all()
    assert np.isnan(left.fit).tolist() == [False, True, False]


def test_any_text_is_text_and_what_is_cut_is_counted(judge):
    write = judge._reader.transcriber
    assert write._tokeniser.pad_token_id not in write.line("<|end|>").ids
    long = write.line("It was" + " tea" * 50_000 + " not hot")
    assert long.text.startswith(" It was") and long.text.endswith(" not hot\n")
    prompts = [Prompt([]), Prompt(["🙂"]), Prompt(["hot " * 999]), Prompt(["a"], "🙂" * 999)]
    found = judge.replies(prompts, [["", "🙂", "Tea", "Tea"], ["Tea", "tea " * 999, "", ""]])
    assert np.isfinite([found["quality"], found["coherence"]]).all()
    assert found["cut"].tolist() == [[False, False, True, True], [False, True, True, True]]


def test_nothing_to_judge(judge):
    assert judge.replies([], [[], []])["quality"].shape == (2, 0)
    assert judge.replies([Prompt(["Tea?"])], [])["quality"].shape == (0, 1)
    width = judged(judge, TURNS).features.shape[1]
    assert judge.turns([], []).features.shape == (0, width)
    assert judged(judge, ["Tea?"]).features.shape == (1, width)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("no , i don ' t think so .\ntea ?", "No, I don't think so. Tea?"),
        ("Ref CS-88213-KQ, or YF86GE4J, or [number].", "Ref 123, or 123, or 123."),
        ("See https://a.example.org/p?q=1.", "See example.com."),
        ("A 12-year-old paid 14.99 at 10:30am on the 22nd, in 2024.", None),
    ],
)
def test_spacing_and_reference_numbers_change_nothing(text, read):
    assert typed(text) == (read or text)


def test_another_model_is_never_given_the_shipped_coefficients(tmp_path):
    other = Judge(tiny_judges(tmp_path, TEXT)[1], CPU)
    found = judged(other, TURNS)
    assert not other.fitted and np.isnan([found.quality, found.reaction]).all()
    assert np.isfinite(found.fit[1:]).all() and found.fit == close(found.coherence)
    assert Coefficients.find(Path(PINNED[DEFAULT_MODEL])).layer == 20


def test_the_signature_changes_with_the_coefficients(judge, folders, tmp_path):
    path = shutil.copytree(folders[1], tmp_path / "copy") / SHIPPED.name
    before, kept = Judge(str(path.parent), CPU).signature, Coefficients.load(path)
    replace(kept, after=2 * kept.after).save(path)
    assert Judge(str(path.parent), CPU).signature != before


def test_a_model_gets_its_start_token_if_it_has_one(tmp_path):
    folder = save_tiny_lm(tmp_path)
    assert Reader("", folder, CPU, None).transcriber.no_query[0] != 1
    tokeniser = AutoTokenizer.from_pretrained(folder, bos_token="<s>")
    tokeniser.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 1)]
    )
    tokeniser.save_pretrained(folder)
    assert Reader("", folder, CPU, None).transcriber.no_query[0] == 1


def test_large_logits_are_not_scored_in_bfloat16(tmp_path):
    folder, coarse = save_tiny_lm(tmp_path, kind="gpt2"), replace(CPU, bfloat16=True)
    assert "bfloat16" in Judge(str(folder), coarse).signature.split(",")
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.lm_head.weight.data[:, 0], model.transformer.ln_f.bias.data[0] = 1, -100
    model.save_pretrained(folder)
    exact, asked = (Judge(str(folder), each) for each in (CPU, coarse))
    assert asked.signature == exact.signature
    assert judged(asked, TURNS).coherence == close(judged(exact, TURNS).coherence)


@pytest.mark.skipif(linear._KIND not in ("AVX2", "AVX512"), reason="needs an x86 CPU")
def test_int8_moves_scores_a_little_and_no_other_judge_of_that_model(tmp_path, monkeypatch):
    monkeypatch.setattr(linear, "_KIND", "AVX2")
    wide = {"hidden_size": 64, "intermediate_size": 128, "initializer_range": 0.05}
    _, folder = tiny_fitted_judges(tmp_path, TEXT, **wide)
    exact, rounded = Judge(folder, CPU), Judge(folder, CPU, int8=True)
    before, found, after = (judged(each, TURNS).fit[1:] for each in (exact, rounded, exact))
    assert 0 < np.abs(found - before).max() < 0.2
    assert before.tolist() == after.tolist()
    assert ("int8" in rounded.signature.split(",")) > ("int8" in exact.signature.split(","))


def test_a_model_of_another_kind_is_refused(folders, tmp_path):
    for folder in (tmp_path, folders[0]):
        with pytest.raises(UserError, match="causal language model"):
            Judge(str(folder), CPU)
