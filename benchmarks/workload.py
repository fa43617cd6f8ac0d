"""The benchmark's data: the paper's triples, and batches that stand for a whole epoch of them."""

import numpy as np

from benchmarks.timing import BATCH, STEPS, WARMUP, WORK
from posterior_gan.common.files import write_text
from posterior_gan.corpus.cutting import cut_triples
from posterior_gan.corpus.public import read_dailydialog
from posterior_gan.corpus.split import divide
from posterior_gan.networks.card import Card
from posterior_gan.networks.lstm.codec import WordCodec
from posterior_gan.params import load_params
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.text.tokens import Tokeniser
from posterior_gan.text.triples import distinct_turns, write_triples
from posterior_gan.text.vocabulary import Vocabulary


def prepare() -> None:
    """Write the triples, and for the peers, as text, batches with the least padding there is."""
    params = load_params()
    settings = params.paper.triples
    found = cut_triples(read_dailydialog(), Tokeniser(params.tokens), settings)
    splits = divide(found, settings.split_by, settings.sizes, seed=0).splits
    train = splits["train"]
    vocabulary = Vocabulary.commonest(distinct_turns(train), settings.sizes.vocabulary)
    write_triples(train, WORK / "train.parquet")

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
