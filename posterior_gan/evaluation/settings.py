"""The keys of params.yaml that a score depends on."""

from posterior_gan.params import Params


def scoring_keys(params: Params) -> tuple[str, ...]:
    of_preset = ("adversarial_success", "triples.whole_references")
    return ("language", "evaluate.split", "coherence", *(f"{params.preset}.{k}" for k in of_preset))
