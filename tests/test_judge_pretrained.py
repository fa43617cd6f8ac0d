"""The shipped judge, on text that it was not fitted to. It needs the pretrained models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from posterior_gan.judge.model import DEFAULT_MODEL, Judge
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.text.conversation import Conversation, Prompt
from study.fooling import tricks

pytestmark = pytest.mark.slow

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
def judge():
    return Judge(DEFAULT_MODEL, choose_hardware("auto", "auto"))


def test_no_trick_scores_as_true_replies_do(judge):
    dialogues = [each.split("\n") for each in DIALOGUES.split("\n\n")]
    queries, true = [each[:-1] for each in dialogues], [each[-1] for each in dialogues]
    rows = tricks(queries, true)
    found = judge.replies(list(map(Prompt, queries)), list(rows.values()))
    for name, margin in (("coherence", 0.5), ("quality", 0.2)):
        means = dict(zip(rows, found[name].mean(1), strict=True))
        true_mean = means.pop("true")
        assert max(means.values()) < true_mean - margin, (name, true_mean, means)


@pytest.mark.parametrize("quick", [True, False])
def test_every_right_answer_of_a_support_log_outranks_every_wrong_one(judge, quick):
    log = pd.read_csv(Path(__file__).parent / "fixtures" / "judge_support.csv")
    chats = [Conversation.of(rows.text) for _, rows in log.groupby("conversation", sort=False)]
    fit = judge.turns(chats, [range(1, len(each.messages), 2) for each in chats], quick).fit
    right = log[log.speaker == "agent"].conversation.str.startswith("right").to_numpy()
    assert np.max(fit[~right]) < np.min(fit[right])


def test_a_complaint_lowers_the_reaction_and_thanks_raise_it(judge):
    asked = ["When does the shop in Hull close?", "It closes at six."]
    answers = ["Thanks, I'll come by at five.", "That's wrong, and it isn't what I asked."]
    found = judge.turns([Conversation.of([*asked, each]) for each in answers], [[1], [1]])
    assert found.reaction[1] < 0 < found.reaction[0]
