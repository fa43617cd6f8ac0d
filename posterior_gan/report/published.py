"""Figures from Feng et al. (2020), under the names of our systems and metrics."""

TABLE_1_COLUMNS = ("dist_1", "dist_2", "dist_3", "bleu", "greedy", "average", "extrema")
TABLE_1 = {
    "dailydialog": {
        "seq2seq": (0.0277, 0.1625, 0.3868, 0.1878, 0.4825, 0.5993, 0.3080),
        "adver_regs": (0.0541, 0.2877, 0.5542, 0.2116, 0.4857, 0.6215, 0.3542),
        "dp_gan": (0.0656, 0.3088, 0.5630, 0.1992, 0.4749, 0.6144, 0.3409),
        "posterior_gan_f": (0.0659, 0.2995, 0.5578, 0.2067, 0.4754, 0.6218, 0.3343),
        "posterior_gan_b": (0.0578, 0.2950, 0.5545, 0.2130, 0.4818, 0.6220, 0.3442),
        "posterior_gan": (0.0678, 0.3549, 0.6006, 0.2183, 0.4916, 0.6260, 0.3544),
    },
    "opensubtitles": {
        "seq2seq": (0.0016, 0.0064, 0.0150, 0.1405, 0.3900, 0.4527, 0.2243),
        "adver_regs": (0.0041, 0.0136, 0.0248, 0.1609, 0.4655, 0.5523, 0.2645),
        "dp_gan": (0.0044, 0.0143, 0.0262, 0.1484, 0.4600, 0.5509, 0.2589),
        "posterior_gan_f": (0.0049, 0.0170, 0.0322, 0.1733, 0.4753, 0.5708, 0.2573),
        "posterior_gan_b": (0.0045, 0.0148, 0.0321, 0.1756, 0.4947, 0.6217, 0.2690),
        "posterior_gan": (0.0049, 0.0180, 0.0330, 0.1955, 0.4973, 0.6346, 0.2778),
    },
}
TABLE_4_COLUMNS = ("context_greedy", "frequency_similarity")
TABLE_4 = {
    "dailydialog": {
        "seq2seq": (0.5942, 0.5478),
        "adver_regs": (0.6403, 0.7165),
        "dp_gan": (0.6514, 0.6739),
        "posterior_gan": (0.7276, 0.7460),
    }
}
TEST_SIZES = {"dailydialog": 1500, "opensubtitles": 25000}
# The paper does not say which of the two forms of REGS it ran.
_REGS = ("adver_regs_mc", "adver_regs_partial")


def row_for(system: str) -> str:
    """The published row that one of our systems answers to."""
    return "adver_regs" if system in _REGS else system


def beside_ours(corpus: str, summary: dict[str, dict[str, float]]) -> dict[str, list[list[str]]]:
    """Each published table of `corpus`, with our rows under those that they answer to."""
    tables = {}
    for title, columns, published in (
        ("Table 1", TABLE_1_COLUMNS, TABLE_1),
        ("Table 4", TABLE_4_COLUMNS, TABLE_4),
    ):
        rows = [["", *columns]]
        for system, values in published.get(corpus, {}).items():
            rows.append([f"{system}, published", *(f"{value:.4f}" for value in values)])
            for name in sorted(name for name in summary if row_for(name) == system):
                ours = (summary[name].get(column) for column in columns)
                rows.append([f"{name}, ours", *("–" if v is None else f"{v:.4f}" for v in ours)])
        if corpus in published:
            tables[title] = rows
    return tables
