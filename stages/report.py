"""Sum the scores up into metrics/, test the differences, and write the report."""

from posterior_gan.common import paths
from posterior_gan.common.files import write_text
from posterior_gan.evaluation.report.page import render_page, render_replies
from posterior_gan.evaluation.results import Results
from stages import Job, run


def main(job: Job) -> None:
    results = Results.gather(job.params)
    results.save()
    write_text(paths.REPORT, render_page(results))
    write_text(paths.REPLIES, render_replies(results))


if __name__ == "__main__":
    run("report", main)
