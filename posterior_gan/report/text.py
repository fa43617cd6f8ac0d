"""A run's verdict and tables as Markdown, for a terminal or a pull request."""

from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report import tables
from posterior_gan.report.runs import Run
from posterior_gan.report.verdict import Verdict


def opening(run: Run, paint: tables.Paint) -> str:
    verdict = Verdict(run)
    trust = verdict.trust()
    summary = {row: run.summary[row] for row in (*verdict.systems, *REFERENCE_ROWS)}
    parts = (
        f"{verdict.title()}\n{paint(trust.text, trust.outcome)}",
        "\n".join(f"- Warning: {text}" for text in verdict.warnings()),
        tables.scores("", summary, run.significance, verdict.metrics, paint, verdict.gamed),
        "\n".join(f"- {paint(each.text, each.outcome)}" for each in verdict.sentences()),
        "\n".join(verdict.notes()),
    )
    return "\n\n".join(filter(None, parts))


def every_metric(run: Run, paint: tables.Paint) -> str:
    groups = tables.metric_groups(run.summary, run.measures).items()
    return "\n\n".join(
        tables.scores(title, run.summary, run.significance, metrics, paint)
        for title, metrics in groups
    )
