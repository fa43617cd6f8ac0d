"""Joey NMT's model, loss and greedy search, without its data loading or logging: TASK PRECISION."""

import sys
from types import SimpleNamespace
from typing import Any

import torch
from joeynmt.model import build_model
from joeynmt.search import greedy
from joeynmt.vocabulary import Vocabulary
from torch import Tensor

from benchmarks import timing
from benchmarks.timing import BATCH, DECODING_BATCH, DEVICE, MOST_WORDS, REPLY_WORDS, WIDTH


def main(task: str, precision: str) -> None:
    names = {"unk": "<unk>", "pad": "<pad>", "bos": "<s>", "eos": "</s>", "sep": None}
    symbols = SimpleNamespace(
        lang_tags=[],
        **{f"{name}_token": token for name, token in names.items()},
        **{f"{name}_id": index for index, name in enumerate(names)},
    )
    vocabulary = Vocabulary(timing.lines("vocabulary"), symbols)
    part = {"type": "recurrent", "rnn_type": "lstm", "embeddings": {"embedding_dim": WIDTH}}
    encoder = part | {"hidden_size": WIDTH // 2, "bidirectional": True, "num_layers": 2}
    decoder = part | {"hidden_size": WIDTH, "num_layers": 4, "input_feeding": False}
    config = {"encoder": encoder, "decoder": decoder | {"attention": "bahdanau"}}
    model = build_model(config, vocabulary, vocabulary).to(DEVICE)
    model.loss_function = ("crossentropy", 0.0)
    cast: dict[str, Any] = {"device_type": DEVICE.type, "dtype": torch.bfloat16}
    cast["enabled"] = precision == "bfloat16"

    def ids(texts: list[str], start: bool = False) -> tuple[Tensor, Tensor]:
        rows, lengths, _ = vocabulary.sentences_to_ids([text.split() for text in texts], bos=start)
        return torch.tensor(rows, device=DEVICE), torch.tensor(lengths)

    def source(queries: list[str]) -> dict[str, Tensor]:
        words, lengths = ids(queries)
        return {
            "src": words,
            "src_length": lengths,
            "src_mask": (words != model.pad_index)[:, None],
        }

    pairs = list(zip(timing.lines("source"), timing.lines("target"), strict=True))
    optimiser = torch.optim.Adam(model.parameters(), 1e-4)

    def step(number: int) -> None:
        batch = sorted(pairs[number * BATCH :][:BATCH], key=lambda pair: -len(pair[0].split()))
        target, _ = ids([response for _, response in batch], start=True)
        with torch.autocast(**cast):
            loss, *_ = model(
                return_type="loss",
                trg_input=target[:, :-1],
                trg=target[:, 1:],
                trg_mask=(target[:, 1:] != model.pad_index)[:, None],
                **source([query for query, _ in batch]),
            )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimiser.step()

    ends, said = timing.TrueEnds(), [0]

    def end_on_time(_layer: object, _inputs: object, logits: Tensor) -> None:
        ends.force(logits[:, 0], model.eos_index, torch.arange(len(logits)), said[0])
        said[0] += 1

    @torch.no_grad()
    @torch.autocast(**cast)  # Around all steps, so that the weights are cast once.
    def decode(queries: list[str]) -> None:
        model.eval()
        words = 0
        least, most = (REPLY_WORDS, REPLY_WORDS) if task == "decoding" else (0, MOST_WORDS)
        for start in range(0, len(queries), DECODING_BATCH):
            batch, said[0] = source(queries[start : start + DECODING_BATCH][::-1]), 0
            states, last, *_ = model(return_type="encode", **batch)
            replies, *_ = greedy(
                batch["src_mask"], most, model, states, last, min_output_length=least, autocast=cast
            )
            words += int(((replies == model.eos_index).cumsum(1) == 0).sum())
        if task == "decoding_as_used":
            ends.check(words, len(queries))

    if task == "decoding_as_used":
        model.decoder.output_layer.register_forward_hook(end_on_time)
    if task == "likelihood":
        timing.time_steps(step)
    else:
        timing.time_decoding(decode)


if __name__ == "__main__":
    main(*sys.argv[1:])
