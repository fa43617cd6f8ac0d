"""Rows that show what each metric is worth without any model."""

import random
from collections import Counter
from collections.abc import Sequence

from posterior_gan.text.triples import Triple


def reference_responses(
    triples: Sequence[Triple], train_responses: Sequence[str], seed: int
) -> dict[str, list[str]]:
    # Without replacement while train lasts, since repeats would lower Dist.
    copies = -(-len(triples) // len(train_responses))
    drawn = random.Random(seed).sample(list(train_responses) * copies, len(triples))
    return {
        "human": [triple.response_text for triple in triples],
        "random": drawn,
        "echo": [triple.query_text[-1] for triple in triples],
        "constant": [Counter(train_responses).most_common(1)[0][0]] * len(triples),
    }
