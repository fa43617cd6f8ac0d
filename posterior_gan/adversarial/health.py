"""Watch a generator for collapse, which its loss does not show."""

from itertools import pairwise

import torch

from posterior_gan.common.errors import UserError
from posterior_gan.networks.decoding import greedy
from posterior_gan.networks.protocol import Network
from posterior_gan.params.schema import Adversarial
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.text.vocabulary import END, PAD
from posterior_gan.training.batches import batch_size, fixed_batches
from posterior_gan.training.curves import Curves
from posterior_gan.training.likelihood import perplexity

_QUERIES = 256


def first_measures(
    generator: Network, valid: EncodedTriples, settings: Adversarial, remedy: str
) -> Curves:
    """New curves, which start with the pretrained generator's measures."""
    curves = Curves(remedy)
    curves.plot(0, measure(generator, valid, settings.valid_triples))
    return curves


@torch.no_grad()
def measure(generator: Network, valid: EncodedTriples, triples: int) -> dict[str, float]:
    """Validation perplexity, and the distinct bigrams in greedy responses to fixed queries."""
    limit = int(valid.response.lengths.max())
    bigrams: set[tuple[int, int]] = set()
    size = batch_size(valid, 128, generator.tokens_at_once)
    for batch in fixed_batches(valid, min(triples, _QUERIES), "prompt", generator.device, size):
        for ids in greedy(generator, batch.prompt, limit).tolist():
            bigrams.update(pairwise(word for word in ids if word not in (PAD, END)))
    return {
        "valid_perplexity": perplexity(generator, "generator", valid, triples),
        "distinct_bigrams": len(bigrams),
    }


def stop_if_collapsed(curves: Curves, settings: Adversarial) -> None:
    """Compare the latest measures with the pretrained generator's."""
    first, *_, last = curves.values("valid_perplexity")
    if last > settings.max_perplexity_ratio * first:
        raise UserError(
            f"The generator collapsed: validation perplexity rose from {first:.3g} to {last:.3g}. "
            + curves.remedy
        )
    first, *_, last = curves.values("distinct_bigrams")
    if last < settings.min_diversity * first:
        raise UserError(
            f"The generator collapsed: its responses have {last:.0f} distinct bigrams, down from "
            f"{first:.0f}. {curves.remedy}"
        )
