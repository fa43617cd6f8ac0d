"""Cut the corpus into triples, split them, and choose the vocabulary."""

import math
from collections import Counter

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.common.progress import bar, say
from posterior_gan.corpus.cutting import cut_triples
from posterior_gan.corpus.readers import read_corpus
from posterior_gan.corpus.split import divide
from posterior_gan.params import Params, origin
from posterior_gan.params.schema import Causal
from posterior_gan.text.tokens import Tokeniser
from posterior_gan.text.triples import distinct_turns, write_triples
from posterior_gan.text.vocabulary import Vocabulary
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("corpus", "split_seed", "language", "own", "opensubtitles", f"{params.preset}.triples"),
        paths.DOWNLOAD,
        *code("text", "corpus"),
    )


def main(job: Job) -> None:
    params, sizes, settings = job.params, job.params.sizes, job.params.chosen.triples
    skipped: Counter[str] = Counter()
    found = cut_triples(
        bar(read_corpus(params, skipped), desc="triples", unit=" dialogues"),
        Tokeniser(params.tokens),
        settings,
        masked=params.tokens.mask,
        # Only films are read in a random order, so only there is a first part a fair sample.
        enough=sizes.total if params.corpus == "opensubtitles" else math.inf,
    )
    found.dropped += skipped
    division = divide(found, settings.split_by, sizes, params.split_seed)
    if isinstance(params.chosen.model, Causal):  # `pretrain` counts those, in the model's tokens.
        division.counts["cut"] = {}

    for name, triples in division.splits.items():
        write_triples(triples, found.conversations, paths.triples(name))
    train_turns = distinct_turns(division.splits["train"]) if sizes.vocabulary else ()
    Vocabulary.commonest(train_turns, sizes.vocabulary or 0).save(paths.VOCABULARY)
    write_json(paths.TRIPLE_COUNTS, division.counts)
    origin.record_triples(params)
    say(division.describe())


STAGE = Stage("triples", main, inputs)

if __name__ == "__main__":
    STAGE.run()
