"""What a pretrained model learns of a conversation, and what it is prompted with."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from imports import ROOT
from tiny_lm import save_tiny_lm, start
from toys import PARAMS

from posterior_gan.chatbot import Chatbot
from posterior_gan.corpus.cutting import cut_triples
from posterior_gan.corpus.own import read_file
from posterior_gan.corpus.own.table import Reading
from posterior_gan.networks.causal.codec import FIRST
from posterior_gan.networks.rows import nll
from posterior_gan.text.conversation import Conversation, Message, Prompt
from posterior_gan.text.triples import read_prompts, write_triples
from posterior_gan.text.vocabulary import END
from posterior_gan.training.batches import batch_size

FOLLOWING = {"max_query": 0, "max_response": 0}


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    return save_tiny_lm(tmp_path_factory.mktemp("chat"), "adds a system message")


def stored(folder, conversations):
    found = cut_triples(conversations, str, PARAMS.lm.triples)
    triples = [each for unit in found.units.values() for each in unit]
    write_triples(triples, found.conversations, folder / "train.parquet")
    return folder / "train.parquet"


def assisted(*turns, system=""):
    return Conversation(
        [Message(t, ("user", "assistant")[at % 2]) for at, t in enumerate(turns)], system
    )


def pieces(model, path):
    """Each example as the model reads it, and the text that has a loss, with | for an end."""
    examples, template = model.codec.read_examples(path), model.codec.template
    for row in np.arange(len(examples))[:, None]:
        source, target = (
            torch.from_numpy(each.padded(row)) for each in (examples.prompt, examples.response)
        )
        ids = model.network.encode(source).tokens[0] + model.network.target(target[0].tolist())[0]
        learnt = target[nll(model.network, source, target) > 0].tolist()
        text = "".join(
            template.tokeniser.decode([i - FIRST]) if i >= FIRST else "|" for i in learnt
        )
        yield template.tokeniser.decode(ids), text


def test_inspect_shows_what_the_loss_covers(chat_model, tmp_path, cli):
    chats = [
        [("assistant", "Welcome!"), ("user", "Lamp?"), ("assistant", "New bulb."), ("user", "Ta")],
        [
            ("customer", "Tap?"),
            ("bot", "One moment."),
            ("agent", "Washer."),
            ("customer", "And?"),
            ("agent", "Done."),
        ],
        [
            ("system", "Be terse."),
            ("user", "Boat?"),
            ("assistant", "No idea.", 0),
            ("user", "Rude."),
            ("assistant", "At ten."),
        ],
        [
            ("user", "Mail?"),
            ("assistant", "To a@b.org."),
            ("user", "Who?"),
            ("assistant", "Hm.", 0),
            ("user", "Eh?"),
            ("assistant", "Us."),
        ],
    ]
    keys = ("role", "content", "weight")
    rows = ({"messages": [dict(zip(keys, each, strict=False)) for each in chat]} for chat in chats)
    file = tmp_path / "chats.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))
    shown = json.loads(cli("inspect", file, "--json").out)["conversations"]

    read = read_file(file, Reading(PARAMS.own, Counter()), 2)
    path = stored(tmp_path, [each.masked() for each in read])
    model = start(chat_model, train=path, **FOLLOWING)
    found = list(pieces(model, path))
    assert [text for _, text in found] == [
        "New bulb.|",
        "One moment.\nWasher.|Done.|",
        "At ten.|",
        "To [email].|Us.|",
    ]
    for (whole, text), conversation in zip(found, shown, strict=True):
        messages = conversation["messages"]
        assert text == "".join(f"{each['content']}|" for each in messages if each["learn"])
        rendered = model.codec.template.tokeniser.apply_chat_template(messages, tokenize=False)
        assert rendered.startswith(whole)


def test_between_people_both_sides_are_learnt_in_one_pass(chat_model, tmp_path):
    path = stored(tmp_path, [Conversation.of("012345"), Conversation.of("6789", "abca")])
    found = [text for _, text in pieces(start(chat_model, train=path, **FOLLOWING), path)]
    assert found == ["1|2|3|4|5|", "7|8|", "9|"]
    assert read_prompts(path)[-1] == Prompt(["6", "7\n8"])


@given(st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.booleans()), min_size=1))
def test_a_prompt_gives_each_message_the_role_of_its_speaker(said):
    messages = [Message(f"{role}{at}", role, learn=learn) for at, (role, learn) in enumerate(said)]
    conversation = Conversation([*messages, Message("reply", "assistant")], "system")
    for each in conversation.prompt(len(messages)).messages():
        assert all(line.startswith(each["role"]) for line in each["content"].split("\n"))
    learnt = [
        line
        for each in conversation.in_turns().messages
        if each.learn
        for line in each.content.split("\n")
    ]
    assert learnt == [each.content for each in conversation.messages if each.learn]


def test_long_answers_are_learnt_whole_with_their_line_breaks_and_all_before_them(tmp_path):
    answer = "Step one.\nStep two, " + "jam " * 400 + "done."
    chats = [assisted(f"Tea {n}?", answer, "And?", answer, system="Be kind.") for n in range(3)]
    path = stored(tmp_path, chats)
    model = start(save_tiny_lm(tmp_path / "base"), train=path, **FOLLOWING)
    whole, text = next(pieces(model, path))
    assert whole.startswith("System: Be kind.</s>A: Tea 0?</s>B: Step one.\nStep")
    assert text == f" {answer}|" * 2
    assert model.codec.cuts(path) == (6, 0, 0)
    model.save(tmp_path / "saved")
    settings = json.loads((tmp_path / "saved/generation_config.json").read_bytes())
    assert settings["max_new_tokens"] > len(model.codec.encode([answer], "response")) > 400
    triples = model.codec.read_triples(path)
    assert "Be kind." in model.codec.decode(triples.prompt.padded(np.array([1]))[0])
    assert (batch_size(triples, 6, 1500), batch_size(triples, 6, None)) == (2, 6)


def test_what_passes_the_context_is_cut_counted_and_has_no_end(tmp_path):
    turns = [f"Turn {n}" for n in range(199)] + ["jam " * 3000]
    path = stored(tmp_path, [assisted(*turns)])
    folder = save_tiny_lm(tmp_path / "base", max_position_embeddings=700)
    model = start(folder, train=path, **FOLLOWING)
    found, cuts = list(pieces(model, path)), model.codec.cuts(path)
    assert max(len(model.codec.template.tokeniser(whole)["input_ids"]) for whole, _ in found) <= 700
    learnt = "".join(text for _, text in found).split("|")
    assert learnt[:-1] == [f" {turn}" for turn in turns[1:-1:2]]
    assert set(learnt[-1].split()) == {"jam"}
    assert END not in model.codec.read(path, "response").padded(np.array([99]))
    assert cuts.cut_responses == 1 < cuts.cut_prompts < cuts.responses == 100


@pytest.mark.parametrize("name", ["base", "chat"])
def test_a_released_folder_of_format_2_gives_the_same_replies(name):
    folder = ROOT / "tests/released" / f"lm_{name}"
    conversations, replies = zip(*json.loads((folder / "replies.txt").read_bytes()), strict=True)
    assert Chatbot(folder).replies(conversations) == list(replies)
    assert len(set(replies)) > 3


def test_the_library_leaves_its_callers_process_alone(chat_model):
    script = f"""
import os, torch
state = lambda: (dict(os.environ), torch.get_num_threads(), torch.backends.cudnn.allow_tf32,
                 (torch.tensor(1e-39) * 1).item())
from posterior_gan.chatbot import Chatbot
from posterior_gan.trl import future_reward
import posterior_gan.networks.causal.files, transformers.models.llama.modeling_llama
before = state()
Chatbot({str(chat_model)!r}, device="auto", max_tokens=2).reply("Hi")
future_reward({str(chat_model)!r})(["Hi"], [["Hello"]])
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
