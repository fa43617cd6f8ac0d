"""The metrics, in the order and the groups that tables show them in."""

GROUPS = {
    "Diversity": ("dist_1", "dist_2", "dist_3", "frequency_similarity"),
    "Against the reference": ("bleu_1", "bleu_2", "bleu_4", "greedy", "average", "extrema"),
    "In context": ("judge_reference", "judge_future", "context_greedy"),
    "Habits": ("repetition", "copying", "query_overlap", "length", "perplexity"),
    "Against a classifier": ("adversarial_success", "classifier_accuracy"),
}
METRICS = tuple(metric for group in GROUPS.values() for metric in group)
CONTROL = "seq2seq_control"


def decimals(metric: str) -> int:
    return 1 if metric in ("length", "perplexity") else 3
