"""The README's picture: each system's wins and losses against the control."""

from pathlib import Path

from matplotlib.figure import Figure

from study.blind.tables import LABELS, tally


def draw(path: Path) -> None:
    found = tally("dailydialog")
    rows = {
        label.replace("`", ""): found["systems"][name]
        for name, label in LABELS.items()
        if name != found["baseline"]
    }
    figure = Figure((7.2, 2.6), layout="constrained")
    axes = figure.subplots()
    for key, sign, colour in (("losses", -1, "#d55e00"), ("wins", 1, "#0072b2")):
        counts = [row[key] for row in rows.values()]
        bars = axes.barh(list(rows), [sign * count for count in counts], 0.7, color=colour)
        axes.bar_label(bars, list(map(str, counts)), padding=3)
        word, side = ("better", "left") if sign > 0 else ("worse", "right")
        axes.text(4 * sign, -0.6, word, color=colour, ha=side, weight="bold")
    axes.set_title(
        f"Against the control's greedy reply, on {found['samples']} items", size=10, pad=18
    )
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.savefig(path, dpi=200)
