"""Tiny judges with random weights, which need no network."""

from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    BertConfig,
    BertModel,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

from posterior_gan.judge.coefficients import SHIPPED, Coefficients
from posterior_gan.judge.features import features
from posterior_gan.judge.reader import Reader
from posterior_gan.judge.turns import read_turns
from posterior_gan.networks.hardware import CPU
from posterior_gan.text.conversation import Conversation

_SHAPE = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.5,
}


def tiny_judges(folder, text, **shape):
    """The folders of a sentence encoder and a language model, whose vocabulary fits `text`."""
    tokens = Tokenizer(models.BPE())
    tokens.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokens.decoder = decoders.ByteLevel()
    tokeniser = PreTrainedTokenizerFast(tokenizer_object=tokens, pad_token="<|end|>")
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokeniser = tokeniser.train_new_from_iterator([text], 500, initial_alphabet=alphabet)
    torch.manual_seed(0)
    size = len(tokeniser)
    for name, model in (
        ("encoder", BertModel(BertConfig(vocab_size=size, **_SHAPE))),
        ("causal", LlamaForCausalLM(LlamaConfig(vocab_size=size, **_SHAPE | shape))),
    ):
        model.save_pretrained(folder / name)
        tokeniser.save_pretrained(folder / name)
    return str(folder / "encoder"), str(folder / "causal")


def tiny_fitted_judges(folder, text, **shape):
    """The same, with random coefficients in the language model's folder, so that it is `fitted`."""
    encoder, causal = tiny_judges(folder, text, **shape)
    reader = Reader(causal, Path(causal), CPU, 1)
    turns = read_turns(reader, [Conversation.of(["Tea?", "Yes.", "Here."])], [[1]])
    draw = np.random.default_rng(0)
    given = (found := features(turns)).before, found.quick, found.after
    maps = (draw.normal(0, 0.1, (each.shape[1] + 1, 8)) for each in given)
    Coefficients("", 1, 0.0, *maps).save(Path(causal) / SHIPPED.name)
    return encoder, causal
