"""Sum the scores up into metrics/, test the differences, and write the report."""

from posterior_gan.common import paths
from posterior_gan.common.files import write_text
from posterior_gan.params import PARAMS, Params
from posterior_gan.report.page import render_page
from posterior_gan.report.replies import write_replies
from posterior_gan.report.results import Results
from posterior_gan.report.settings import CODE
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *(PARAMS, paths.BASE_DIGEST, paths.TRIPLES, paths.REFERENCES, paths.SCORES),
        *(paths.OUTSIDE, paths.OUTSIDE_SCORES, paths.PRETRAINED, paths.CURVES),
        *(paths.SCATTER, paths.HUMAN_RANKS.parent),
        *code(*CODE, "report"),
    )


def main(job: Job) -> None:
    results = Results.gather(job.params)
    results.save()
    write_text(paths.REPORT, render_page(results))
    write_replies(results)


STAGE = Stage("report", main, inputs)

if __name__ == "__main__":
    STAGE.run()
