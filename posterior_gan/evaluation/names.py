"""The metrics, in the order and the groups that tables show them in."""

GROUPS = {
    "Diversity": ("dist_1", "dist_2", "dist_3", "frequency_similarity"),
    "Against the reference": ("bleu_1", "bleu_2", "bleu_4", "greedy", "average", "extrema"),
    "In context": ("coherence", "judge_reference", "judge_future", "context_greedy"),
    "Habits": ("repetition", "copying", "query_overlap", "length", "perplexity"),
    "Against a classifier": ("adversarial_success", "classifier_accuracy"),
}
METRICS = tuple(metric for group in GROUPS.values() for metric in group)
CONTROL = "seq2seq_control"

# The two that agree best with people (`make agreement`), then the habits that could game them.
HEADLINE = ("coherence", "judge_reference", "dist_2", "repetition", "copying")
# 1 where more is better, and -1 where less is. The others describe, and have no good direction.
BETTER = {
    **dict.fromkeys((*GROUPS["Diversity"], *GROUPS["Against the reference"]), 1),
    **dict.fromkeys(("coherence", "judge_reference", "judge_future", "adversarial_success"), 1),
    **dict.fromkeys(("repetition", "copying", "perplexity"), -1),
}


def decimals(metric: str) -> int:
    return {"length": 1, "perplexity": 1, "coherence": 2}.get(metric, 3)
