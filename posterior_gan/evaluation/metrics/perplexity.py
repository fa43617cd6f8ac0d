"""A model's perplexity on the true replies, from the columns that the `generate` stage writes."""

import math

import pandas as pd

from posterior_gan.evaluation.metric import Metric, Total
from posterior_gan.evaluation.names import HABITS, Measure


class Perplexity(Metric):
    measures = (Measure("perplexity", -1, HABITS, decimals=1),)

    @staticmethod
    def total(table: pd.DataFrame) -> Total | None:
        if "surprise" not in table:
            return None
        nats, tokens = table[["surprise", "surprise_tokens"]].to_numpy(float).T
        return lambda chosen: {"perplexity": math.exp((chosen @ nats) / (chosen @ tokens))}
