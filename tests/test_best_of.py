"""The judge as a chooser of replies, and as a reward for TRL."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from judges import tiny_fitted_judges, tiny_judges
from projects import run_stage, set_params
from tiny_lm import save_tiny_lm

from posterior_gan.chatbot import Chatbot
from posterior_gan.common.errors import UserError
from posterior_gan.judge.model import Judge
from posterior_gan.networks.hardware import CPU
from posterior_gan.params import load_params
from posterior_gan.text.conversation import Prompt
from posterior_gan.trl import quality_reward

PROMPTS = [Prompt(["Tea?"], "Be brief."), Prompt(["Hi", "Gladly.", "Where is the jam?"])]
CHATS = [each.messages() for each in PROMPTS]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return tiny_fitted_judges(tmp_path_factory.mktemp("judge"), "Tea, jam and rain.")[1]


def test_the_reply_is_the_judges_best_and_the_greedy_one_competes(judge, tmp_path):
    model = save_tiny_lm(tmp_path, "adds a system message")
    bot = Chatbot(model, max_tokens=6, best_of=5, judge=judge)
    with mock.patch.object(Judge, "replies", autospec=True, side_effect=Judge.replies) as asked:
        best = bot.replies(CHATS)
    _, prompts, rows = asked.call_args.args
    assert (prompts, rows[0]) == (PROMPTS, Chatbot(model, max_tokens=6).replies(CHATS))
    assert len({row[0] for row in rows}) == 5
    winners = Judge(judge, CPU).replies(PROMPTS, rows)["quality"].argmax(0)
    assert best == [rows[row][at] for at, row in enumerate(winners)] != rows[0]
    assert list(Chatbot(model, max_tokens=6, best_of=5, judge=judge).stream(CHATS[0])) == best[:1]


def test_a_metric_that_chose_the_replies_does_not_decide_for_them(judge, project, cli):
    file, changes = "data/responses/seq2seq/responses.parquet", {"run": ["seq2seq"]}
    greedy = pd.read_parquet(file)["response"]
    set_params(project, changes | {"generate.best_of": 4, "coherence.model": judge})
    assert load_params().headline[0] == "judge_reference"
    for stage in ("generate", "evaluate"):
        run_stage(project, stage, "seq2seq")
    for stage in ("scatter", "report"):
        run_stage(project, stage)
    assert (pd.read_parquet(file)["response"] != greedy).any()
    assert "quality and coherence do not count" in cli("results").out


def test_the_reward_is_quality_and_an_empty_completion_has_one_too(judge):
    replies = ["Jam.", "", "Tea, please.", "Rain."]
    completions = [[{"role": "assistant", "content": each}] for each in replies]
    found = quality_reward(judge, "cpu", "float32")(
        prompts=[CHATS[0], CHATS[0], CHATS[1], CHATS[1]], completions=completions, future=None
    )
    expected = Judge(judge, CPU).replies(PROMPTS, [replies[::2], replies[1::2]])["quality"]
    assert found == pytest.approx(expected.T.flatten(), abs=1e-4)
    assert np.isfinite(found).all()


def test_a_judge_with_no_quality_is_refused(tmp_path):
    with pytest.raises(UserError, match="`quality` was not fitted"):
        quality_reward(tiny_judges(tmp_path, "Tea.")[1], "cpu")
