"""Adversarial evaluation: can a fresh classifier tell the replies from human ones?"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from posterior_gan.evaluation.metric import Columns, Item, Metric
from posterior_gan.evaluation.names import CLASSIFIER, Measure
from posterior_gan.text.encoded import OtherDialogues, Sequences
from posterior_gan.text.limits import first_tokens, last_tokens
from posterior_gan.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

    from posterior_gan.networks.lstm.classifier import Classifier

# Fixed, so that the score means the same under every preset.
_WIDTH, _BATCH, _STEPS, _LEARNING_RATE = 64, 64, 150, 3e-3
_MAX_QUERY, _MAX_RESPONSE = 79, 40


class Adversary(Metric):
    measures = (
        Measure("adversarial_success", 1, CLASSIFIER),
        Measure("classifier_accuracy", 0, CLASSIFIER),
    )
    needs = ("prompts", "references", "adversary_words")
    slow = True

    def score(self, items: Sequence[Item], replies: Sequence[str]) -> Columns:
        """For each reply, whether it passed for human, and how the classifier did there.

        The dialogues are cut in two, and each half is judged by a classifier trained on the other.
        Its accuracy is on the true reply against a random one, which it has to read the query for.
        """
        vocabulary = Vocabulary(self.setup.adversary_words)

        def encode(turns: Iterable[str]) -> Sequences:
            return Sequences.of(vocabulary.encode(first_tokens([t], _MAX_RESPONSE)) for t in turns)

        asked = (last_tokens(item.query_tokens, _MAX_QUERY) for item in items)
        queries = Sequences.of(map(vocabulary.encode, asked))
        true, said = encode(i.reference_tokens[0] for i in items), encode(self.tokens(replies))
        dialogue = np.array([item.dialogue for item in items])

        everything = np.arange(len(items))
        draws = np.random.default_rng(0)
        dialogues, index = np.unique(dialogue, return_inverse=True)
        second_half = (index if len(dialogues) > 1 else everything) % 2 == 1
        passed, accuracy = np.zeros(len(items)), np.full(len(items), 0.5)
        for judged in (second_half, ~second_half) if len(items) > 1 else ():
            classifier = _train(queries, true, said, everything[~judged], len(vocabulary))
            # From the judged half too: the classifier has learnt the other half's by heart.
            half, others = everything[judged], everything.copy()
            others[half] = half[OtherDialogues(dialogue[half]).draw(np.arange(len(half)), draws)]
            for rows in np.array_split(half, -(-len(half) // 256)):
                query = classifier.encode(_padded(queries, rows))
                machine, human, random = (
                    (classifier.log_odds(query, _padded(source, picked)) > 0).numpy()
                    for source, picked in ((said, rows), (true, rows), (true, others[rows]))
                )
                passed[rows], accuracy[rows] = machine, (human.astype(float) + ~random) / 2
        return {"adversarial_success": passed, "classifier_accuracy": accuracy}


def _train(
    queries: Sequences, true: Sequences, said: Sequences, rows: np.ndarray, vocabulary_size: int
) -> "Classifier":
    from posterior_gan.networks.lstm.classifier import Classifier, cross_entropy
    from posterior_gan.training.batches import seed_torch
    from posterior_gan.training.learner import Learner

    seed_torch("adversary")
    classifier = Classifier(_WIDTH, vocabulary_size)
    learner = Learner(classifier, clip=2.0)

    def loss(batch: np.ndarray) -> "Tensor":
        query = classifier.encode(_padded(queries, batch))
        human, machine = (classifier.log_odds(query, _padded(each, batch)) for each in (true, said))
        return cross_entropy(human, machine).mean()

    for batch in np.random.default_rng(0).choice(rows, (_STEPS, min(_BATCH, len(rows)))):
        learner.step(partial(loss, batch), _LEARNING_RATE)
    return classifier.requires_grad_(False)


def _padded(sequences: Sequences, rows: np.ndarray) -> "Tensor":
    import torch

    return torch.from_numpy(sequences.padded(rows))
