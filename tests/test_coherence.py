"""`coherence`: its formula, its batches, and tricks that must not fool it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from judges import tiny_judges
from transformers import AutoModelForCausalLM

from posterior_gan.common.errors import UserError
from posterior_gan.evaluation import coherence as module
from posterior_gan.evaluation.coherence import Coherence, _repeated, coherence
from posterior_gan.networks.hardware import CPU, choose_hardware
from posterior_gan.params import schema
from study.fooling import tricks

IDS = st.lists(st.integers(0, 9), min_size=1, max_size=6).map(tuple)
# Each is a query's turns, then the true reply.
DIALOGUES = """\
Have you seen my glasses? I can't read this letter without them.
They're on the kitchen table, next to the newspaper.

Good evening. Are you ready to order?
Almost. Is the fish fresh today?
It came in this morning, sir.
Then I'll have it grilled, with a green salad.

My tooth has been hurting since Monday, and I can hardly sleep.
You should see a dentist before it gets any worse.

When does the next train to Leeds leave?
At ten past four, from platform two.

How did the interview go?
Very well, I think. They offered me the job on the spot!
Congratulations! When do you start?

I want to return this jacket. The zip broke the first time I wore it.
I'm sorry about that. Do you still have the receipt?

Look at those clouds. I think it's going to pour.
We'd better take an umbrella, then.

Can you look after our cat next week? We are flying to Portugal.
Of course. How often should I feed her?

The printer is jammed again.
Did you try opening the back?
Yes, but I can't reach the paper.
Leave it, then. I'll call someone to repair it.

I'd like a room for two nights, please.
Certainly. Would you prefer a single or a double?

You look tired. Did you stay up late?
Yes, I was studying for my exam until three in the morning.

What shall we get Dad for his birthday?
He loves fishing, so how about a new rod?

Excuse me, is there a bank near here? I need to change some money.
There's one across the street, but it closes at five.

This cake is very good. Did you make it yourself?
Yes, it's my grandmother's recipe. Have another slice.

My car won't start.
Did you leave the lights on?
I might have. I came home in a hurry last night.
Then the battery is probably dead.

Do you play any instruments?
I took piano lessons as a child, but I've forgotten most of it."""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return tiny_judges(tmp_path_factory.mktemp("judges"), " is the tea hot it was not")


@pytest.fixture(scope="module")
def model(folders):
    return AutoModelForCausalLM.from_pretrained(folders[1]).eval()


@pytest.fixture(scope="module")
def judge(folders):
    return Coherence(folders[1], CPU)


def test_the_formula():
    in_context, alone = -np.array([1, 1, 14, 2, 1]), -np.array([2, 9, 1, 2.5, 3])
    found = coherence(in_context, alone, np.arange(5) == 4, 9)
    assert found == pytest.approx((1 + 4 - 4 + 0.5 - 0.3 * 10) / 3)


@pytest.mark.parametrize(
    ("response", "paid"),
    [
        (" No, it was not hot", " No, hot"),
        (" IS THE KETTLE, STILL HOT? No", " ? No"),
        (" tea tea is tea tea is hot", " tea tea is hot"),
        (" the tea is not", " the tea is not"),
    ],
)
def test_what_came_before_earns_nothing(judge, response, paid):
    query, said = map(judge._encode, ("Is the kettle still hot? So it was not.", response))
    kept = said.spans[~_repeated(query, said)]
    assert "".join(response[start:end] for start, end in kept) == paid


@given(st.dictionaries(IDS, st.sets(IDS, min_size=1, max_size=4), max_size=4), st.integers(1, 30))
def test_batching_changes_no_probability(judge, model, wanted, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_BATCH", size)
        found = judge._log_probs(wanted)
    assert set(found) == {(prefix, each) for prefix in wanted for each in wanted[prefix]}
    for (prefix, each), values in found.items():
        with torch.no_grad():
            logits = model(torch.tensor([prefix + each])).logits[0, len(prefix) - 1 : -1]
        assert values == pytest.approx(
            logits.log_softmax(1)[range(len(each)), each].numpy(), abs=1e-4
        )


def test_a_query_runs_once_for_all_rows(judge, monkeypatch):
    run, packs = module.log_probs, []
    monkeypatch.setattr(
        module, "log_probs", lambda model, pack: packs.append(pack) or run(model, pack)
    )
    queries, rows = [["Is it hot"], ["It was", "Not tea"]], [["It is", "No"], ["Hot", "It is"]]
    together = judge.score_rows(queries, rows)
    assert [len(continuations) for _, continuations in packs[0]] == [2, 3, 2]
    assert together == pytest.approx(
        np.array([judge.score(queries, row) for row in rows]), abs=1e-4
    )


def test_tokenised_and_typed_text_score_alike(judge):
    typed = judge.score([["Isn't it hot?"]], ["No, I don't think so. Tea?"])
    assert judge.score([["is n't it  hot ?"]], ["no , i don ' t think so .\ntea ?"]) == typed


def test_any_text_is_text(judge):
    assert judge._tokeniser.pad_token_id not in judge._encode("<|end|>").ids
    queries, said = [[], ["🙂"], ["hot " * 50_000]], ["", "🙂", "tea " * 50_000]
    assert np.isfinite(judge.score(queries, said)).all()
    assert judge.score([], []).shape == (0,)


def test_a_model_of_another_kind_is_refused(folders, tmp_path):
    for folder in (tmp_path, folders[0]):
        with pytest.raises(UserError, match="causal language model"):
            Coherence(str(folder), CPU)


@pytest.mark.slow
def test_no_trick_scores_as_true_replies_do():
    dialogues = [each.split("\n") for each in DIALOGUES.split("\n\n")]
    queries, true = [each[:-1] for each in dialogues], [each[-1] for each in dialogues]
    rows = tricks(queries, true)
    real = Coherence(schema.Coherence().model, choose_hardware("auto", "auto"))
    means = dict(zip(rows, real.score_rows(queries, list(rows.values())).mean(1), strict=True))
    true_mean = means.pop("true")
    assert max(means.values()) < true_mean - 0.5, means
    assert abs(means["echo"]) < 0.1
