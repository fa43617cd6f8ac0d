"""The report's figures, as images to embed. No text of a corpus is drawn into them."""

import base64
import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_PALETTE = (
    *("#7f7f7f", "#222222", "#0072b2", "#d55e00", "#009e73"),
    *("#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c6d31"),
)
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "report"}  # The same bytes every time.


def colours(names: Sequence[str]) -> dict[str, str]:
    return dict(zip(names, cycle(_PALETTE)))


def curves(runs: Mapping[str, pd.DataFrame], colour: Mapping[str, str]) -> dict[str, str]:
    """A small figure for each measure, with a line for each run that has it."""
    figures = {}
    for measure in dict.fromkeys(name for run in runs.values() for name in run["measure"]):
        axes = _axes((3.2, 2.1), "step", "")
        for name, run in runs.items():
            points = run[run["measure"] == measure]
            axes.plot(points["step"], points["value"], ".-", color=colour[name], markersize=4)
        figures[measure] = _image(axes)
    return figures


def trade_off(
    sweeps: Mapping[str, list[dict[str, float]]], relevance: str, colour: Mapping[str, str]
) -> str:
    axes = _axes((5.2, 3.8), "dist_2", relevance)
    for name, points in sweeps.items():
        _plot_sweep(axes, points, relevance, colour[name])
    return _image(axes)


def _plot_sweep(axes: Axes, points: list[dict[str, float]], relevance: str, colour: str) -> None:
    """One system's line, with the temperature at each point."""
    xs, ys = ([point[key] for point in points] for key in ("dist_2", relevance))
    axes.plot(xs, ys, "o-", color=colour, markersize=4)
    for x, y, point in zip(xs, ys, points, strict=True):
        label = f"{point['temperature']:g}"
        axes.annotate(label, (x, y), (3, 3), textcoords="offset points", size=7, color=colour)


def sweep(
    lines: Mapping[str, Mapping[Any, Mapping[str, Any]]], key: str, metrics: Sequence[str]
) -> Figure:
    """Each metric against a swept key. `lines` is {row: {value: {metric: {mean, std}}}}."""
    columns = min(len(metrics), 3)
    rows = -(-len(metrics) // columns)
    figure = Figure((4 * columns, 3 * rows), layout="constrained")
    values = list(dict.fromkeys(value for line in lines.values() for value in line))
    numeric = all(isinstance(value, int | float) for value in values)
    for place, metric in enumerate(metrics, 1):
        axes = _styled(figure.add_subplot(rows, columns, place, xlabel=key, ylabel=metric))
        for (row, line), colour in zip(lines.items(), cycle(_PALETTE[2:])):
            points = {x if numeric else str(x): e[metric] for x, e in line.items() if metric in e}
            means, spreads = ([p[k] or 0 for p in points.values()] for k in ("mean", "std"))
            axes.errorbar(list(points), means, spreads, fmt="o-", color=colour, label=row)
    figure.axes[0].legend(fontsize=8)
    return figure


def rewards(points: np.ndarray, examples: Mapping[str, int]) -> str:
    """`points` is [responses, 2]; `examples` gives the row that each letter marks."""
    axes = _axes((5.2, 3.8), "R1, less its minimum", "R2, mean over words")
    axes.scatter(points[:, 0], points[:, 1], s=9, color=_PALETTE[2], alpha=0.35, linewidths=0)
    for letter, row in examples.items():
        box = {"boxstyle": "circle,pad=0.2", "facecolor": _PALETTE[3], "linewidth": 0}
        axes.annotate(letter, tuple(points[row]), color="white", ha="center", va="center", bbox=box)
    return _image(axes)


def _axes(size: tuple[float, float], x: str, y: str) -> Axes:
    return _styled(Figure(size, layout="constrained").add_subplot(xlabel=x, ylabel=y))


def _styled(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.grid(alpha=0.2)
    return axes


def _image(axes: Axes) -> str:
    figure = axes.get_figure(root=True)
    assert figure
    image = io.BytesIO()
    with mpl.rc_context(_STYLE):
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
