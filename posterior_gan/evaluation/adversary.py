"""Adversarial evaluation: can a fresh classifier tell the responses from human ones?"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from posterior_gan.networks.hardware import CPU
from posterior_gan.networks.lstm.classifier import Classifier, cross_entropy
from posterior_gan.text.encoded import EncodedTriples, OtherDialogues, Sequences
from posterior_gan.training.batches import seed_torch, to_tensor
from posterior_gan.training.learner import Learner

# Fixed, so that the score means the same under every preset.
_WIDTH, _BATCH, _STEPS, _LEARNING_RATE = 64, 64, 150, 3e-3


def adversarial_scores(
    triples: EncodedTriples, responses: Sequences, vocabulary_size: int
) -> dict[str, np.ndarray]:
    """For each response, whether it passed for human, and how the classifier did on its triple.

    The dialogues are cut in two, and each half is judged by a classifier trained on the other.
    Its accuracy is on the true response against a random one, which it has to read the query for.
    """
    everything = np.arange(len(triples))
    draws = np.random.default_rng(0)
    dialogues, index = np.unique(triples.dialogue, return_inverse=True)
    second_half = (index if len(dialogues) > 1 else everything) % 2 == 1
    passed, accuracy = np.zeros(len(triples)), np.full(len(triples), 0.5)
    for judged in (second_half, ~second_half) if len(triples) > 1 else ():
        classifier = _train(triples, responses, everything[~judged], vocabulary_size)
        # From the judged half too: the classifier has learnt the other half's responses by heart.
        half, others = everything[judged], everything.copy()
        drawn = OtherDialogues(triples.dialogue[half]).draw(np.arange(len(half)), draws)
        others[half] = half[drawn]
        for rows in np.array_split(half, -(-len(half) // 256)):
            with torch.no_grad():
                query = classifier.encode(to_tensor(triples.query, rows, CPU.device))
                machine, human, random = (
                    (classifier.log_odds(query, to_tensor(source, picked, CPU.device)) > 0).numpy()
                    for source, picked in (
                        (responses, rows),
                        (triples.response, rows),
                        (triples.response, others[rows]),
                    )
                )
            passed[rows], accuracy[rows] = machine, (human.astype(float) + ~random) / 2
    return {"adversarial_success": passed, "classifier_accuracy": accuracy}


def _train(
    triples: EncodedTriples, responses: Sequences, rows: np.ndarray, vocabulary_size: int
) -> Classifier:
    seed_torch("adversary")
    classifier = Classifier(_WIDTH, vocabulary_size)
    learner = Learner(classifier, clip=2.0)

    def loss(batch: np.ndarray) -> Tensor:
        query = classifier.encode(to_tensor(triples.query, batch, CPU.device))
        human = classifier.log_odds(query, to_tensor(triples.response, batch, CPU.device))
        machine = classifier.log_odds(query, to_tensor(responses, batch, CPU.device))
        return cross_entropy(human, machine).mean()

    for batch in np.random.default_rng(0).choice(rows, (_STEPS, min(_BATCH, len(rows)))):
        learner.step(partial(loss, batch), _LEARNING_RATE)
    return classifier
