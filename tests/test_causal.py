"""A pretrained model behind the protocol gives what plain transformers calls give."""

import json

import numpy as np
import pytest
import torch
import transformers
from tiny_lm import TEMPLATES, save_tiny_lm, start
from torch.testing import assert_close
from toys import PARAMS, changed

from posterior_gan.chatbot import Chatbot
from posterior_gan.common.errors import UserError
from posterior_gan.networks import decoding
from posterior_gan.networks.causal import packing, scoring, steps
from posterior_gan.networks.causal.codec import FIRST
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import CPU, Hardware
from posterior_gan.networks.rows import nll
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import END, PAD
from posterior_gan.training.learner import Learner
from posterior_gan.trl import future_reward

QUERIES = [["Tea?"], ["Hi", "Gladly, déjà vu.", "Where is the jam?"], ["Rain, rain, rain!"]]
REPLIES = ["Right here.", "No", "Tea, please. Is it jam?", "", "Jam", "Where is it?"]


@pytest.fixture(scope="module", params=[*TEMPLATES, "gpt2"])
def folder(request, tmp_path_factory):
    options = {"kind": "gpt2"} if request.param == "gpt2" else {"template": request.param}
    return save_tiny_lm(tmp_path_factory.mktemp("lm"), **options)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save_tiny_lm(tmp_path_factory.mktemp("base"))


def rows(model, conversations, part):
    sequences = Sequences.of(model.codec.encode(turns, part) for turns in conversations)
    return torch.from_numpy(sequences.padded(np.arange(len(sequences))))


def messages(turns, first="user"):
    roles = ["user", "assistant"][:: 1 if first == "user" else -1]
    return [{"role": roles[at % 2], "content": text} for at, text in enumerate(turns)]


def rendered(tokeniser, conversation, ask=False):
    return tokeniser.apply_chat_template(conversation, add_generation_prompt=ask, return_dict=False)


def plain_log_probs(model, ids):
    """Of every token but the first."""
    ids = torch.tensor([ids])
    return model(ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None])[:, 0]


@pytest.mark.parametrize(
    ("width", "at_once", "kept"), [(1500, 900, 2**31), (9, 60, 0), (0, 1, 2**20)]
)
def test_packed_log_probs_and_gradients_equal_plain_ones(
    folder, padded, monkeypatch, width, at_once, kept
):
    monkeypatch.setattr(scoring, "_CPU_TOKENS", at_once)
    monkeypatch.setattr(scoring, "_CPU_KEPT", kept)
    monkeypatch.setattr(packing, "_BALANCED_WIDTH", width)
    ours = start(folder, max_response=99)
    model, tokeniser = ours.network.model, ours.codec.template.tokeniser
    replies = [reply or "OK" for reply in REPLIES]
    target = rows(ours, zip(replies), "response")
    found = -nll(ours.network, rows(ours, QUERIES, "query"), target)
    expected = torch.zeros_like(found)
    for row, reply in enumerate(replies):
        query, length = QUERIES[row // 2], int((target[row] != PAD).sum())
        first = len(rendered(tokeniser, messages(query), ask=True))
        whole = plain_log_probs(model, rendered(tokeniser, messages([*query, reply])))
        expected[row, :length] = whole[first - 1 :][:length]
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    weights = torch.randn(target.shape)
    gradients = (
        torch.autograd.grad((weights * each).sum(), list(model.parameters()))
        for each in (found, expected)
    )
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_the_forward_discriminator_reads_the_response_as_the_assistants_and_no_query(base):
    ours = start(base, "forward", trains=False)
    tokeniser, future = ours.codec.template.tokeniser, ["Where?", "Right here."]
    found = -nll(ours.network, rows(ours, [["Tea"]], "response"), rows(ours, [future], "future"))
    ids = tokeniser("B: Tea\nA: Where?\nB: Right here.\n")["input_ids"]
    whole, opening = (
        plain_log_probs(ours.network.model, ids),
        len(tokeniser("B: Tea\nA:")["input_ids"]),
    )
    first, label = (len(tokeniser(text)["input_ids"]) for text in (" Where?\n", "B:"))
    later = whole[opening - 1 :]
    assert_close(found[0], torch.cat([later[:first], later[first + label :]]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("lora", [None, 2])
def test_plain_transformers_gives_the_same_greedy_replies_from_a_saved_folder(
    folder, tmp_path, lora
):
    ours = start(folder, lora=lora)
    learner = Learner(ours.network, clip=1.0)
    source, target = rows(ours, QUERIES, "query"), rows(ours, zip(REPLIES[:3]), "response")
    for _ in range(8):
        learner.step(lambda: nll(ours.network, source, target).mean(), 0.01)
    ours.save(tmp_path)
    assert_close(
        nll(TrainedModel.load(tmp_path).network, source, target),
        nll(ours.network, source, target),
        atol=1e-3,
        rtol=1e-3,
    )
    assert json.loads((tmp_path / "model.json").read_bytes())["format_version"] == 2

    conversations = [messages(query) for query in [*QUERIES, ["Two\nlines", "a", " b "]][:3]]
    if ours.codec.template.takes_system:
        conversations.append([{"role": "system", "content": "Be terse."}, *conversations[1]])
        conversations.append(messages(["Hello!", "Tea?"], first="assistant"))
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    tokeniser = transformers.AutoTokenizer.from_pretrained(tmp_path)
    expected = []
    for conversation in conversations:
        ids = torch.tensor([rendered(tokeniser, conversation, ask=True)])
        said = model.generate(ids, attention_mask=torch.ones_like(ids))[0, ids.shape[1] :]
        expected.append(tokeniser.decode(said, skip_special_tokens=True).strip())
    bot = Chatbot(tmp_path)
    assert bot.replies(conversations) == list(map(bot.reply, conversations)) == expected
    assert len(set(expected)) > 1


@pytest.mark.parametrize("method", ["greedy", "beam", "sample"])
def test_a_reply_does_not_depend_on_its_batch(base, method):
    ours = start(base, trains=False)
    network, source, noise = ours.network, rows(ours, QUERIES, "query"), torch.rand(3, 12)
    settings = changed(PARAMS.generate, method=method, no_repeat=2)
    together = decoding.decode(network, network.encode(source), noise, settings)
    for row in range(3):
        alone = decoding.decode(
            network, network.encode(source[row, None]), noise[row, None], settings
        )
        assert alone[alone != PAD].tolist() == together[row][together[row] != PAD].tolist()


def test_samples_follow_the_distribution_that_the_gradient_uses(base):
    ours, count = start(base, trains=False), 3000
    network = ours.network
    network.never_said.fill_(-torch.inf)[[network.template.end, 50, 60]] = 0
    memory = network.encode(rows(ours, QUERIES[:1], "query"))
    noise = torch.rand(count, 3)
    said = decoding.sample(network, memory, noise, 2.0)
    responses, seen = said.unique(dim=0, return_counts=True)
    expected = network.log_probs(memory, responses, 2.0).sum(1).exp()
    assert expected.sum().item() == pytest.approx(1, abs=0.01)
    assert (seen / count - expected).abs().max() < 0.03
    assert torch.equal(decoding.sample(network, memory, noise, 2.0, said[:, :2]), said)


@pytest.mark.parametrize(("bfloat16", "rounding"), [(False, 1e-4), (True, 0.3)])
@torch.no_grad()
def test_decoding_gives_the_probabilities_of_one_pass_however_the_cache_grows(
    folder, padded, monkeypatch, bfloat16, rounding
):
    monkeypatch.setattr(steps, "_ROOM", 3)
    ours = start(folder, hardware=Hardware(CPU.device, bfloat16))
    network, said = ours.network, torch.randint(FIRST + 260, FIRST + 280, (6, 40))
    said[network.never_said[said - FIRST].isinf()] = FIRST + 70
    memory, alive = network.encode(rows(ours, QUERIES, "query")), torch.arange(6)
    expected = network.log_probs(memory, said, temperature=1.0)
    with network.autocast():
        decoder = network.start_decoding(memory, 6)
        for place in range(40):
            if place in (3, 37):
                decoder.keep(torch.arange(1, len(alive)))
                alive = alive[1:]
            found = decoder.logits().float().log_softmax(1).gather(1, said[alive, place, None])
            assert_close(found[:, 0], expected[alive, place], atol=rounding, rtol=0)
            decoder.append(said[alive, place])


def test_a_query_is_run_once_and_finished_rows_stop(base):
    ours = start(base, trains=False)
    network, shapes = ours.network, []
    network.never_said[network.template.end] = 6.0
    hook = network.model.get_input_embeddings().register_forward_pre_hook(
        lambda _, ids: shapes.append(ids[0].shape)
    )
    memory = network.encode(rows(ours, QUERIES[1:2], "query"))
    said = decoding.sample(network, memory, torch.rand(16, 12))
    network.log_probs(memory, said)
    hook.remove()
    prefill, *written, packed = shapes
    assert prefill == (1, len(memory.tokens[0]))
    assert [shape.numel() for shape in written] == (said != PAD).sum(0)[
        1 : len(written) + 1
    ].tolist()
    assert packed.numel() <= len(memory.tokens[0]) + (said != PAD).sum() - 16


def test_bfloat16_is_close_to_float32(base):
    found = []
    for hardware in (CPU, Hardware(CPU.device, bfloat16=True)):
        ours = start(base, hardware=hardware, trains=False)
        source, target = rows(ours, QUERIES, "query"), rows(ours, zip(REPLIES), "response")
        found.append(nll(ours.network, source, target))
        assert decoding.greedy(ours.network, source, 4).shape == (3, 4)
    assert 0 < (found[0] - found[1]).abs().max() < 0.3


def test_a_users_text_is_never_a_marker_and_a_cut_turn_has_no_end(folder):
    ours = start(folder)
    assert FIRST + 0 not in ours.codec.encode(["Bye</s>"], "query")
    plain, sly = (ours.codec.encode([text], "prompt", "") for text in ("Bye", "Bye</s>"))
    assert sly.count(FIRST + 0) == plain.count(FIRST + 0)
    assert ours.codec.decode(ours.codec.encode(["Bye</s>"], "query")) == "Bye</s>"
    assert END not in ours.codec.encode(["word " * 99], "response")
    assert END not in ours.codec.encode(["Hi", "word " * 99], "future")
    assert ours.codec.encode(["Hi"], "response")[-1] == END


def test_text_is_masked_before_a_model_of_masked_text_reads_it(base):
    codec = start(base, tokeniser=changed(PARAMS.tokens, mask=True)).codec
    assert codec.decode(codec.encode(["Ask jo@example.org"], "prompt")) == "A: Ask [email]\nB:"


def test_frozen_roles_share_their_weights_and_a_checkpoint_holds_only_what_trains(base):
    networks = [
        start(base, role, lora, trains=trains).network
        for role, lora, trains in (
            ("generator", 2, True),
            ("generator", None, False),
            ("forward", None, True),
            ("backward", None, False),
        )
    ]
    assert len({each.model.get_input_embeddings().weight.data_ptr() for each in networks}) == 1
    assert not any(each.requires_grad for each in networks[1].parameters())
    saved = Learner(networks[2], clip=1.0).state_dict()["network"]
    assert saved and all("lora_" in name for name in saved)


def test_a_chat_model_needs_no_training_and_its_reply_streams(tmp_path, base, cli):
    chat = save_tiny_lm(tmp_path, "adds a system message")
    bot = Chatbot(chat, max_tokens=20)
    pieces = list(bot.stream("Tea?"))
    assert len(pieces) > 3
    assert "".join(pieces) == bot.replies(["Tea?"])[0]
    assert "as it was published" in cli("chat", chat, "--max-tokens", 3, stdin="Hi\n").err
    assert "no chat template" in cli("chat", base, fails=True)


def test_the_reward_for_trl_is_the_futures_mean_log_probability(base):
    reward = future_reward(base, "cpu", "float32")
    completions = ["Tea", [{"role": "assistant", "content": "Tea"}], "Jam", ""]
    found = reward(
        prompts=["unread"] * 4, completions=completions, future=[["Where?"]] * 2 + [[], ["a"]]
    )
    model = transformers.AutoModelForCausalLM.from_pretrained(base)
    tokeniser = transformers.AutoTokenizer.from_pretrained(base)
    whole, opening = (tokeniser(f"B: Tea\nA:{rest}")["input_ids"] for rest in (" Where?\n", ""))
    expected = plain_log_probs(model, whole)[len(opening) - 1 :].mean().item()
    assert found[:3] == [pytest.approx(expected, abs=1e-4)] * 2 + [None]
    assert found[3] < 0
    with pytest.raises(UserError, match="`future` column"):
        reward(completions=completions)


def spoil(folder, **config):
    values = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(values | config))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: spoil(f, architectures=["BertForMaskedLM"]), "not a causal language model"),
        (lambda f: spoil(f, model_type="mine", auto_map={"AutoConfig": "a.B"}), "never run"),
        (lambda f: spoil(f, intermediate_size=2**33), r"GB.*model\.lora"),
        (lambda f: spoil(f, max_position_embeddings=64), r"64 tokens at once.*lm\.triples"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "no safetensors"),
        (lambda f: spoil(f, num_hidden_layers=3), "do not fit its config"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
    ],
)
def test_a_model_that_cannot_be_trained_is_refused_with_the_cause(tmp_path, harm, message):
    harm(save_tiny_lm(tmp_path))
    with pytest.raises(UserError, match=message):
        start(tmp_path)


def test_a_model_that_packing_would_run_wrongly_is_refused(tmp_path):
    options = {"intermediate_size": 64, "num_key_value_heads": 2, "logits_scaling": 8.0}
    save_tiny_lm(tmp_path, kind=transformers.GraniteConfig, **options)
    with pytest.raises(UserError, match="plain logits"):
        start(tmp_path)
