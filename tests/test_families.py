"""The templates and architectures that people use, on tiny models. The templates are TRL's."""

import json
import re
from importlib.metadata import distribution
from unittest import mock

import pytest
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file
from test_causal import QUERIES, plain_log_probs, rows
from test_messages import FOLLOWING, assisted, pieces, stored
from tiny_lm import save_tiny_lm, start
from tokenizers import AddedToken, Regex, pre_tokenizers
from torch.testing import assert_close

from posterior_gan.chatbot import Chatbot
from posterior_gan.common.errors import UserError
from posterior_gan.judge.reader import Reader
from posterior_gan.judge.transcript import Span
from posterior_gan.networks.causal import scoring
from posterior_gan.networks.causal.codec import FIRST
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import CPU, Hardware
from posterior_gan.networks.rows import nll
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.vocabulary import END
from posterior_gan.training.learner import Learner

# As in OLMo 2, the roles are plain text, and a full stop is one token with the line break.
PLAIN_ROLES = (
    "{% for m in messages %}{{ '<|' + m.role + '|>\\n' + m.content }}"
    "{{ eos_token if m.role == 'assistant' else '' }}{{ '\\n' }}{% endfor %}"
    "{{ '<|assistant|>\\n' if add_generation_prompt else '' }}"
)
FAMILIES = [
    "qwen3",
    "smollm3",
    "llama3_2",
    "gemma3",
    "olmo3_instruct",
    "mistral_7b_v0_3",
    "phi4",
    "olmo2",
]
TURNS = ["Tea, please.", "Gladly!", "Where is it?", "Right here."]
SMALL = {"intermediate_size": 64, "num_key_value_heads": 2}


def family(folder, name):
    save_tiny_lm(folder, text=[".\n"] * 9, vocab_size=440)
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, bos_token="<s>")
    if name == "olmo2":
        tokeniser = merging_line_breaks(tokeniser)
        tokeniser.chat_template = PLAIN_ROLES
    else:
        file = distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")
        tokeniser.chat_template = file.read_text(encoding="utf-8")
        markers = re.findall(
            r"<\|\w+\|>|<\w+_of_turn>|</?think>|\[/?INST]", tokeniser.chat_template
        )
        tokeniser.add_tokens(
            [AddedToken(m, special="think" not in m) for m in sorted(set(markers))]
        )
    tokeniser.save_pretrained(folder)
    return folder


def merging_line_breaks(tokeniser):
    words = pre_tokenizers.Split(Regex(r" ?\w+| ?[^\s\w]+\n*|\s+"), "isolated")
    plain = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokeniser.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, plain])
    tokeniser = tokeniser.train_new_from_iterator(["\n".join(TURNS) + "\n"] * 9, 300)
    assert len(tokeniser(".\n")["input_ids"]) == 1
    return tokeniser


@pytest.mark.parametrize("name", FAMILIES)
def test_training_and_transformers_prompt_alike_and_a_reply_ends_as_usual(tmp_path, name):
    path = stored(tmp_path, [assisted(*TURNS, system="Be brief.")])
    model = start(family(tmp_path / "base", name), train=path, **FOLLOWING)
    model.save(tmp_path / "saved")
    tokeniser = transformers.AutoTokenizer.from_pretrained(tmp_path / "saved")
    end = json.loads((tmp_path / "saved/generation_config.json").read_bytes())["eos_token_id"]
    read, learnt = zip(*pieces(model, path), strict=True)
    assert "".join(learnt).replace(" ", "") == "Gladly!|Righthere.|"
    for count in (1, 3):
        messages = Prompt(TURNS[:count], "Be brief.").messages()
        ids = tokeniser.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
        assert model.codec.encode(TURNS[:count], "prompt", "Be brief.")[1:-1] == [
            FIRST + i for i in ids
        ]
        assert any(each.startswith(tokeniser.decode(ids)) for each in read)
        answered = [*messages, {"role": "assistant", "content": TURNS[count]}]
        text = tokeniser.apply_chat_template(answered, tokenize=False)
        assert TURNS[count] + tokeniser.decode([end]) in text
    assert model.network.never_said[end] == 0
    assert "strftime_now(" not in tokeniser.chat_template
    assert ("Jul" in text) == (name in ("llama3_2", "smollm3"))


def test_a_model_that_can_think_is_saved_not_to_and_a_users_think_is_text(tmp_path):
    model = start(family(tmp_path / "base", "qwen3"))
    model.save(tmp_path / "saved")
    tokeniser = transformers.AutoTokenizer.from_pretrained(tmp_path / "saved")
    options = {"add_generation_prompt": True, "tokenize": False}
    assert "</think>" in tokeniser.apply_chat_template(Prompt(["Hi"]).messages(), **options)
    turns = ["<think>Why?", "I </think> so.", "<think>"]
    ids = model.codec.encode(turns, "prompt")
    assert ids.count(FIRST + tokeniser.convert_tokens_to_ids("<think>")) == 1
    assert all(turn in model.codec.decode(ids) for turn in turns)


def test_the_tokeniser_of_a_saved_base_model_names_the_end_of_a_turn(tmp_path):
    model = start(save_tiny_lm(tmp_path / "base"))
    model.save(tmp_path / "saved")
    tokeniser = transformers.AutoTokenizer.from_pretrained(tmp_path / "saved")
    assert tokeniser("\n")["input_ids"] == [tokeniser.eos_token_id]
    assert (
        transformers.AutoConfig.from_pretrained(tmp_path / "saved").eos_token_id
        == model.codec.template.end
    )
    again = TrainedModel.load(tmp_path / "saved")
    assert again.codec.encode(["Hi</s>"], "prompt") == model.codec.encode(["Hi</s>"], "prompt")
    assert torch.equal(again.network.never_said, model.network.never_said)


def gemma3(vocab_size, **shape):
    kinds = ["sliding_attention", "full_attention"]
    text = (
        shape
        | SMALL
        | {"vocab_size": vocab_size, "head_dim": 8, "sliding_window": 16, "layer_types": kinds}
    )
    vision = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "image_size": 14,
        "patch_size": 14,
    }
    return transformers.Gemma3Config(text_config=text, vision_config=vision, mm_tokens_per_image=1)


def mistral(**shape):
    return transformers.MistralConfig(sliding_window=16, **SMALL, **shape)


def experts(**shape):
    routing = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
    return transformers.Qwen3MoeConfig(**routing, **SMALL, **shape)


@pytest.mark.parametrize("kind", [gemma3, mistral])
@pytest.mark.parametrize("kept", [2**31, 0])
def test_a_sliding_window_cuts_no_history_and_is_obeyed(tmp_path, padded, monkeypatch, kind, kept):
    monkeypatch.setattr(scoring, "_CPU_KEPT", kept)
    ours = start(save_tiny_lm(tmp_path, kind=kind))
    source = rows(ours, [["rain, " * 30, "Jam?", "Tea"]], "prompt")
    target = rows(ours, [["jam, tea " * 3]], "response")
    assert ours.codec.decode(source[0].tolist()).count("rain") == 30
    ids = ours.network.encode(source).tokens[0] + ours.network.target(target[0].tolist())[0]
    expected = plain_log_probs(ours.network.model, ids)[-target.shape[1] :]
    found = -nll(ours.network, source, target)[0]
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    weights = [each for each in ours.network.parameters() if each.requires_grad]
    gradients = (torch.autograd.grad(each.sum(), weights) for each in (found, expected))
    assert_close(*gradients, atol=1e-3, rtol=1e-3)
    with torch.no_grad():
        decoder = ours.network.start_decoding(ours.network.encode(source), 1, target[:, :-2])
        decoder.logits()
        decoder.append(target[:, -2])
        sampled = ours.network.log_probs(ours.network.encode(source), target, 1.0)
    assert_close(
        decoder.logits().log_softmax(1)[0, target[0, -1]], sampled[0, -1], atol=1e-4, rtol=1e-4
    )


def test_a_window_that_counts_along_the_row_is_refused(tmp_path):
    def neo(**shape):
        return transformers.GPTNeoConfig(
            attention_types=[[["global", "local"], 1]], num_layers=2, **shape
        )

    with pytest.raises(UserError, match="other probabilities"):
        start(save_tiny_lm(tmp_path, kind=neo))


@pytest.mark.parametrize("kind", [gemma3, experts])
def test_an_adapter_is_merged_into_what_is_saved(tmp_path, kind):
    ours = start(save_tiny_lm(tmp_path / "base", kind=kind), lora=2)
    source, target = rows(ours, QUERIES, "prompt"), rows(ours, [["Jam"]] * 3, "response")
    before, learner = nll(ours.network, source, target).detach(), Learner(ours.network, clip=1.0)
    for _ in range(3):
        learner.step(lambda: nll(ours.network, source, target).mean(), 0.01)
    ours.save(tmp_path / "saved")
    after = nll(TrainedModel.load(tmp_path / "saved").network, source, target)
    assert_close(after, nll(ours.network, source, target), atol=1e-3, rtol=1e-3)
    assert after.sum() < before.sum()
    assert isinstance(Chatbot(tmp_path / "saved").reply("Hi"), str)
    assert target[0, -1] == END


def test_bfloat16_rounds_nothing_that_is_saved(tmp_path):
    start(save_tiny_lm(tmp_path / "base"), lora=2).save(tmp_path / "generator")
    rounding = Hardware(CPU.device, bfloat16=True)
    TrainedModel.load(tmp_path / "generator", rounding, trains=True).save(tmp_path / "game")
    first, second = (load_file(tmp_path / name / "model.safetensors") for name in ("base", "game"))
    assert_close(first, second, atol=0, rtol=0)


def test_a_full_disk_at_save_is_a_message(tmp_path):
    ours = start(save_tiny_lm(tmp_path))
    full = SafetensorError("I/O error: No space left on device (os error 28)")
    with (
        mock.patch.object(ours.network.model, "save_pretrained", side_effect=full),
        pytest.raises(UserError, match=r"Cannot write .*No space left"),
    ):
        ours.save(tmp_path / "saved")


@torch.no_grad()
def test_a_judge_obeys_its_sliding_window(tmp_path, padded):
    reader = Reader("judge", save_tiny_lm(tmp_path, kind=mistral), CPU, None)
    passages = [(tuple(range(at, at + 40)), (Span((70, 71, 72)),)) for at in (5, 9)]
    found = reader.read(passages)
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    for context, spans in passages:
        expected = plain_log_probs(model, [*context, *spans[0].ids])[-3:]
        assert_close(found[context, spans][0].log_probs, expected.numpy(), atol=1e-4, rtol=1e-4)
