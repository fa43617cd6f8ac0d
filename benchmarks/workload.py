"""The benchmark's data: triples, and batches that stand for a whole epoch of them."""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import BATCH, DECODING_BATCH, LOG, STEPS, WORK, WORKLOADS, Workload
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
_MODELS = {"short": "HuggingFaceTB/SmolLM2-135M", "long": "HuggingFaceTB/SmolLM2-135M-Instruct"}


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


def assistant() -> Splits:
    """MT-Bench-101's answers. The prompt of each is all that came before it."""
    from posterior_gan.common.downloads import fetch
    from study.sources import MT_BENCH_101

    lines = fetch(MT_BENCH_101).read_text(encoding="utf-8").splitlines()
    triples = []
    for number, row in enumerate(np.random.default_rng(0).permutation(len(lines))):
        history = json.loads(lines[row])["history"]
        turns = [each[side] for each in history for side in ("user", "bot")]
        for at in range(1, len(turns), 2):
            parts = (turns[:at], turns[at], turns[at + 1 : at + 4])
            triples.append(Triple(number, *parts, *parts, at))
    return {"train": triples[:400], "valid": [each for each in triples[400:] if each.future]}


def prepare_lm(splits: Splits, workload: Workload, name: str) -> None:
    """Save the model with its chat template, and write the same text for it and for the peers."""
    card = Card.of(load_params(overrides={"preset": "lm"}), "generator", "")
    card.max_response, card.max_query = 512, 1024  # The peers cut nothing.
    card.shape = Causal(name=name, revision=None, lora=None)
    folder, train = workload.folder, workload.folder / "likelihood.parquet"
    first = list(dict.fromkeys(each.dialogue for each in splits["train"]))[: workload.dialogues]
    taught = [each for each in splits["train"] if each.dialogue in first]
    write_triples(taught, rejoined(taught), train)
    model = TrainedModel.new(card, CPU, None, trains=False, train=train)
    model.save(workload.model)

    def own_ids(source: list[int]) -> list[int]:
        return model.network.encode(torch.tensor([source])).tokens[0]  # type: ignore[attr-defined]

    # From different dialogues, so that no prompt is the start of another.
    order = np.random.default_rng(0).permutation(len(splits["valid"]))
    valid = list({splits["valid"][row].dialogue: splits["valid"][row] for row in order}.values())
    asked = [each.query_text for each in valid[: workload.greedy_prompts]]
    prompts = [own_ids(model.codec.encode(turns, "prompt")) for turns in asked]
    write_json(folder / "prompts.json", prompts)
    write_alone(valid[: workload.reward_prompts], folder / "reward.parquet")

    examples = model.codec.read_examples(train)
    pieces: dict[str, list[list[int]]] = {"ids": [], "learnt": []}
    for rows in np.arange(len(examples))[:, None]:
        prompt = own_ids(examples.query.padded(rows)[0].tolist())
        ids, scored = model.network.target(examples.response.padded(rows)[0].tolist())  # type: ignore[operator]
        pieces["ids"].append(prompt + ids)
        pieces["learnt"].append([0] * len(prompt) + [int(at in scored) for at in range(len(ids))])
    write_json(folder / "pieces.json", pieces)


def write_log(conversations: list[Conversation]) -> None:
    rows = ([{"role": m.role, "content": m.content} for m in c.messages] for c in conversations)
    write_text(LOG, "".join(json.dumps({"messages": row}) + "\n" for row in rows))


def labelled_logs() -> list[Conversation]:
    """A conversation from each of the four logs on which the judge's agreement is measured."""
    from study import ratings, sources

    logs = ratings.abc_eval(), ratings.conture(), ratings.dbdc3(), ratings.uss(sources.MULTIWOZ)
    return [log[0].conversation for log in logs]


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
    queries = (" <turn> ".join(triple.query) for triple in splits["valid"][: 2 * DECODING_BATCH])
    for name, lines in {
        "vocabulary": vocabulary.words,
        "source": [" <turn> ".join(train[row].query) for row in rows],
        "target": [train[row].response for row in rows],
        "queries": sorted(queries, key=lambda query: len(query.split())),
        "lengths": [str(len(t.response.split())) for t in splits["valid"][:DECODING_BATCH]],
    }.items():
        write_text(WORK / f"{name}.txt", "\n".join(lines) + "\n")


def typical(triples: EncodedTriples, epoch: np.ndarray) -> list[int]:
    """Which batches of `epoch`, [batches, size], to time.

    They have the epoch's mean query and response lengths, so that contenders who batch
    differently still do equal work.
    """
    columns = (triples.query, triples.response)
    means = np.stack([column.lengths[epoch].mean(1) for column in columns], 1)
    draws = np.random.default_rng(0).choice(len(epoch), (2000, STEPS))
    errors = np.abs(means[draws].mean(1) / means.mean(0) - 1).max(1)
    return draws[errors.argmin()].tolist()


if __name__ == "__main__":
    with plain_errors():
        if sys.argv[1] == "lm":
            for kind, splits in (("short", dailydialog("lm")), ("long", assistant())):
                prepare_lm(splits, WORKLOADS[kind], _MODELS[kind])
        elif sys.argv[1] == "judge":
            write_log(labelled_logs())
        else:
            prepare_lstm(dailydialog("paper"))
