"""Tiny judges with random weights, which need no network."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    BertConfig,
    BertModel,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

_SHAPE = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.5,
}


def tiny_judges(folder, text):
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
        ("causal", LlamaForCausalLM(LlamaConfig(vocab_size=size, **_SHAPE))),
    ):
        model.save_pretrained(folder / name)
        tokeniser.save_pretrained(folder / name)
    return str(folder / "encoder"), str(folder / "causal")
