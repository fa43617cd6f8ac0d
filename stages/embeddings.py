"""Get what the metrics need, before any training: word vectors, word lists and the judges."""

import numpy as np

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.common.hub import fetch_model, local_model
from posterior_gan.common.local import files_under
from posterior_gan.common.progress import say
from posterior_gan.params import Params
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.text.triples import distinct_turns, read_triples
from posterior_gan.text.vocabulary import Vocabulary
from posterior_gan.vectors import coverage
from posterior_gan.vectors.sources import frequent_words, get_vectors
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("split_seed", "language", "coherence.model", f"{params.preset}.embeddings"),
        *(paths.TRIPLES, *files_under(paths.OWN_VECTORS)),
        *code("text", "vectors"),
    )


def main(job: Job) -> None:
    params, settings = job.params, job.params.chosen.embeddings
    tokenise = ScoringTokeniser(params.language)
    train = list(distinct_turns(read_triples(paths.triples("train"))))
    tokenise.check(train, "`language` in params.yaml")
    words = coverage.sample_words(train)
    lexicon: dict = {"judge": None, "coherence": None, "withheld": {}}

    def withhold(metrics: tuple[str, ...], fault: str | None, remedy: str) -> None:
        if fault:
            lexicon["withheld"] |= dict.fromkeys(metrics, f"{fault} {remedy}")
            say(f"Withheld: {', '.join(metrics)}. {fault} {remedy}")

    judges = (
        ("judge", settings.judge, coverage.JUDGE_METRICS, f"{params.preset}.embeddings.judge"),
        ("coherence", settings.judge and params.coherence.model, ("coherence",), "coherence.model"),
    )
    for key, name, metrics, setting in judges:
        if name:
            folder = fetch_model(name)
            lexicon[key] = {"name": name, "revision": None if local_model(name) else folder.name}
            fault = coverage.judge_fault(name, folder, words)
            withhold(metrics, fault, f"Set {setting} to a model of the text's language.")

    held_out = {
        turn
        for split in ("valid", "test")
        for triple in read_triples(paths.triples(split))
        for turn in (*triple.query_text, triple.response_text, *triple.future_text)
    }
    wanted = {word for turn in (*train, *map(tokenise, held_out)) for word in turn.split()}
    vectors, lexicon["vectors"] = get_vectors(settings, train, wanted, params.split_seed)
    paths.EMBEDDINGS.mkdir(parents=True, exist_ok=True)
    vectors.save(paths.VECTORS)
    withhold(
        coverage.VECTOR_METRICS,
        coverage.vectors_fault(vectors, words, english_only=settings.source == "glove"),
        f"Set {params.preset}.embeddings.source to word2vec, or to a file in the text's language.",
    )

    # Empty when unused, so that other vectors for the metrics retrain nothing.
    tokens = Vocabulary.load(paths.VOCABULARY).tokens
    np.save(paths.INITIAL_VECTORS, vectors.aligned(tokens) if settings.initialise else np.empty(0))

    lexicon["stop_words"] = sorted(tokenise.stop_words)
    lexicon["frequent_words"] = frequent_words(train, tokenise.stop_words)
    write_json(paths.LEXICON, lexicon)


STAGE = Stage("embeddings", main, inputs)

if __name__ == "__main__":
    STAGE.run()
