"""`coherence`: its formula, and the repeats that earn nothing."""

from pathlib import Path

import numpy as np
import pytest
from judges import tiny_judges

from posterior_gan.judge.coherence import coherence, gains, repeated, surprises
from posterior_gan.judge.reader import Reader
from posterior_gan.networks.hardware import CPU


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tiny_judges(tmp_path_factory.mktemp("judges"), " is the tea hot it was not")[1]
    return Reader(folder, Path(folder), CPU, None).transcriber


def test_the_formula():
    in_context, alone = -np.array([1, 1, 14, 2]), -np.array([2, 9, 1, 2.5])
    found = coherence(gains(in_context, alone, np.arange(4) == 3), surprises(in_context))
    assert found == pytest.approx((1 + 4 - 4 + 0 - 0.3 * 10) / 2)


@pytest.mark.parametrize(
    ("response", "paid"),
    [
        (" No, it was not hot", " No, hot"),
        (" IS THE KETTLE, STILL HOT? No", " ? No"),
        (" tea tea is tea tea is hot", " tea tea is hot"),
        (" the tea is not", " the tea is not"),
    ],
)
def test_what_came_before_earns_nothing(write, response, paid):
    query, said = map(write._encode, ("Is the kettle still hot? So it was not.", response))
    kept = said.spans[~repeated([query], said)]
    assert "".join(response[start:end] for start, end in kept) == paid
