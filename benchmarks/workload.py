"""The benchmark's data: triples, and batches that stand for a whole epoch of them."""

import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks import timing
from benchmarks.timing import BATCH, DECODING_BATCH, LM, LM_DATA, STEPS, WARMUP, WORK
from posterior_gan.common.errors import plain_errors
from posterior_gan.common.files import write_json, write_text
from posterior_gan.networks.card import Card
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import CPU
from posterior_gan.networks.lstm.codec import WordCodec
from posterior_gan.params import load_params
from posterior_gan.params.schema import Causal
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.text.triples import Triple, distinct_turns, write_triples
from posterior_gan.text.vocabulary import Vocabulary

Splits = dict[str, list[Triple]]


def dailydialog(preset: str) -> Splits:
    # Imported here because a GPU host, which makes its own text, lacks their libraries.
    from posterior_gan.corpus.cutting import cut_triples
    from posterior_gan.corpus.public import read_dailydialog
    from posterior_gan.corpus.split import divide
    from posterior_gan.text.tokens import Tokeniser

    params = load_params(overrides={"preset": preset, "corpus": "dailydialog"})
    settings = params.chosen.triples
    found = cut_triples(read_dailydialog(), Tokeniser(params.tokens), settings)
    return divide(found, settings.split_by, params.sizes, seed=0).splits


def write_alone(triples: list[Triple], path: Path) -> None:
    """Each triple as a conversation of its own, so that its prompt is the query that peers get."""
    alone = [t._replace(dialogue=at, turn=len(t.query_text)) for at, t in enumerate(triples)]
    write_triples(alone, rejoined(alone), path)


def rejoined(triples: list[Triple]) -> dict[int, Conversation]:
    """The conversations of these triples, each of which comes from its first turn on."""
    turns: dict[int, dict[int, str]] = {}
    for each in triples:
        said = enumerate([*each.query_text, each.response_text], each.turn - len(each.query_text))
        turns.setdefault(each.dialogue, {}).update(said)
    return {number: Conversation.of(said.values()) for number, said in turns.items()}


def prepare_lm(splits: Splits, name: str | None = None) -> None:
    """Save the model with its chat template, and write the same text for it and for the peers."""
    card = Card.of(load_params(overrides={"preset": "lm"}), "generator", "")
    card.max_response, card.max_query = timing.NEW_TOKENS, 512  # The peers cut no query.
    card.shape = Causal(name=name, revision=None, lora=None) if name else card.shape
    model = TrainedModel.new(card, CPU, None, trains=False)
    model.save(LM)

    random = np.random.default_rng(0)
    valid = [splits["valid"][row] for row in random.permutation(len(splits["valid"]))]
    write_json(LM_DATA / "queries.json", [triple.query_text for triple in valid[:256]])
    write_alone(valid[: timing.QUERIES * (1 + timing.LM_STEPS)], LM_DATA / "reward.parquet")

    # Whole dialogues, up to a number of pieces that fills four batches.
    conversations = rejoined(splits["train"][:400])
    path, wanted = LM_DATA / "likelihood.parquet", 4 * timing.DIALOGUES
    for count in range(400, 0, -1):
        write_triples(splits["train"][:count], conversations, path)
        if len(examples := model.codec.read_examples(path)) <= wanted:
            break
    pieces: dict[str, list[list[int]]] = {"ids": [], "learnt": []}
    for rows in np.arange(len(examples))[:, None]:
        source = torch.from_numpy(examples.query.padded(rows))
        (prompt,) = model.network.encode(source).tokens  # type: ignore[attr-defined]
        ids, scored = model.network.target(examples.response.padded(rows)[0].tolist())  # type: ignore[operator]
        pieces["ids"].append(prompt + ids)
        pieces["learnt"].append([0] * len(prompt) + [int(at in scored) for at in range(len(ids))])
    write_json(LM_DATA / "pieces.json", pieces)


def prepare_lstm(splits: Splits) -> None:
    """Write the triples, and for the peers, as text, batches with the least padding there is."""
    params = load_params(overrides={"preset": "paper"})
    settings = params.chosen.triples
    train = splits["train"]
    vocabulary = Vocabulary.commonest(distinct_turns(train), settings.sizes.vocabulary or 0)
    write_alone(train, WORK / "train.parquet")

    codec = WordCodec(vocabulary, Card.of(params, "generator", ""))
    encoded = codec.read_triples(WORK / "train.parquet")
    order = np.lexsort((encoded.query.lengths, encoded.response.lengths))
    epoch = order[: len(order) // BATCH * BATCH].reshape(-1, BATCH)
    rows = epoch[typical(encoded, epoch)].flatten()
    queries = (" <turn> ".join(triple.query) for triple in splits["valid"][:1024])
    for name, lines in {
        "vocabulary": vocabulary.words,
        "source": [" <turn> ".join(train[row].query) for row in rows],
        "target": [train[row].response for row in rows],
        "queries": sorted(queries, key=lambda query: len(query.split())),
        "lengths": [str(len(t.response.split())) for t in splits["valid"][:DECODING_BATCH]],
    }.items():
        write_text(WORK / f"{name}.txt", "\n".join(lines) + "\n")


def typical(triples: EncodedTriples, epoch: np.ndarray) -> list[int]:
    """Which batches of `epoch`, [batches, size], to warm up on and then to time.

    The timed ones have the epoch's mean query and response lengths, so that contenders who batch
    differently still do equal work.
    """
    columns = (triples.query, triples.response)
    means = np.stack([column.lengths[epoch].mean(1) for column in columns], 1)
    draws = np.random.default_rng(0).choice(len(epoch), (2000, WARMUP + STEPS))
    errors = np.abs(means[draws[:, WARMUP:]].mean(1) / means.mean(0) - 1).max(1)
    return draws[errors.argmin()].tolist()


if __name__ == "__main__":
    with plain_errors():
        if sys.argv[1] == "lm":
            prepare_lm(dailydialog("lm"))
        else:
            prepare_lstm(dailydialog("paper"))
