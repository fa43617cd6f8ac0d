"""Relevance against diversity as the sampling temperature rises, averaged over the seeds."""

import pandas as pd
from matplotlib.figure import Figure

from posterior_gan.common import paths
from posterior_gan.common.files import read_json
from posterior_gan.report.figures import colours, plot_sweep, svg
from study import RUNS
from study.experiments import SEEDS


def curve() -> str:
    """The figure, as SVG."""
    points = pd.DataFrame(
        {"system": system, **point}
        for name in SEEDS
        for system, sweep in read_json(RUNS / name / paths.TEMPERATURES.name).items()
        for point in sweep
    )
    means = points.groupby(["system", "temperature"], sort=False, as_index=False).mean()
    colour = colours(list(means["system"].unique()))
    figure = Figure((9, 3.8), layout="constrained")
    for axes, metric in zip(
        figure.subplots(1, 2), ("judge_future", "judge_reference"), strict=True
    ):
        axes.set(xlabel="dist_2", ylabel=metric)
        axes.grid(alpha=0.2)
        for system in colour:
            sweep = means[means["system"] == system].to_dict("records")
            plot_sweep(axes, sweep, metric, colour[system])
    figure.legend(figure.axes[0].lines, colour, loc="outside upper center", ncols=4, frameon=False)
    return svg(figure)
