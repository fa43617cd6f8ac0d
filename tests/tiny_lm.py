"""Causal models with random weights, and tokenisers made on the spot."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from toys import PARAMS, changed
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig, PreTrainedTokenizerFast

from posterior_gan.networks.card import Card
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import CPU

_TEXT = (
    "A: Tea, please. B: Gladly! Where is it? Right here. System: user assistant system jam rain\n"
)
_ROLES = "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>\n{% endfor %}"
_ASK = "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
TEMPLATES = {
    "none": None,
    "adds a system message": "{% if messages[0].role != 'system' %}<s>system\nBe kind.</s>\n"
    "{% endif %}" + _ROLES + _ASK,
    "user first": "{% if messages[0].role != 'user' %}{{ raise_exception('no') }}{% endif %}"
    "{% for m in messages %}{{ '[U] ' + m.content + ' [A]' if m.role == 'user' "
    "else ' ' + m.content + '</s>' }}{% endfor %}",
}


def save_tiny_lm(folder, template="none", kind="llama", text=(), **shape):
    """As in SmolLM2, the first ids are real markers, and padding is the end marker."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["</s>", "<s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([_TEXT, "\n\n", *text], trainer)
    tokeniser = PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="</s>", pad_token="</s>"
    )
    tokeniser.chat_template = TEMPLATES[template]
    tokeniser.save_pretrained(folder)

    shape = {
        "vocab_size": len(tokeniser) + 3,
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "initializer_range": 0.2,
        "bos_token_id": 1,
        "eos_token_id": 0,
    } | shape
    if kind == "llama":
        config = LlamaConfig(intermediate_size=64, num_key_value_heads=2, **shape)
    else:
        config = GPT2Config(**shape) if kind == "gpt2" else kind(**shape)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def start(folder, role="generator", lora=None, hardware=CPU, trains=True, train=None, **card):
    """The model as the `pretrain` stage begins with it."""
    shape = changed(PARAMS.lm.model, name=str(folder), revision=None, lora=lora)
    usual = Card.of(changed(PARAMS, preset="lm"), role, "")
    limits = {"max_query": 64, "max_response": 12, "max_future": 32, "shape": shape}
    generator = None if role == "generator" else folder
    return TrainedModel.new(changed(usual, **limits | card), hardware, generator, trains, train)
